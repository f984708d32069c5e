/*
 * The streams of the one tunnel. Each becomes a connection to a listener of our
 * own, so that it meets the very code and limits of the LAN port.
 */
#ifndef CHANNELD_RELAY_STREAMS_H
#define CHANNELD_RELAY_STREAMS_H

#include "common/relay/frames.h"

/* Borrows the tunnel. NULL for none, which ends every stream. */
void streams_use(struct websocket *tunnel);

/* A frame that names a stream. */
void streams_receive(const struct tunnel_frame *);

/* The tunnel has room again. */
void streams_resume(void);

bool streams_remain(void);

#endif
