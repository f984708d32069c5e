/* Either end of a WebSocket, on a bufferevent whose handshake is over. */
#ifndef COMMON_WEBSOCKET_H
#define COMMON_WEBSOCKET_H

#include <event2/bufferevent.h>
#include <stdbool.h>

struct websocket;

struct websocket_handlers {
	/* Text is valid UTF-8, and not terminated. */
	void (*message)(const char *data, size_t size, bool binary, void *arg);

	/*
	 * Runs once, and never inside another call of this module. code is the
	 * peer's, or 1006. Free the websocket here, then the bufferevent.
	 */
	void (*closed)(int code, void *arg);

	/* Optional: all that was sent has left. */
	void (*drained)(void *arg);

	/*
	 * Optional: an unfinished message now takes size bytes, or 0. False
	 * closes the socket with 1013, and nothing more is read.
	 */
	bool (*gathering)(size_t size, void *arg);
};

enum websocket_end {
	WEBSOCKET_SERVER,
	WEBSOCKET_CLIENT
};

/*
 * Borrows bev and replaces its callbacks. A message of more than max bytes
 * closes the socket with 1009. A peer that takes nothing of what is sent to
 * it for WEBSOCKET_STALL_SECONDS is dropped.
 */
#define WEBSOCKET_STALL_SECONDS 30
struct websocket *websocket_open(struct bufferevent *bev, enum websocket_end,
    size_t max, const struct websocket_handlers *, void *arg);

/* Saves system calls, but goes past any TLS that the bufferevent has. */
void websocket_write_directly(struct websocket *);

void websocket_send(struct websocket *, const char *text, size_t size);
void websocket_send_binary(struct websocket *, const char *, size_t);
size_t websocket_backlog(const struct websocket *);

/* Pings so often, and drops a peer that has sent nothing since the last. */
void websocket_keep_alive(struct websocket *, long seconds);

/* While paused, no message is delivered. */
void websocket_pause(struct websocket *, bool paused);

/* Starts the closing handshake; no message is delivered after it. */
void websocket_close(struct websocket *, int code, const char *reason);

/* The reason that the peer closed with, or "". */
const char *websocket_reason(const struct websocket *);

/* Nulls *wp. Not for use inside the message handler. */
void websocket_free(struct websocket **wp);

#endif
