/* The checks that come before routing: Host, Origin and tokens. */
#ifndef API_GATE_H
#define API_GATE_H

#include <stdbool.h>

#include "common/error.h"
#include "common/settings.h"

/*
 * Keeps other sites' pages, and names rebound to this machine, from reaching
 * a loopback port through a browser. Either header may be NULL.
 */
int gate_check(const struct settings *, const char *host, const char *origin,
    struct error *);

/* Whether origin, which may be NULL, is exactly one of the web origins. */
bool gate_is_web_origin(const struct settings *, const char *origin);

/* The token in an Authorization header, which may be NULL; or NULL. */
const char *gate_token(const char *authorization);

/* Whether an Authorization header, which may be NULL, bears this token. */
bool gate_bears(const char *authorization, const char *token);

#endif
