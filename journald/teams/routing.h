/* Who gets a task. Load, cost and the order of members play no part. */
#ifndef JOURNALD_TEAMS_ROUTING_H
#define JOURNALD_TEAMS_ROUTING_H

#include <jansson.h>
#include <stdbool.h>

/* A team's type of this id, or else of this name; NULL if none. Borrowed. */
json_t *routing_type(const json_t *team, const char *given);

/* {profile, model?, thinking?}, borrowed; NULL unless a member is assigned. */
json_t *routing_pick(const json_t *team, const char *type_id, bool hard);

#endif
