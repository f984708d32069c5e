/* Reads the HTTP response of a server in a toolbox, which is hostile. No I/O.
 */
#ifndef MGMTD_PREVIEW_REPLY_H
#define MGMTD_PREVIEW_REPLY_H

#include <event2/keyvalq_struct.h>
#include <http_parser.h>
#include <stdbool.h>

#include "common/buffer.h"
#include "common/error.h"

/* Of all header names and values, with those of interim responses. */
#define REPLY_HEAD_MAX 32768
#define REPLY_FIELDS_MAX 200

struct reply {
	int status;		 /* 0 until the head is whole */
	struct evkeyvalq fields; /* those that may be passed on */
	bool ended;		 /* after a 101, what follows is left unread */

	/* Private. */
	http_parser parser;
	bool bodiless, in_value;
	struct evbuffer *name, *value, *body;
	size_t head_bytes, nfields;
	const char *fault;
};

/* The body goes to that buffer, without its framing. bodiless is for a HEAD. */
void reply_init(struct reply *, bool bodiless, struct evbuffer *body);
void reply_clear(struct reply *);

/* Takes bytes from input, up to the response's end. */
int reply_read(struct reply *, struct evbuffer *input, struct error *);

/* The server has closed. Fails unless that ends the response. */
int reply_close(struct reply *, struct error *);

/* Whether a header is about one connection or its framing, in either direction.
 */
bool field_is_for_one_hop(const char *name);

#endif
