/* /api/v1/relay, and what devices need of the relay's control plane. */
#ifndef MGMTD_RELAY_H
#define MGMTD_RELAY_H

#include "api/exchange.h"

exchange_fn relay_show, relay_enroll, relay_leave;

/*
 * These go on with x->then. The first adds the relay's "host", a new
 * "relayCredential" and its "relayDigest" to x->state, or fails the exchange.
 * The second withdraws the one whose relayDigest is there, or adds a "warning".
 */
void relay_add_pairing(struct exchange *);
void relay_remove_pairing(struct exchange *);

#endif
