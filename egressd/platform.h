/* A chat platform's secrets: where its token may go, and checking a webhook. */
#ifndef EGRESSD_PLATFORM_H
#define EGRESSD_PLATFORM_H

#include "common/platforms.h"
#include "common/record.h"
#include "egressd/service.h"
#include "egressd/store.h"

/* For the caller to wipe. Fails with the remedy if it is not stored. */
char *platform_secret(
    struct store *, const char *channel, const char *secret, struct error *);

/*
 * asked has a "path", from "/" or a whole address at the platform, and may have
 * the body's "type". base_url is NULL for the platform's own. No I/O.
 */
int platform_target(const struct platform *, const char *base_url,
    const json_t *asked, const char *token, struct target *, struct error *);

/*
 * {channel, secret, proof}: the proof is that secret, or with a body, its
 * HMAC-SHA256 in hex under that secret. ERR_DENIED if it is not.
 */
int platform_verify(
    struct store *, json_t *asked, const struct part *body, struct error *);

#endif
