/*
 * One request to a relay's control plane. Its one reply is {end, status,
 * body?}, where body is the JSON that came back.
 */
#ifndef EGRESSD_CONTROL_PLANE_H
#define EGRESSD_CONTROL_PLANE_H

#include "egressd/peer.h"
#include "egressd/store.h"

/*
 * {verb, path, body?, token?, controlUrl?}. Without a token it is the stored
 * one, which goes only to the address that journald names.
 */
int control_plane_call(const struct request *, struct store *, struct error *);

/* {assertion}: asks for a dial token, if the caller has the relay's lease. */
int control_plane_renew(const struct request *, struct error *);

#endif
