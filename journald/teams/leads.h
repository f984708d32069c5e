/* What a lead's conversation is told, apart from its tools' results. */
#ifndef JOURNALD_TEAMS_LEADS_H
#define JOURNALD_TEAMS_LEADS_H

#include "journald/request.h"

/* Whether the conversation's turns have a lead's tools. */
bool lead_is(int64_t conversation);

/* Adds the standing rules to a copy of a lead's configuration. */
void lead_instruct(json_t *config);

/* The status block that goes with each message; NULL if it is no lead. */
char *lead_status(int64_t conversation);

/*
 * For any message that has joined a context, with its "user" entry. Returns the
 * last entry that it adds, as text, or NULL.
 */
char *lead_hear(struct request *, int64_t conversation, const char *origin,
    const struct part *entry);

#endif
