/*
 * The tunnel is always read, so no phone can stall another. A server is given
 * credit only for what a phone has taken, and a stream that gets too far ahead
 * without it is cut.
 */
#include <event2/keyvalq_struct.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/relay/surface.h"
#include "relayd/options.h"
#include "relayd/refusal.h"
#include "relayd/streams.h"

#define STREAM_HELD_MAX ((size_t)4 * 1024 * 1024)
#define BUNDLE_HELD_MAX ((size_t)64 * 1024 * 1024)
#define GATHERED_MAX ((size_t)64 * 1024 * 1024)
#define SMALL_MESSAGE 65536 /* which passes even then */
#define UNSENT_MAX (8 * TUNNEL_BACKLOG + TUNNEL_FRAME_MAX)
#define CREDIT_STEP (TUNNEL_WINDOW / 4)
#define TAIL_BYTES 16384 /* so little needs no stream to wait for it */
#define HEAD_MS 60000

struct stream {
	LIST_ENTRY(stream) entry;
	struct bundle *bundle; /* NULL once it has left that */
	json_int_t id;
	int64_t device;
	size_t held, largest, owed; /* largest is one piece of held */
	bool ended;		    /* by the server, which need not be told */

	struct exchange *x; /* a request has this, and a socket the others */
	bool begun, flushing;
	struct evhttp_connection *connection;
	struct websocket *socket;
	size_t gathered;
};

static void
leave(struct stream *s)
{
	struct bundle *b = s->bundle;

	if (b == NULL)
		return;
	if (!s->ended)
		tunnel_send_take(b->tunnel, TUNNEL_CLOSE, s->id, NULL);
	LIST_REMOVE(s, entry);
	b->count--;
	b->held -= s->held;
	b->gathered -= s->gathered;
	s->bundle = NULL;
}

/* A reply that has begun is cut, so that it does not look whole. */
static void
cut(struct stream *s, int code, const char *reason)
{
	error_auto err = { 0 };

	leave(s);
	fail(&err, code == CLOSE_REFUSED ? ERR_DENIED : ERR_UPSTREAM, "%s",
	    reason);
	if (s->socket != NULL)
		websocket_close(s->socket, code, reason);
	else
		refuse_with(s->x, &err);
}

/* The phone has taken all that was held for it, but for rest bytes. */
static void
settle(struct stream *s, size_t rest)
{
	if (s->bundle == NULL)
		return;
	s->bundle->held -= s->held - rest;
	s->owed += s->held - rest;
	s->held = rest;
	s->largest = MIN(s->largest, rest);
	if (s->owed < CREDIT_STEP || s->ended)
		return;
	tunnel_send_take(s->bundle->tunnel, TUNNEL_CREDIT, s->id,
	    json_pack("{s:I}", "bytes", (json_int_t)s->owed));
	s->owed = 0;
}

void
bundle_regulate(struct bundle *b)
{
	bool full = websocket_backlog(b->tunnel) >= TUNNEL_BACKLOG;
	struct stream *s;

	if (full == b->paused)
		return;
	b->paused = full;
	LIST_FOREACH (s, &b->streams, entry)
		if (s->socket != NULL && !s->ended)
			websocket_pause(s->socket, full);
}

bool
bundle_has_room(const struct bundle *b, bool for_stranger)
{
	return b->count * (for_stranger ? 2 : 1) < (size_t)options.streams &&
	    websocket_backlog(b->tunnel) < UNSENT_MAX;
}

static json_t *
headers_of(const struct exchange *x)
{
	json_t *headers = json_object();
	const struct evkeyval *h;

	TAILQ_FOREACH (h, evhttp_request_get_input_headers(x->req), next)
		surface_add_header(headers, h->key, h->value);
	return headers;
}

static struct stream *
stream_open_take(
    struct bundle *b, const struct exchange *x, int64_t device, json_t *members)
{
	struct stream *s = xmalloc(sizeof(*s));

	*s = (struct stream){
		.bundle = b, .id = ++b->last_id, .device = device
	};
	LIST_INSERT_HEAD(&b->streams, s, entry);
	b->count++;
	json_object_set_new(
	    members, "path", json_string(evhttp_request_get_uri(x->req)));
	tunnel_send_take(b->tunnel, TUNNEL_OPEN, s->id, members);
	return s;
}

static void
request_gone(struct exchange *x)
{
	leave(x->work);
	free(x->work);
}

static void
request_overdue(struct exchange *x)
{
	struct stream *s = x->work;

	if (!s->begun)
		cut(s, CLOSE_FAULT, "the server does not answer");
}

/* What comes during a write waits as one piece, which takes far less memory. */
static void
write_reply(struct exchange *x)
{
	struct stream *s = x->work;
	size_t waiting = evbuffer_get_length(x->out);

	settle(s, waiting);
	s->flushing = waiting > 0;
	if (s->flushing)
		exchange_flush(x, write_reply);
	else if (s->ended)
		exchange_end(x, 0);
}

void
bundle_add_request(struct bundle *b, struct exchange *x, int64_t device)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(x->req);
	size_t size = device != 0 ? evbuffer_get_length(body) : 0;
	json_t *headers = headers_of(x);

	if (size > 0)
		json_object_set_new(
		    headers, "content-length", json_sprintf("%zu", size));

	struct stream *s = stream_open_take(b, x, device,
	    json_pack("{s:s,s:s,s:s,s:o}", "target", "mgmt", "kind", "http",
		"method", exchange_method(x), "headers", headers));
	if (size > 0)
		tunnel_send_data(
		    b->tunnel, s->id, buffer_bytes(body), size, false);
	tunnel_send_take(b->tunnel, TUNNEL_END, s->id, NULL);
	buffer_clear(body);
	bundle_regulate(b);
	s->x = x;
	x->work = s;
	x->cleanup = request_gone;
	exchange_hold(x);
	exchange_after(x, HEAD_MS, request_overdue);
}

static void
on_message(const char *data, size_t size, bool binary, void *arg)
{
	struct stream *s = arg;

	tunnel_send_data(s->bundle->tunnel, s->id, data, size, binary);
	bundle_regulate(s->bundle);
}

static void
on_closed(int code, void *arg)
{
	struct stream *s = arg;

	leave(s);
	websocket_free(&s->socket);
	evhttp_connection_free(s->connection);
	free(s);
}

static void
on_drained(void *arg)
{
	settle(arg, 0);
}

static bool
on_gathering(size_t size, void *arg)
{
	struct stream *s = arg;
	struct bundle *b = s->bundle;
	bool grown = size > s->gathered;

	if (b == NULL)
		return size <= SMALL_MESSAGE;
	b->gathered = b->gathered - s->gathered + size;
	s->gathered = size;
	return !grown || size <= SMALL_MESSAGE || b->gathered <= GATHERED_MAX;
}

void
bundle_add_socket(
    struct bundle *b, struct exchange *x, int64_t device, const char *protocol)
{
	static const struct websocket_handlers handlers = { on_message,
		on_closed, on_drained, on_gathering };
	struct stream *s = stream_open_take(b, x, device,
	    json_pack("{s:s,s:s,s:b,s:o}", "target", "chat", "kind", "ws",
		"credited", true, "headers", headers_of(x)));

	s->connection = exchange_upgrade(x, protocol);
	s->socket = websocket_open(
	    evhttp_connection_get_bufferevent(s->connection), WEBSOCKET_SERVER,
	    TUNNEL_MESSAGE_MAX, &handlers, s);
	websocket_keep_alive(s->socket, options.ping_seconds);
	websocket_pause(s->socket, b->paused);
}

static void
begin_reply(struct stream *s, const json_t *head)
{
	json_int_t status = json_get_integer(head, "status");
	json_auto_t *headers = surface_headers(
	    json_object_get(head, "headers"));
	const char *name;
	json_t *value;

	if (status < 200 || status > 599) {
		cut(s, CLOSE_FAULT, "the server sent no proper status");
		return;
	}
	json_object_foreach (headers, name, value)
		exchange_set_header(s->x, name, json_string_value(value));
	exchange_begin(s->x, (int)status);
	s->begun = true;
	/* evhttp would never take a body for these. */
	if (status == HTTP_NOCONTENT || status == HTTP_NOTMODIFIED ||
	    evhttp_request_get_command(s->x->req) == EVHTTP_REQ_HEAD)
		exchange_end(s->x, 0);
}

static void
receive_for_request(struct stream *s, const struct tunnel_frame *f)
{
	s->ended = f->type == TUNNEL_END || f->type == TUNNEL_CLOSE;
	if (f->type == TUNNEL_HEAD && !s->begun)
		begin_reply(s, f->members);
	else if (f->type == TUNNEL_CLOSE ||
	    (!s->begun && (f->type == TUNNEL_END || f->type == TUNNEL_DATA)))
		cut(s, CLOSE_FAULT, "the server cut the request");
	else if (f->type == TUNNEL_DATA) {
		evbuffer_add(s->x->out, f->bytes, f->size);
		if (!s->flushing)
			write_reply(s->x);
	} else if (f->type == TUNNEL_END && s->held <= TAIL_BYTES)
		exchange_end(s->x, 0);
}

static void
receive_for_socket(struct stream *s, const struct tunnel_frame *f)
{
	s->ended = f->type == TUNNEL_END || f->type == TUNNEL_CLOSE;
	if (s->ended || f->type == TUNNEL_DATA)
		tunnel_deliver(s->socket, f);
}

static struct stream *
furthest_behind(const struct bundle *b)
{
	struct stream *s, *most = LIST_FIRST(&b->streams);

	LIST_FOREACH (s, &b->streams, entry)
		if (s->held > most->held)
			most = s;
	return most;
}

void
bundle_receive(struct bundle *b, const struct tunnel_frame *f)
{
	struct stream *s;

	if (b->held > BUNDLE_HELD_MAX)
		cut(furthest_behind(b), CLOSE_OVERLOAD,
		    "The device reads too slowly");
	LIST_FOREACH (s, &b->streams, entry)
		if (s->id == f->stream)
			break;
	if (s == NULL || s->ended)
		return;
	if (f->type == TUNNEL_DATA && s->held - s->largest > STREAM_HELD_MAX) {
		cut(s, CLOSE_OVERLOAD, "The device reads too slowly");
		return;
	}

	/* Or empty messages could pile up without end. */
	size_t cost = f->type == TUNNEL_DATA && s->socket != NULL ?
	    MAX(f->size, 1) :
	    f->size;
	s->largest = MAX(s->largest, cost);
	s->held += cost;
	b->held += cost;
	(s->socket != NULL ? receive_for_socket : receive_for_request)(s, f);
}

void
bundle_keep_devices(struct bundle *b, bool (*exists)(int64_t))
{
	for (struct stream *s = LIST_FIRST(&b->streams), *next; s != NULL;
	     s = next) {
		next = LIST_NEXT(s, entry);
		if (s->device != 0 && !exists(s->device))
			cut(s, CLOSE_REFUSED, "the device has been revoked");
	}
}

/* What the server had finished still reaches its phone. */
void
bundle_end(struct bundle *b, int code, const char *reason)
{
	for (struct stream *s = LIST_FIRST(&b->streams), *next; s != NULL;
	     s = next) {
		bool finished = s->ended;

		next = LIST_NEXT(s, entry);
		s->ended = true;
		if (finished)
			leave(s);
		else
			cut(s, code, reason);
	}
}
