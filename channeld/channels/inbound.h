/* Stores what a platform has delivered, in order, before it is confirmed. */
#ifndef CHANNELD_CHANNELS_INBOUND_H
#define CHANNELD_CHANNELS_INBOUND_H

#include <jansson.h>

#include "common/error.h"

struct inbound;

/* err is NULL if all are on the disk. Any others are harmless to repeat. */
typedef void inbound_fn(const struct error *err, void *arg);

/* The caller owns the handle. done runs once, and never before this returns. */
struct inbound *inbound_store_take(
    const char *channel, json_t *arrivals, inbound_fn *done, void *arg);

/* Nulls *ip. */
void inbound_free(struct inbound **ip);

#endif
