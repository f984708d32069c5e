/* What may pass through a tunnel. Each end checks for itself. No I/O. */
#ifndef COMMON_RELAY_SURFACE_H
#define COMMON_RELAY_SURFACE_H

#include <jansson.h>
#include <stdbool.h>

#define RELAY_CREDENTIAL_HEADER "x-dash-relay-credential"
#define SURFACE_REFUSAL "only /mobile/v1 and /ws/chat are served here"

/*
 * Whether a path with its query is /ws/chat, for a WebSocket, or else stays
 * under /mobile/v1 however a server might read it.
 */
bool surface_holds(const char *target, bool websocket);

/*
 * Adds a header to an object, under its name in lower case, unless it is
 * malformed or means something only for one hop.
 */
void surface_add_header(json_t *headers, const char *name, const char *value);

/* A copy of a frame's headers, which may be anything, with only such ones. */
json_t *surface_headers(json_t *);

#endif
