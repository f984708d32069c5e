/*
 * What a server sends to muster-relayd's streams, a frame a line. One with
 * "more":true shares a turn of the loop with the next, and "times" repeats a
 * chunk.
 *
 * Other lines are {"do":ACT}. "GET", "HEAD" and "socket" each bring a new
 * phone, which has the next stream from 1. "stall", "read", "say", "leave" and
 * "revoke" are of the phone that "streamId" names. "jam" fills the tunnel,
 * "flow" empties it, "lose" ends it, and "wait" runs the next timer.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/un.h>

#include "api/exposed.h"
#include "api/http.h"
#include "api/lobby.h"
#include "channeld/relay/response.h"
#include "common/handshake.h"
#include "relayd/options.h"
#include "relayd/streams.h"
#include "tests/fuzz/support/time.h"
#include "tests/fuzz/support/tunnel.h"

#define PHONES 8
#define REPEATED_MAX ((size_t)5 * 1024 * 1024) /* in one input */
#define SAFE_BYTES ((size_t)4 * 1024 * 1024)   /* no stream is cut for less */
#define SAID "hello"

struct phone {
	struct bufferevent *bev;
	struct response *response;
	struct websocket *socket;
	bool is_socket, bodiless, revoked, whole;
	int got_status;

	/* What the server has done, and has been told. */
	int status;
	struct evbuffer *expected;
	size_t sent, credited;
	bool opened, ended, broken, closed;
	bool excused; /* it need not get all */
};

struct options options = { .streams = PHONES, .ping_seconds = 30 };

static struct bundle bundle;
static struct phone phones[PHONES];
static size_t nphones, repeated;

static struct phone *
phone_of(json_int_t id)
{
	return id >= 1 && id <= (json_int_t)nphones ? &phones[id - 1] : NULL;
}

static void
on_sent(const struct tunnel_frame *f)
{
	struct phone *p = phone_of(f->stream);

	require(p != NULL && !p->closed);
	require(p->opened == (f->type != TUNNEL_OPEN));
	p->opened = true;
	p->closed = f->type == TUNNEL_CLOSE;
	if (f->type == TUNNEL_DATA)
		require(f->size == strlen(SAID) &&
		    memcmp(f->bytes, SAID, f->size) == 0);
	if (f->type == TUNNEL_CREDIT)
		p->credited += (size_t)json_get_integer(f->members, "bytes");
	require(p->credited <= p->sent);
}

static void
handle(struct exchange *x)
{
	require(visitor_admit(x->visitor) && bundle_has_room(&bundle, false));
	if (exchange_is_handshake(x))
		bundle_add_socket(&bundle, x, (int64_t)nphones, NULL);
	else
		bundle_add_request(&bundle, x, (int64_t)nphones);
}

static int
connect_to_relay(void)
{
	static struct exposed port = { .handle = handle,
		.body_max = HTTP_BODY_MAX };
	static struct sockaddr_un name = { .sun_family = AF_UNIX };
	static socklen_t size = sizeof(name);
	struct sockaddr *place = (struct sockaddr *)&name;
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	if (port.http == NULL) {
		int listener = socket(AF_UNIX, SOCK_STREAM, 0);

		require(bind(listener, place, sizeof(sa_family_t)) == 0 &&
		    listen(listener, PHONES) == 0 &&
		    getsockname(listener, place, &size) == 0);
		exposed_listen(&port, listener);
	}
	require(connect(fd, place, size) == 0);
	return fd;
}

static void
hang_up(struct phone *p)
{
	response_free(&p->response);
	websocket_free(&p->socket);
	if (p->bev != NULL)
		bufferevent_free(p->bev);
	p->bev = NULL;
}

static void
on_message(const char *data, size_t size, bool binary, void *arg)
{
	struct phone *p = arg;

	require_next(p->expected, data, size);
}

static void
on_closed(int code, void *arg)
{
	struct phone *p = arg;

	require(p->ended || p->excused);
	hang_up(p);
}

static void
on_head(int status, json_t *headers, void *arg)
{
	struct phone *p = arg;

	p->got_status = status;
	require(status == p->status ||
	    (p->excused && (status == 502 || (p->revoked && status == 401))));
}

static void
on_body(const char *bytes, size_t size, void *arg)
{
	struct phone *p = arg;

	if (p->status != 0)
		require_next(p->expected, bytes, size);
}

/* A reply that was cut must not look whole. */
static void
on_end(bool whole, void *arg)
{
	static const struct websocket_handlers handlers = {
		.message = on_message, .closed = on_closed
	};
	struct phone *p = arg;

	response_free(&p->response);
	p->whole = whole;
	if (p->is_socket) {
		require(whole);
		p->socket = websocket_open(
		    p->bev, WEBSOCKET_CLIENT, TUNNEL_MESSAGE_MAX, &handlers, p);
	} else if (whole && p->status != 0 && !p->bodiless)
		require(p->ended && evbuffer_get_length(p->expected) == 0);
}

static void
arrive(const char *method)
{
	static const struct response_handlers handlers = { on_head, on_body,
		on_end };
	struct phone *p = &phones[nphones++];

	*p = (struct phone){ .expected = evbuffer_new(),
		.is_socket = strcmp(method, "socket") == 0,
		.bodiless = strcmp(method, "HEAD") == 0,
		.bev = bufferevent_socket_new(
		    loop, connect_to_relay(), BEV_OPT_CLOSE_ON_FREE) };
	if (p->is_socket) {
		p->status = 101;
		handshake_ask(
		    bufferevent_get_output(p->bev), "home", "/ws/chat", "");
	} else
		evbuffer_add_printf(bufferevent_get_output(p->bev),
		    "%s /mobile/v1/a HTTP/1.1\r\nHost: home\r\n\r\n", method);
	p->response = response_read(p->bev, p->bodiless, &handlers, p);
	time_settle();
	require(p->opened);
}

static void
set_stalled(struct phone *p, bool stalled)
{
	if (p->socket != NULL)
		websocket_pause(p->socket, stalled);
	else if (p->response != NULL)
		(stalled ? bufferevent_disable : bufferevent_enable)(
		    p->bev, EV_READ);
}

static void
repeat_chunk(struct tunnel_frame *f)
{
	json_int_t wanted = json_get_integer(f->members, "times");

	if (f->size == 0 || wanted < 2)
		return;

	size_t size = f->size *
	    MIN((size_t)wanted, (REPEATED_MAX - repeated) / f->size);
	f->bytes = xrealloc(f->bytes, MAX(size, f->size));
	for (size_t at = f->size; at < size; at *= 2)
		memcpy(f->bytes + at, f->bytes, MIN(at, size - at));
	f->size = size;
	repeated += size;
}

static void
note_frame(struct phone *p, const struct tunnel_frame *f)
{
	json_int_t status = json_get_integer(f->members, "status");
	bool last = f->type == TUNNEL_END || f->type == TUNNEL_CLOSE;

	if (f->type == TUNNEL_HEAD && p->status == 0) {
		p->broken = status < 200 || status > 599;
		p->status = p->broken ? 0 : (int)status;
		p->bodiless |= status == 204 || status == 304;
	} else if (p->status == 0)
		p->broken = last || f->type == TUNNEL_DATA;
	else if (f->type == TUNNEL_DATA) {
		p->sent += MAX(f->size, 1);
		if (!p->bodiless)
			evbuffer_add(p->expected, f->bytes, f->size);
		/* A phone closes its socket on text that is not UTF-8. */
		p->excused |= p->sent > SAFE_BYTES ||
		    (p->is_socket && !json_get_bool(f->members, "binary") &&
			!text_valid(f->bytes, f->size));
	} else if (last) {
		p->broken = f->type == TUNNEL_CLOSE && !p->is_socket;
		p->ended = !p->broken;
	}
	p->excused |= p->broken;
}

static void
receive(struct tunnel_frame *f)
{
	struct phone *p = phone_of(f->stream);

	repeat_chunk(f);
	if (p != NULL && !p->ended && !p->broken && !p->closed)
		note_frame(p, f);
	bundle_receive(&bundle, f);
}

static bool
is_paired(int64_t device)
{
	return !phone_of(device)->revoked;
}

static void
act_as(struct phone *p, const char *act)
{
	if (strcmp(act, "stall") == 0 || strcmp(act, "read") == 0)
		set_stalled(p, *act == 's');
	else if (strcmp(act, "say") == 0 && p->socket != NULL)
		websocket_send(p->socket, SAID, strlen(SAID));
	else if (strcmp(act, "leave") == 0) {
		p->excused = true;
		hang_up(p);
	} else if (strcmp(act, "revoke") == 0) {
		p->excused = p->revoked = true;
		bundle_keep_devices(&bundle, is_paired);
	}
}

/* What the server had finished is still owed to its phone. */
static void
lose_tunnel(void)
{
	for (struct phone *p = phones; p < phones + nphones; p++) {
		p->excused |= !p->ended;
		p->closed = true;
	}
	bundle_end(&bundle, CLOSE_RESTART, "The server has gone");
	require(bundle.count == 0 && bundle.held == 0);
}

static void
jam(bool jammed)
{
	fake_tunnel_jam(jammed);
	bundle_regulate(&bundle);
}

static void
perform(const char *act, struct phone *p)
{
	if (text_matches(act, "^(GET|HEAD|socket)$") && nphones < PHONES)
		arrive(act);
	else if (strcmp(act, "jam") == 0 || strcmp(act, "flow") == 0)
		jam(*act == 'j');
	else if (strcmp(act, "lose") == 0)
		lose_tunnel();
	else if (strcmp(act, "wait") == 0) {
		for (size_t i = 0; i < nphones; i++)
			phones[i].excused = true;
		time_skip();
	} else if (p != NULL)
		act_as(p, act);
}

/* Once all read, each has what it was sent, and no finished stream is left. */
static void
finish(void)
{
	size_t unfinished = 0;

	jam(false);
	for (size_t i = 0; i < nphones; i++)
		set_stalled(&phones[i], false);
	time_settle();
	for (const struct phone *p = phones; p < phones + nphones; p++) {
		bool over = p->ended || p->broken || p->closed;

		unfinished += !over;
		if (p->excused)
			continue;
		require(p->got_status == p->status);
		require(evbuffer_get_length(p->expected) == 0);
		require(!p->ended || (p->whole && p->socket == NULL));
		require(over || p->sent - p->credited < TUNNEL_WINDOW);
	}
	require(bundle.count == unfinished && bundle.held == 0);
}

void
fuzz(struct part input)
{
	bundle = (struct bundle){ .tunnel = fake_tunnel(on_sent) };
	repeated = 0;
	while (input.size > 0) {
		struct part line = next_line(&input);
		tunnel_frame_auto f = { 0 };

		if (tunnel_frame_parse(line.data, line.size, &f) &&
		    f.type <= TUNNEL_CREDIT)
			receive(&f);
		else
			perform(json_get_string(f.members, "do") ?: "",
			    phone_of(json_get_integer(f.members, "streamId")));
		if (!json_get_bool(f.members, "more"))
			time_settle();
	}
	finish();
	lose_tunnel();
	time_settle();
	require(!exchanges_remain());
	for (size_t i = 0; i < nphones; i++)
		hang_up(&phones[i]);
	do
		time_settle();
	while (time_skip());
	while (nphones > 0)
		evbuffer_free(phones[--nphones].expected);
}
