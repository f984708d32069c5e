#include <stdlib.h>

#include "common/alloc.h"
#include "common/log.h"
#include "common/relay/frames.h"
#include "relayd/refusal.h"

#define IGNORED_MAX 4096

struct farewell {
	struct evhttp_connection *connection;
	struct websocket *socket;
};

static void
note(const struct exchange *x, const struct error *err)
{
	bool ours = err->code == ERR_STORAGE || err->code == ERR_SYSTEM;

	(ours ? log_info : log_debug)("refused %s: %s",
	    evhttp_request_get_host(x->req) ?: "a request", err->msg);
}

void
refuse_with(struct exchange *x, const struct error *err)
{
	note(x, err);
	x->plain_errors = true;
	/* Or a web app would see only a network error. */
	exchange_set_header(x, "Access-Control-Allow-Origin", "*");
	if (err->code == ERR_BUSY)
		exchange_set_header(x, "Retry-After", "1");
	exchange_fail(x,
	    err->code == ERR_BUSY	  ? 429 :
		err->code == ERR_UPSTREAM ? 502 :
					    0,
	    err);
}

static void
on_closed(int code, void *arg)
{
	struct farewell *f = arg;

	websocket_free(&f->socket);
	evhttp_connection_free(f->connection);
	free(f);
}

void
refuse_socket(struct exchange *x, const char *protocol, const struct error *err)
{
	static const struct websocket_handlers handlers = {
		.closed = on_closed
	};
	struct farewell *f = xmalloc(sizeof(*f));

	note(x, err);
	f->connection = exchange_upgrade(x, protocol);
	f->socket = websocket_open(
	    evhttp_connection_get_bufferevent(f->connection), WEBSOCKET_SERVER,
	    IGNORED_MAX, &handlers, f);
	websocket_close(f->socket,
	    err->code == ERR_DENIED   ? CLOSE_REFUSED :
		err->code == ERR_BUSY ? CLOSE_TOO_MANY :
					CLOSE_FAULT,
	    err->msg);
}
