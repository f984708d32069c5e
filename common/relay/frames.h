/* The frames of a tunnel, for both of its ends; see muster-relay(7). */
#ifndef COMMON_RELAY_FRAMES_H
#define COMMON_RELAY_FRAMES_H

#include "common/json.h"
#include "common/websocket.h"

/* Of a WebSocket in a tunnel, and of the frame that carries it in base64. */
#define TUNNEL_MESSAGE_MAX ((size_t)24 * 1024 * 1024)
#define TUNNEL_FRAME_MAX (TUNNEL_MESSAGE_MAX / 3 * 4 + 1024)

/* What a server may send on a stream ahead of the relay's credit. */
#define TUNNEL_WINDOW ((size_t)256 * 1024)

/* With so much unsent, an end stops reading its streams. */
#define TUNNEL_BACKLOG ((size_t)1024 * 1024)

enum {
	CLOSE_NORMAL = 1000,
	CLOSE_FAULT = 1011,
	CLOSE_RESTART = 1012,
	CLOSE_OVERLOAD = 1013,
	CLOSE_REFUSED = 4401,
	CLOSE_TOO_MANY = 4429,
};

enum tunnel_frame_type {
	TUNNEL_OPEN,
	TUNNEL_HEAD,
	TUNNEL_DATA,
	TUNNEL_END,
	TUNNEL_CLOSE,
	TUNNEL_CREDIT,
	TUNNEL_PING,
	TUNNEL_PONG,
	TUNNEL_LEAVING,
};

struct tunnel_frame {
	enum tunnel_frame_type type;
	json_int_t stream;
	json_t *members;
	char *bytes; /* of TUNNEL_DATA, decoded */
	size_t size;
};

/* Declare as `tunnel_frame_auto f = { 0 };`. */
#define tunnel_frame_auto \
	__attribute__((cleanup(tunnel_frame_clear))) struct tunnel_frame

/* False for one that is to be ignored. */
bool tunnel_frame_parse(const char *, size_t, struct tunnel_frame *);
void tunnel_frame_clear(struct tunnel_frame *);

/* stream is left out of a frame that has none. members may be NULL. */
void tunnel_send_take(struct websocket *, enum tunnel_frame_type,
    json_int_t stream, json_t *members);
void tunnel_send_data(
    struct websocket *, json_int_t stream, const char *, size_t, bool binary);

/* Gives a stream's WebSocket the message of a data frame, or a close frame's
 * end. */
void tunnel_deliver(struct websocket *, const struct tunnel_frame *);

#endif
