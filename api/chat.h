/* The chat sockets of /ws/chat: frames in, calls to the journal, frames out. */
#ifndef API_CHAT_H
#define API_CHAT_H

#include <event2/http.h>
#include <stdbool.h>

#include "api/tokens.h"

struct chat_client {
	enum bearer bearer; /* BEARER_NONE is closed with 4001 */
	json_t *device;	    /* the pass of BEARER_DEVICE */
	bool bare_socket;   /* with no TLS or other layer in its bufferevent */
};

/* Takes a connection that has had its 101. */
void chat_open(struct evhttp_connection *, const struct chat_client *);

/* From now on, closes each socket with code once it carries no live turn. */
void chats_close(int code);
bool chats_remain(void);

/*
 * These close sockets now, with 4001: those of the chat token, and those of
 * every device but the ones with these keys.
 */
void chats_revoke(void);
void chats_keep_devices(const json_t *keys);

#endif
