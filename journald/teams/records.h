/* The teams, which are checked and saved as one list. */
#ifndef JOURNALD_TEAMS_RECORDS_H
#define JOURNALD_TEAMS_RECORDS_H

#include "journald/request.h"

/* Both reply with {items, revision}. A put that gives a revision must match. */
method_fn teams_get, teams_put;

/* The team that a conversation's agent leads, or NULL. */
json_t *team_of_lead(int64_t conversation);

void teams_forget_agent(struct request *, const char *agent);

#endif
