/*
 * Each conversation's running figures. They are counted as a model call or a
 * turn ends, from what is stored anyway, so that an event costs nothing more.
 */
#ifndef JOURNALD_PROJECTS_STATISTICS_H
#define JOURNALD_PROJECTS_STATISTICS_H

#include "journald/request.h"

/* usage is the provider's, or NULL. An engine's calls count with its turn. */
void statistics_count_call(
    struct request *, int64_t reservation, const json_t *usage);

/* Once its calls are closed, while it has its lease. */
void statistics_count_turn(struct request *, int64_t turn, bool by_engine);

/* An object, without the figures that are unknown. */
json_t *statistics_load(int64_t conversation);

#endif
