/* Neither side is read while the other has not taken what came before. */
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/loop.h"
#include "common/previews.h"
#include "common/visit.h"
#include "mgmtd/preview/passage.h"
#include "mgmtd/preview/rewrite.h"

#define BAD_GATEWAY 502
#define GATEWAY_TIMEOUT 504

#define CONNECT_MS 25000 /* a visit gives up sooner, and says why */
#define HEAD_MS 120000	 /* a first request may start a whole build */
#define LAST_WORDS_MS 5000
#define WINDOW_BYTES 65536

/* Its exchange owns it, until that becomes a WebSocket. */
struct passage {
	LIST_ENTRY(passage) entry;
	char *name;
	int port;
	bool probe, connected, begun;
	struct exchange *x;
	struct evhttp_connection *upgraded;
	struct visit *visit;
	struct bufferevent *server;
	struct reply reply;
	struct timer *end;
	int64_t ends_at;
	bool closing; /* one end of the WebSocket has gone */
};

static LIST_HEAD(, passage) passages;

json_t *
preview_params(const char *name)
{
	char_auto *issuer = token_bind(BEARER_ADMIN, "preview");

	return json_pack("{s:s,s:s*}", "issuer", issuer, "name", name);
}

void
passage_refuse(struct exchange *x, int status, const char *format, ...)
{
	va_list ap;

	buffer_clear(x->out);
	va_start(ap, format);
	evbuffer_add_vprintf(x->out, format, ap);
	va_end(ap);
	buffer_add_string(x->out, "\n");
	exchange_set_header(x, "Content-Type", "text/plain; charset=utf-8");
	exchange_set_header(x, "Cache-Control", "no-store");
	exchange_end(x, status);
}

static void
passage_free(struct passage *p)
{
	LIST_REMOVE(p, entry);
	visit_free(&p->visit);
	timer_free(&p->end);
	reply_clear(&p->reply);
	if (p->server != NULL)
		bufferevent_free(p->server);
	if (p->upgraded != NULL)
		evhttp_connection_free(p->upgraded);
	free(p->name);
	free(p);
}

static void
release(struct exchange *x)
{
	passage_free(x->work);
}

static void
cut(void *arg)
{
	struct passage *p = arg;

	if (p->x != NULL)
		exchange_abort(p->x);
	else
		passage_free(p);
}

static void
end_within(struct passage *p, int64_t ms)
{
	if (monotonic_ms() + ms >= p->ends_at)
		return;
	p->ends_at = monotonic_ms() + ms;
	timer_start(p->end, ms > 0 ? ms : 0);
}

void
passages_end(const char *name, int64_t ms)
{
	struct passage *p;

	LIST_FOREACH (p, &passages, entry)
		if (name == NULL || strcmp(p->name, name) == 0)
			end_within(p, ms);
}

static void
report(struct exchange *x, bool listening)
{
	json_object_set_new(x->state, "listening", json_boolean(listening));
	exchange_reply_take(x, 200, json_incref(x->state));
}

static void
give_up(struct passage *p, int status, const char *why)
{
	if (p->probe)
		report(p->x, false);
	else if (p->begun)
		cut(p);
	else if (p->connected)
		passage_refuse(p->x, status,
		    "The server on port %d gave no usable reply: %s.", p->port,
		    why);
	else
		passage_refuse(p->x, status, "Nothing answers on port %d: %s.",
		    p->port, why);
}

static struct bufferevent *
peer_of(const struct passage *p, const struct bufferevent *side)
{
	return side == p->server ?
	    evhttp_connection_get_bufferevent(p->upgraded) :
	    p->server;
}

static void
socket_read(struct bufferevent *from, void *arg)
{
	struct evbuffer *to = bufferevent_get_output(peer_of(arg, from));

	evbuffer_add_buffer(to, bufferevent_get_input(from));
	if (evbuffer_get_length(to) >= WINDOW_BYTES)
		bufferevent_disable(from, EV_READ);
}

static void
socket_drained(struct bufferevent *to, void *arg)
{
	struct passage *p = arg;

	if (p->closing)
		passage_free(p);
	else
		bufferevent_enable(peer_of(p, to), EV_READ);
}

static void
socket_closed(struct bufferevent *side, short what, void *arg)
{
	struct passage *p = arg;
	struct bufferevent *peer = peer_of(p, side);

	if (evbuffer_get_length(bufferevent_get_output(peer)) == 0) {
		passage_free(p);
		return;
	}
	p->closing = true;
	bufferevent_disable(side, EV_READ | EV_WRITE);
	bufferevent_disable(peer, EV_READ);
	end_within(p, LAST_WORDS_MS);
}

static void
become_socket(struct passage *p)
{
	struct exchange *x = p->x;

	x->cleanup = NULL;
	p->x = NULL;
	p->upgraded = exchange_upgrade(
	    x, evhttp_find_header(&p->reply.fields, "Sec-WebSocket-Protocol"));

	struct bufferevent *sides[] = { p->server, peer_of(p, p->server) };
	for (size_t i = 0; i < nitems(sides); i++) {
		bufferevent_setcb(
		    sides[i], socket_read, socket_drained, socket_closed, p);
		bufferevent_set_timeouts(sides[i], NULL, NULL);
		bufferevent_enable(sides[i], EV_READ | EV_WRITE);
		socket_read(sides[i], p);
	}
}

static void
read_on(struct exchange *x)
{
	const struct passage *p = x->work;

	bufferevent_enable(p->server, EV_READ);
}

static void
pass_on(struct passage *p)
{
	struct exchange *x = p->x;

	if (p->reply.status == 101) {
		if (exchange_is_handshake(x))
			become_socket(p);
		else
			give_up(
			    p, BAD_GATEWAY, "it switched protocols unasked");
		return;
	}
	if (!p->begun)
		rewrite_reply(x, p->port, &p->reply);
	if (p->reply.ended) {
		exchange_end(x, p->reply.status);
		return;
	}
	if (!p->begun)
		exchange_begin(x, p->reply.status);
	p->begun = true;
	if (evbuffer_get_length(x->out) > 0) {
		bufferevent_disable(p->server, EV_READ);
		exchange_flush(x, read_on);
	}
}

static void
overdue(struct exchange *x)
{
	struct passage *p = x->work;

	if (!p->begun)
		give_up(p, GATEWAY_TIMEOUT, "it took too long");
}

static void
server_read(struct bufferevent *server, void *arg)
{
	struct passage *p = arg;
	struct evbuffer *input = bufferevent_get_input(server);
	error_auto err = { 0 };

	if (p->probe) {
		report(p->x, true);
		return;
	}
	if (!p->connected) {
		p->connected = true;
		evbuffer_drain(input, strlen(PREVIEW_CONNECTED));
		rewrite_request(p->x, p->port, bufferevent_get_output(server));
		exchange_after(p->x, HEAD_MS, overdue);
	}
	if (reply_read(&p->reply, input, &err) < 0)
		give_up(p, BAD_GATEWAY, err.msg);
	else if (p->reply.status != 0)
		pass_on(p);
}

static void
server_closed(struct bufferevent *server, short what, void *arg)
{
	struct passage *p = arg;
	error_auto err = { 0 };

	if (!p->connected)
		give_up(
		    p, BAD_GATEWAY, "no server in the toolbox listens there");
	else if (reply_close(&p->reply, &err) < 0)
		give_up(p, BAD_GATEWAY, err.msg);
	else
		pass_on(p);
}

static void
on_socket(int fd, void *arg)
{
	struct passage *p = arg;

	visit_free(&p->visit);
	evutil_make_socket_nonblocking(fd);
	p->server = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
	bufferevent_setcb(p->server, server_read, NULL, server_closed, p);
	bufferevent_enable(p->server, EV_READ);
}

static void
on_failed(const struct error *err, void *arg)
{
	give_up(arg, BAD_GATEWAY, err->msg);
}

static bool
has_room(const char *name)
{
	const struct passage *p;
	size_t all = 0, own = 0;

	LIST_FOREACH (p, &passages, entry) {
		all++;
		own += strcmp(p->name, name) == 0;
	}
	return all < PREVIEW_PASSAGES_MAX && own < PREVIEW_PASSAGES_EACH;
}

static void
start(struct exchange *x, bool probe)
{
	static const struct visit_handlers handlers = { .socket = on_socket,
		.failed = on_failed };
	const char *name = json_get_string(x->state, "name");
	error_auto err = { 0 };

	if (!has_room(name)) {
		fail(&err, ERR_UNAVAILABLE,
		    "a preview takes %d requests and WebSockets at once, and "
		    "all "
		    "previews %d",
		    PREVIEW_PASSAGES_EACH, PREVIEW_PASSAGES_MAX);
		exchange_fail(x, HTTP_SERVUNAVAIL, &err);
		return;
	}

	struct passage *p = xmalloc(sizeof(*p));
	*p = (struct passage){ .name = xstrdup(name),
		.port = (int)json_get_integer(x->state, "port"),
		.probe = probe,
		.x = x,
		.visit = visit_start_take(
		    "preview.visit", preview_params(name), 0, &handlers, p),
		.end = timer_new(cut, p),
		.ends_at = INT64_MAX };
	reply_init(&p->reply,
	    evhttp_request_get_command(x->req) == EVHTTP_REQ_HEAD, x->out);
	LIST_INSERT_HEAD(&passages, p, entry);
	end_within(p,
	    timestamp_parse(json_get_string(x->state, "expiresAt")) - now_ms());
	x->work = p;
	x->cleanup = release;
	exchange_hold(x);
	exchange_after(x, CONNECT_MS, overdue);
}

void
passage_carry(struct exchange *x)
{
	start(x, false);
}

void
passage_probe(struct exchange *x)
{
	start(x, true);
}
