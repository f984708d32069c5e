/* Where a relay is. No I/O. */
#ifndef COMMON_RELAY_PLACE_H
#define COMMON_RELAY_PLACE_H

#include <stdbool.h>

#define RELAY_URL_REST                                            \
	"://(\\[[0-9A-Fa-f:.]+]|[A-Za-z0-9_.-]+)(:[0-9]{1,5})?(/" \
	"[A-Za-z0-9._~/-]*)?"
#define RELAY_TUNNEL_URL "^(wss?|https?)" RELAY_URL_REST "$"
#define RELAY_CONTROL_URL "^https?" RELAY_URL_REST "$"

/* A server's name in the relay's zone. */
#define RELAY_ADDRESS "^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$"
#define RELAY_ADDRESS_WANTED                                              \
	"1 to 63 lower-case letters, digits and dashes, with no dash at " \
	"either end"

/* Holds the organization's token. */
#define RELAY_CREDENTIAL "relay-organization-token"

/* These take a URL that matches one of the patterns. The caller frees texts. */
bool place_is_secure(const char *url);
char *place_authority(const char *url); /* HOST[:PORT] */

/* The URL without its last slashes, and then path. */
char *place_join(const char *url, const char *path);

/* The URL's authority, less a leading "ADDRESS." and the usual port of TLS. */
char *place_zone(const char *url, const char *address);

#endif
