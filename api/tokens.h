/* The two API tokens as they are now, for the supervisor can replace them. */
#ifndef API_TOKENS_H
#define API_TOKENS_H

#include <jansson.h>
#include <stdbool.h>

#include "common/control.h"

enum bearer {
	BEARER_NONE,
	BEARER_ADMIN,
	BEARER_CHAT,
	BEARER_DEVICE, /* it has a pass, {key, name}, and the journal its token
			*/
};

/* "admin" or "chat". */
const char *bearer_name(enum bearer);

/* For the audit trail: that, or with a pass "device:NAME". The caller frees it.
 */
char *bearer_actor(enum bearer, const json_t *pass);

/* Whether there is a pass, and its device is not among these keys. */
bool pass_is_revoked(const json_t *pass, const json_t *keys);

/* "" if this daemon is not given it. */
const char *token_of(enum bearer);

/* Takes one token from the supervisor's "tokens". True if it has changed. */
bool token_adopt(enum bearer, const struct control_message *);

/* What the journal knows a device's token by, for the caller to free. */
char *token_digest(const char *);

/*
 * What the journal knows a ticket or a console's session by, for the caller to
 * free. It depends on that token, and so is void once that is.
 */
char *token_bind(enum bearer, const char *secret);

/* A session's token starts so. It is BEARER_ADMIN, with a pass that has no
 * name. */
#define SESSION_PREFIX "console-"

#endif
