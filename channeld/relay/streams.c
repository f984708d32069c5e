#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/un.h>

#include "api/exposed.h"
#include "api/http.h"
#include "api/problem.h"
#include "channeld/relay/response.h"
#include "channeld/relay/streams.h"
#include "channeld/remote.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/handshake.h"
#include "common/loop.h"
#include "common/relay/surface.h"
#include "common/text.h"

#define STREAMS_MAX 512
#define INBOUND_MAX (2 * TUNNEL_MESSAGE_MAX) /* of all streams together */
#define METHODS "^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$"
#define SWITCHING 101
#define ABNORMAL_CLOSURE 1006

struct stream {
	LIST_ENTRY(stream) entry;
	json_int_t id;
	json_t *open; /* its first frame */
	bool is_socket, credited, upgraded, dropped;
	size_t uncredited;

	/* What came too early to pass on: a body, or a socket's data frames. */
	struct evbuffer *body;
	json_t *frames;
	size_t frame_bytes;

	struct bufferevent *bev;
	struct response *response;
	struct websocket *socket;
};

static struct websocket *tunnel;
static LIST_HEAD(, stream) streams;
static size_t count;

static void
stream_free(struct stream *s)
{
	LIST_REMOVE(s, entry);
	count--;
	response_free(&s->response);
	websocket_free(&s->socket);
	if (s->bev != NULL)
		bufferevent_free(s->bev);
	evbuffer_free(s->body);
	json_decref(s->frames);
	json_decref(s->open);
	free(s);
}

static void
stream_close(struct stream *s, int code, const char *reason)
{
	tunnel_send_take(tunnel, TUNNEL_CLOSE, s->id,
	    json_pack("{s:i,s:s}", "code", code, "reason", reason));
	stream_free(s);
}

static void
refuse(struct stream *s, int status, enum errcode code, char *why)
{
	if (s->is_socket) {
		stream_close(
		    s, status == 429 ? CLOSE_TOO_MANY : CLOSE_FAULT, why);
		return;
	}

	json_auto_t *problem = problem_json(&(struct error){ code, why });
	char_auto *text = json_text(problem);
	tunnel_send_take(tunnel, TUNNEL_HEAD, s->id,
	    json_pack("{s:i,s:{s:s}}", "status", status, "headers",
		"content-type", "application/json"));
	tunnel_send_data(tunnel, s->id, text, strlen(text), false);
	tunnel_send_take(tunnel, TUNNEL_END, s->id, NULL);
	stream_free(s);
}

static void
regulate(struct stream *s)
{
	bool full = s->uncredited >= TUNNEL_WINDOW ||
	    websocket_backlog(tunnel) >= TUNNEL_BACKLOG;

	if (s->socket != NULL)
		websocket_pause(s->socket, full && !s->dropped);
	else if (s->response != NULL && full)
		bufferevent_disable(s->bev, EV_READ);
	else if (s->response != NULL)
		bufferevent_enable(s->bev, EV_READ);
}

static void
on_message(const char *data, size_t size, bool binary, void *arg)
{
	struct stream *s = arg;

	tunnel_send_data(tunnel, s->id, data, size, binary);
	if (s->credited)
		s->uncredited += size;
	regulate(s);
}

/* wslay takes 1012 for a fault of the protocol, so that arrives as no code. */
static void
on_closed(int code, void *arg)
{
	struct stream *s = arg;

	stream_close(s, code == ABNORMAL_CLOSURE ? CLOSE_RESTART : code,
	    websocket_reason(s->socket));
}

static void
on_head(int status, json_t *headers, void *arg)
{
	struct stream *s = arg;

	s->upgraded = status == SWITCHING;
	if (s->is_socket == s->upgraded)
		tunnel_send_take(tunnel, TUNNEL_HEAD, s->id,
		    json_pack("{s:i,s:o}", "status", status, "headers",
			s->upgraded ? json_object() : json_incref(headers)));
}

static void
on_body(const char *bytes, size_t size, void *arg)
{
	struct stream *s = arg;

	if (!s->is_socket)
		on_message(bytes, size, false, s);
}

static void
start_talking(struct stream *s)
{
	static const struct websocket_handlers handlers = {
		.message = on_message, .closed = on_closed
	};
	json_t *members;
	size_t i;

	s->socket = websocket_open(
	    s->bev, WEBSOCKET_CLIENT, TUNNEL_MESSAGE_MAX, &handlers, s);
	websocket_write_directly(s->socket);
	json_array_foreach (s->frames, i, members) {
		json_t *bytes = json_object_get(members, "bytes");

		tunnel_deliver(s->socket,
		    &(struct tunnel_frame){ TUNNEL_DATA, s->id, members,
			(char *)json_string_value(bytes),
			json_string_length(bytes) });
	}
	json_array_clear(s->frames);
	s->frame_bytes = 0;
	if (s->dropped)
		websocket_close(s->socket, CLOSE_NORMAL, "");
}

static void
on_end(bool whole, void *arg)
{
	struct stream *s = arg;

	response_free(&s->response);
	if (whole && s->upgraded)
		start_talking(s);
	else if (whole && !s->is_socket) {
		tunnel_send_take(tunnel, TUNNEL_END, s->id, NULL);
		stream_free(s);
	} else
		stream_close(s, CLOSE_OVERLOAD, "The server cut the stream");
}

/* The listener has no path, and its sandbox's network is ours alone. */
static int
connect_inward(void)
{
	static struct exposed inner = { .handle = remote_serve,
		.body_max = HTTP_BODY_MAX,
		.unshared = true };
	static struct sockaddr_un name = { .sun_family = AF_UNIX };
	static socklen_t size;
	const int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

	if (size == 0) {
		fd_auto listener = socket(AF_UNIX, type, 0);
		socklen_t room = sizeof(name);

		if (listener < 0 ||
		    bind(listener, (struct sockaddr *)&name,
			sizeof(sa_family_t)) < 0 ||
		    listen(listener, STREAMS_MAX) < 0 ||
		    getsockname(listener, (struct sockaddr *)&name, &room) < 0)
			return -1;
		size = room;
		exposed_listen(&inner, fd_steal(&listener));
	}

	fd_auto fd = socket(AF_UNIX, type, 0);
	return fd >= 0 && connect(fd, (struct sockaddr *)&name, size) == 0 ?
	    fd_steal(&fd) :
	    -1;
}

static char *
header_lines(const struct stream *s)
{
	json_auto_t *headers = surface_headers(
	    json_object_get(s->open, "headers"));
	buffer_auto *lines = evbuffer_new();
	const char *name;
	json_t *value;

	json_object_foreach (headers, name, value)
		evbuffer_add_printf(
		    lines, "%s: %s\r\n", name, json_string_value(value));
	return buffer_string(lines);
}

static const char *
method_of(const struct stream *s)
{
	return json_get_string(s->open, "method") ?: "GET";
}

static void
pass_on(struct stream *s)
{
	static const struct response_handlers handlers = { on_head, on_body,
		on_end };
	const char *path = json_get_string(s->open, "path");
	char_auto *fields = header_lines(s);
	int fd = connect_inward();

	if (fd < 0) {
		refuse(s, 503, ERR_UNAVAILABLE, "the server is out of sockets");
		return;
	}
	s->bev = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);

	struct evbuffer *out = bufferevent_get_output(s->bev);
	bool bodiless = !s->is_socket && strcmp(method_of(s), "HEAD") == 0;
	if (s->is_socket)
		handshake_ask(out, "relay", path, fields);
	else
		evbuffer_add_printf(out,
		    "%s %s HTTP/1.1\r\nHost: relay\r\nConnection: "
		    "close\r\nContent-Length: %zu\r\n%s\r\n",
		    method_of(s), path, evbuffer_get_length(s->body), fields);
	evbuffer_add_buffer(out, s->body);
	s->response = response_read(s->bev, bodiless, &handlers, s);
}

/* A socket is credited only by a relay that says so; Dash's does not. */
static void
stream_open(const struct tunnel_frame *f)
{
	struct stream *s = xmalloc(sizeof(*s));
	bool is_socket = json_get_equals(f->members, "kind", "ws");

	*s = (struct stream){ .id = f->stream,
		.open = json_incref(f->members),
		.is_socket = is_socket,
		.credited = !is_socket || json_get_bool(f->members, "credited"),
		.body = evbuffer_new(),
		.frames = json_array() };
	LIST_INSERT_HEAD(&streams, s, entry);
	if (++count > STREAMS_MAX)
		refuse(s, 429, ERR_UNAVAILABLE, "too many streams are open");
	else if (!surface_holds(
		     json_get_string(s->open, "path") ?: "", is_socket) ||
	    !text_matches(method_of(s), METHODS))
		refuse(s, 404, ERR_NOT_FOUND, SURFACE_REFUSAL);
	else if (is_socket)
		pass_on(s);
}

static size_t
inbound_bytes(void)
{
	const struct stream *s;
	size_t sum = 0;

	LIST_FOREACH (s, &streams, entry)
		sum += evbuffer_get_length(s->body) + s->frame_bytes +
		    (s->socket != NULL ? websocket_backlog(s->socket) : 0);
	return sum;
}

/* Each counts for more than its bytes, or empty ones could be kept without end.
 */
static void
keep_frame(struct stream *s, const struct tunnel_frame *f)
{
	json_array_append_new(s->frames,
	    json_pack("{s:b,s:o}", "binary",
		json_get_bool(f->members, "binary"), "bytes",
		json_stringn_nocheck(f->bytes, f->size)));
	s->frame_bytes += f->size + 512;
}

static void
take_data(struct stream *s, const struct tunnel_frame *f)
{
	if (inbound_bytes() + f->size > INBOUND_MAX)
		refuse(s, 429, ERR_UNAVAILABLE,
		    "the server is being sent too much at once");
	else if (s->socket != NULL)
		tunnel_deliver(s->socket, f);
	else if (s->is_socket)
		keep_frame(s, f);
	else if (evbuffer_get_length(s->body) + f->size > HTTP_BODY_MAX)
		refuse(
		    s, 413, ERR_INVALID, "the body is over the limit of 1 MiB");
	else
		evbuffer_add(s->body, f->bytes, f->size);
}

static void
take_credit(struct stream *s, json_int_t bytes)
{
	if (bytes > 0)
		s->uncredited -= MIN(s->uncredited, (size_t)bytes);
	regulate(s);
}

/* What a phone sent just before it closed must still arrive. */
static void
take_close(struct stream *s, const struct tunnel_frame *f)
{
	s->dropped = true;
	if (s->socket != NULL)
		tunnel_deliver(s->socket, f);
	else if (json_array_size(s->frames) == 0)
		stream_free(s);
}

void
streams_receive(const struct tunnel_frame *f)
{
	struct stream *s;

	LIST_FOREACH (s, &streams, entry)
		if (s->id == f->stream)
			break;
	if (s == NULL) {
		if (f->type == TUNNEL_OPEN)
			stream_open(f);
		return;
	}

	bool gathering = s->bev == NULL;
	if (f->type == TUNNEL_DATA && (s->is_socket || gathering))
		take_data(s, f);
	else if (f->type == TUNNEL_END && gathering)
		pass_on(s);
	else if (f->type == TUNNEL_CREDIT)
		take_credit(s, json_get_integer(f->members, "bytes"));
	else if (f->type == TUNNEL_CLOSE)
		take_close(s, f);
}

void
streams_resume(void)
{
	struct stream *s;

	LIST_FOREACH (s, &streams, entry)
		regulate(s);
}

void
streams_use(struct websocket *next)
{
	for (struct stream *s = LIST_FIRST(&streams), *after; s != NULL;
	     s = after) {
		after = LIST_NEXT(s, entry);
		stream_free(s);
	}
	tunnel = next;
}

bool
streams_remain(void)
{
	return count > 0;
}
