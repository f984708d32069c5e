/* Which hosts a conversation's tools may reach, and asking its user. */
#ifndef JOURNALD_HOSTS_H
#define JOURNALD_HOSTS_H

#include "journald/requests.h"

/*
 * {conversation, to: HOST:PORT} gives a "verdict": allowed, pending or, from
 * host_check alone, unasked. A refusal is ERR_DENIED, and names the remedy.
 */
method_fn host_check, host_ask;

/* The answers that say yes to a request of kind "host". Ends with NULL. */
extern const char *const host_consents[];
int host_answered(struct request *, const struct answer *, struct error *);

/* Has each proxy ask again for the connections that wait. */
void hosts_announce(struct request *);

/* A configuration's rules and its engine's, for the caller to own. */
json_t *hosts_listed(const json_t *config);

/* Checks allowHosts in a configuration whose members have their types. */
int hosts_check_rules(const json_t *config, struct error *);

#endif
