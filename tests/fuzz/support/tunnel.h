/*
 * A tunnel with no socket, for either end's streams. The target sees each frame
 * at the moment at which it is sent, and decides when the tunnel is full. Link
 * with FUZZ_TUNNEL_LINK.
 */
#ifndef TESTS_FUZZ_SUPPORT_TUNNEL_H
#define TESTS_FUZZ_SUPPORT_TUNNEL_H

#include "common/relay/frames.h"
#include "tests/fuzz/support/fuzz.h"

/* Requires that the other end could parse all that is sent. */
struct websocket *fake_tunnel(void (*sent)(const struct tunnel_frame *));
void fake_tunnel_jam(bool);

/* Requires that these bytes are the next of expected, and takes them off it. */
void require_next(struct evbuffer *expected, const char *, size_t);

#endif
