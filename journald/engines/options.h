/* An agent's engineOptions. engine is an entry of the catalog. */
#ifndef JOURNALD_ENGINES_OPTIONS_H
#define JOURNALD_ENGINES_OPTIONS_H

#include <jansson.h>

#include "common/error.h"

/* The names of those that it takes, for the caller to own. */
json_t *options_for(const json_t *engine);

/* options may be NULL. */
int options_check(const json_t *engine, json_t *options, struct error *);

#endif
