/*
 * Which relay the server uses, and which channeld dials it. The settings name
 * one, or else an enrollment does.
 */
#ifndef JOURNALD_RELAY_H
#define JOURNALD_RELAY_H

#include "journald/request.h"

/* Each gives {relay, publicKey?, held}, with a Relay of api/openapi.json. */
method_fn relay_get, relay_enroll, relay_leave, relay_claim;

method_fn relay_release;

/* {state, problem?, connectedAt?, tokenExpiresAt?} */
method_fn relay_report;

/* Gives {url, controlUrl?}. With a holder, only while that has the lease. */
method_fn relay_locate;

/* That process has gone; with 0, every one. */
void relay_forget(struct request *, int64_t instance);

#endif
