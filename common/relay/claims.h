/*
 * The relay's tokens: JSON and its Ed25519 signature, each in base64url, with a
 * dot between. muster-relay(7) lists the claims. No I/O.
 */
#ifndef COMMON_RELAY_CLAIMS_H
#define COMMON_RELAY_CLAIMS_H

#include <jansson.h>
#include <stdbool.h>

#define AUDIENCE_DIAL "relay-dial"
#define AUDIENCE_RENEWAL "cp-dial-token"
#define PROOF_SECONDS 60

/* The caller frees these two. A public key is always text, in base64url. */
char *claims_sign_take(json_t *, const unsigned char *seed);
char *claims_public_key(const unsigned char *seed);

/* What a relay knows a secret by: its SHA-256, in hex. The caller frees it. */
char *claims_digest(const char *);

bool claims_is_key(const char *);

/* NULL for anything else than such a token. The first checks no signature. */
json_t *claims_peek(const char *token);
json_t *claims_verify(const char *token, const char *public_key);

#endif
