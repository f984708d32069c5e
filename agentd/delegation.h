/* A turn's part in having children, and in being one. journald does the rest.
 */
#ifndef AGENTD_DELEGATION_H
#define AGENTD_DELEGATION_H

#include "agentd/progress.h"
#include "agentd/setup.h"

/* A source of the setup, after the survey. */
void delegation_offer(struct setup *);

/* What "call.run" needs more for a tool that spawns. types is the setup's. */
json_t *delegation_order(
    const struct progress *, const json_t *types, const json_t *call);

/* Their descriptions; NULL unless the loaded turn is a lead's. */
json_t *delegation_lead_tools(const json_t *loaded);

/*
 * What a child's step tells journald of a reply. all is the turn's text so far,
 * of which an executor reports only its last message.
 */
json_t *delegation_reply(
    const struct progress *, const char *all, const json_t *reply);

#endif
