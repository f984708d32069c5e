/*
 * Paired devices. A front daemon tells us only a digest of a token. A device's
 * key is never used again, so what a revoked one left open is never mistaken
 * for its namesake's.
 */
#ifndef JOURNALD_DEVICES_H
#define JOURNALD_DEVICES_H

#include "journald/request.h"

/* {name, digest} gives {device, created}; to repeat it changes nothing. */
method_fn device_add;

/* {items}, oldest first; and {name}, after which the fronts hear "devices". */
method_fn device_list, device_remove;

/*
 * {digest} gives a "pass", {key, name}, if that is a device's. With "unseen",
 * the caller should tell device.seen {key}: a full disk must not keep it out.
 */
method_fn device_admit, device_seen;

/* {keys} of all that are paired. */
method_fn device_keys;

/* NULL if that device has been revoked. */
json_t *device_pass(int64_t key);

/* {name, digest}: whether a new device could have these. */
method_fn device_check;

/* Revokes those that were paired through a relay. */
void devices_drop_relayed(struct request *);

#endif
