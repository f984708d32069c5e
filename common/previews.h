/* What the programs that serve a preview agree on. */
#ifndef COMMON_PREVIEWS_H
#define COMMON_PREVIEWS_H

#define PREVIEWS_MAX 32
#define PREVIEW_LIFE_MS (12 * 3600 * 1000LL)

/* A preview's host is its name, which is these bytes in hex, and the domain. */
#define PREVIEW_NAME_BYTES 16
#define PREVIEW_DOMAIN ".localhost"

/* Requests and WebSockets at once: under one name, and under all. */
#define PREVIEW_PASSAGES_EACH 64
#define PREVIEW_PASSAGES_MAX 256

/* A toolbox's first byte on a socket from "dial". It closes if it has failed.
 */
#define PREVIEW_CONNECTED "+"

/*
 * On every request that is carried. Without a sandbox a toolbox's loopback has
 * the server's own ports, and they refuse what bears this.
 */
#define PREVIEW_MARK "X-Muster-Preview"

#endif
