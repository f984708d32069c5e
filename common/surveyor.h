/*
 * Gets a workspace's survey (toolbox/survey.h): from the journal if it has one
 * with that stamp, else from a read-only toolbox that exists only for this.
 */
#ifndef COMMON_SURVEYOR_H
#define COMMON_SURVEYOR_H

#include <jansson.h>

#include "common/error.h"

struct surveyor;

/* Exactly one of survey and err is set; both are borrowed. */
typedef void surveyor_fn(json_t *survey, const struct error *err, void *arg);

/*
 * params are those of "survey.open". With a stamp, a new survey is stored.
 * done runs once, and never before this returns.
 */
struct surveyor *surveyor_start_take(
    json_t *params, surveyor_fn *done, void *arg);

/* Nulls *sp. Safe inside done and when *sp is NULL. */
void surveyor_free(struct surveyor **sp);

#endif
