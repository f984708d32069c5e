/*
 * A new dial displaces the old tunnel. Only one that has said that it is
 * leaving stays, for the streams that it has, so that an upgrade cuts none.
 */
#include <search.h>
#include <stdlib.h>
#include <time.h>

#include "api/gate.h"
#include "api/lobby.h"
#include "common/alloc.h"
#include "common/log.h"
#include "common/sql.h"
#include "relayd/options.h"
#include "relayd/proofs.h"
#include "relayd/refusal.h"
#include "relayd/servers.h"
#include "relayd/tunnels.h"

#define LEAVING_MAX 3 /* of one server */

struct tunnel {
	LIST_ENTRY(tunnel) entry;
	int64_t server;
	char *address;
	struct evhttp_connection *connection;
	struct bundle bundle;
	bool leaving;
	struct tunnel *older, *newer;
};

static LIST_HEAD(, tunnel) tunnels;
static void *newest; /* a tree, by server */

static int
compare(const void *a, const void *b)
{
	const struct tunnel *x = a, *y = b;

	return (x->server > y->server) - (x->server < y->server);
}

static struct tunnel *
find(int64_t server)
{
	struct tunnel **found = tfind(
	    &(struct tunnel){ .server = server }, &newest, compare);

	return found != NULL ? *found : NULL;
}

static void
make_newest(struct tunnel *t)
{
	struct tunnel **place = tsearch(t, &newest, compare);

	if (place == NULL)
		abort();
	*place = t;
}

/* It gets no more streams, and loses those that it has. */
static void
withdraw(struct tunnel *t, int code, const char *reason)
{
	if (t->newer != NULL)
		t->newer->older = t->older;
	if (t->older != NULL)
		t->older->newer = t->newer;
	if (find(t->server) == t && t->older != NULL)
		make_newest(t->older);
	else if (find(t->server) == t)
		tdelete(t, &newest, compare);
	t->older = t->newer = NULL;
	bundle_end(&t->bundle, code, reason);
}

static void
dismiss(struct tunnel *t, int code, const char *reason)
{
	websocket_close(t->bundle.tunnel, code, reason);
	withdraw(t, code == CLOSE_REFUSED ? code : CLOSE_RESTART, reason);
}

static void
on_message(const char *text, size_t size, bool binary, void *arg)
{
	struct tunnel *t = arg;
	tunnel_frame_auto f = { 0 };

	if (!tunnel_frame_parse(text, size, &f))
		return;
	if (f.type == TUNNEL_PING)
		tunnel_send_take(t->bundle.tunnel, TUNNEL_PONG, 0, NULL);
	else if (f.type == TUNNEL_LEAVING)
		t->leaving = true;
	else if (f.type <= TUNNEL_CREDIT)
		bundle_receive(&t->bundle, &f);
}

static void
on_closed(int code, void *arg)
{
	struct tunnel *t = arg;

	log_info("tunnel closed address=%s code=%d", t->address, code);
	withdraw(t, CLOSE_RESTART, "The server has gone; reconnect and resume");
	LIST_REMOVE(t, entry);
	websocket_free(&t->bundle.tunnel);
	evhttp_connection_free(t->connection);
	free(t->address);
	free(t);
}

static void
on_drained(void *arg)
{
	struct tunnel *t = arg;

	bundle_regulate(&t->bundle);
}

static void
displace(struct tunnel *old)
{
	for (int kept = 0; old != NULL;) {
		struct tunnel *next = old->older;

		if (!old->leaving || ++kept > LEAVING_MAX)
			dismiss(old, CLOSE_NORMAL,
			    "Another dial has taken its place");
		old = next;
	}
}

static void
admit(struct exchange *x, int64_t server)
{
	static const struct websocket_handlers handlers = { on_message,
		on_closed, on_drained, NULL };
	struct tunnel *t = xmalloc(sizeof(*t));

	*t = (struct tunnel){ .server = server,
		.address = xstrdup(x->args[0]),
		.older = find(server) };
	t->connection = exchange_upgrade(x, NULL);
	t->bundle.tunnel = websocket_open(
	    evhttp_connection_get_bufferevent(t->connection), WEBSOCKET_SERVER,
	    TUNNEL_FRAME_MAX, &handlers, t);
	websocket_keep_alive(t->bundle.tunnel, options.ping_seconds);
	LIST_INSERT_HEAD(&tunnels, t, entry);
	if (t->older != NULL)
		t->older->newer = t;
	make_newest(t);
	displace(t->older);
	log_info("tunnel opened address=%s", t->address);
}

void
tunnel_serve_dial(struct exchange *x)
{
	error_auto err = { 0 };

	if (!exchange_is_handshake(x)) {
		refuse_with(x,
		    &(struct error){
			ERR_INVALID, "this route is a WebSocket, version 13" });
		return;
	}

	int64_t server = proof_check_dial(x->args[0],
	    gate_token(exchange_header(x, "Authorization")),
	    exchange_header(x, "x-gateway-proof"), time(NULL), &err);
	if (server != 0 && !visitor_admit(x->visitor))
		fail(&err, ERR_BUSY, "the relay is full");
	if (err.code == ERR_NONE)
		admit(x, server);
	else
		refuse_socket(x, NULL, &err);
}

struct bundle *
tunnel_bundle(int64_t server)
{
	struct tunnel *t = find(server);

	return t != NULL ? &t->bundle : NULL;
}

/* What cannot be read is cut too, and has to show its token again. */
void
tunnels_review(int64_t server)
{
	error_auto err = { 0 };
	struct tunnel *t;

	LIST_FOREACH (t, &tunnels, entry) {
		if (server != 0 && t->server != server)
			continue;
		if (server_exists(t->server))
			bundle_keep_devices(&t->bundle, device_exists);
		else
			dismiss(
			    t, CLOSE_REFUSED, "the server has been removed");
	}
	if (sql_collect(&err) < 0)
		log_info("cannot read the database: %s", err.msg);
}
