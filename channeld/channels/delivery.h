/* One job of the outbox, in the terms of its platform's adapter. */
#ifndef CHANNELD_CHANNELS_DELIVERY_H
#define CHANNELD_CHANNELS_DELIVERY_H

#include "channeld/channels/task.h"

#define DELIVERY_PARTS_MAX 2

struct delivery;

/* The caller owns the handle. done runs once, and never before this returns. */
struct delivery *delivery_start(json_t *connection, json_t *job,
    const struct part *body, task_ended_fn *done, void *arg);

/* What goes with the report of a fetch. They last as long as the delivery. */
size_t delivery_parts(struct delivery *, struct part *);

/* Nulls *dp. */
void delivery_free(struct delivery **dp);

#endif
