/*
 * One request to a provider or a chat platform, from journald's leave to the
 * reply's last byte.
 */
#ifndef EGRESSD_EXCHANGE_H
#define EGRESSD_EXCHANGE_H

#include "egressd/peer.h"
#include "egressd/service.h"
#include "egressd/store.h"

/*
 * Asks journald for the provider with method and params, then calls it and
 * passes on what it says. The exchange is a job of the request's peer.
 */
int exchange_start_take(const struct request *, struct store *, enum endpoint,
    const char *method, json_t *params, struct error *);

/*
 * The same for a chat platform. Unless the channel's config is given, journald
 * is asked for it, and whether the caller holds the channel.
 */
int exchange_start_channel(
    const struct request *, struct store *, json_t *config, struct error *);

#endif
