/* The strangers who have been given a code, and those who were accepted. */
#ifndef JOURNALD_CHANNELS_SENDERS_H
#define JOURNALD_CHANNELS_SENDERS_H

#include "journald/channels/registry.h"

#define CODE_LIFE_MS ((int64_t)24 * 3600 * 1000)

/* {channel, body: {code}} gives the "sender". */
method_fn sender_accept;

/* {channel, id}. */
method_fn sender_revoke;

bool sender_is_accepted(const struct channel *, const char *id);

/* Ends the work of people whom the channel no longer answers. */
void senders_review(struct request *, const struct channel *);

/* Tells a stranger their code, though not often, nor very many of them. */
void sender_challenge(
    struct request *, const struct channel *, const json_t *arrival);

#endif
