/* The tools with which a lead hands out a task, amends it or stops it. */
#ifndef JOURNALD_TEAMS_DELEGATIONS_H
#define JOURNALD_TEAMS_DELEGATIONS_H

#include "journald/tools.h"

tool_fn delegation_accept, delegation_interrupt;

/* The executor that a lead calls by this id, or -1. */
int64_t delegation_find(int64_t lead, const char *session, struct error *);

/* For a run that is over: answers the lead's call that waits for that, if any.
 */
void delegation_settle(struct request *, int64_t executor);

#endif
