/* The credentials that a channel's platform needs. */
#ifndef CLI_CHANNEL_SECRETS_H
#define CLI_CHANNEL_SECRETS_H

#include <jansson.h>

#include "common/error.h"
#include "common/platforms.h"

/*
 * Asks for those that are missing, and adds the keys that it stores to stored.
 * A webhook's verify token is made up instead, and given for the caller to
 * free.
 */
int channel_secrets_store(const char *channel, const struct platform *,
    json_t *stored, char **made_up, struct error *);

/* Undoes that as far as it can, so that a mistyped token does not stay. */
void channel_secrets_withdraw(const json_t *stored);

int channel_secrets_remove(
    const char *channel, const struct platform *, struct error *);

#endif
