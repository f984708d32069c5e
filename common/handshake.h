/* The HTTP that opens a WebSocket. */
#ifndef COMMON_HANDSHAKE_H
#define COMMON_HANDSHAKE_H

#include <event2/buffer.h>

/* fields are further header lines, each with its line end. */
void handshake_ask(struct evbuffer *out, const char *host, const char *target,
    const char *fields);

/* key is the client's Sec-WebSocket-Key. protocol may be NULL. */
void handshake_agree(
    struct evbuffer *out, const char *key, const char *protocol);

#endif
