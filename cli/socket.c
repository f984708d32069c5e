#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "cli/server.h"
#include "cli/socket.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/handshake.h"
#include "common/json.h"
#include "common/loop.h"
#include "common/websocket.h"

#define HEAD_MAX 16384
#define SWITCHING "HTTP/1.1 101"
#define CLOSE_TOO_BIG 1009
#define CLOSE_UNAUTHORIZED 4001

struct chat_socket {
	struct bufferevent *bev;
	struct websocket *ws;
	const struct socket_handlers *handlers;
	void *arg;
};

static void
report_loss(struct chat_socket *s, const struct error *err)
{
	bufferevent_disable(s->bev, EV_READ | EV_WRITE);
	s->handlers->lost(err, s->arg);
}

static void
on_message(const char *data, size_t size, bool binary, void *arg)
{
	struct chat_socket *s = arg;
	error_auto err = { 0 };
	json_auto_t *frame = json_parse(data, size, &err);

	if (frame != NULL)
		s->handlers->frame(frame, s->arg);
	else
		report_loss(s, &err);
}

static void
on_closed(int code, void *arg)
{
	error_auto err = { 0 };

	if (code == CLOSE_UNAUTHORIZED)
		server_refused_token(SERVER_CHAT, &err);
	else if (code == CLOSE_TOO_BIG)
		fail(&err, ERR_INVALID, "the message is too large to send");
	else
		fail(&err, ERR_UNAVAILABLE, "the server closed the connection");
	report_loss(arg, &err);
}

/*
 * Sec-WebSocket-Accept guards against caches and proxies, and loopback has
 * none, so the status is all that is read of the answer.
 */
static void
on_answer(struct bufferevent *bev, void *arg)
{
	static const struct websocket_handlers handlers = {
		.message = on_message,
		.closed = on_closed,
	};
	struct chat_socket *s = arg;
	struct evbuffer *in = bufferevent_get_input(bev);
	ssize_t end = evbuffer_search(in, "\r\n\r\n", 4, NULL).pos;
	error_auto err = { 0 };

	if (end < 0 && evbuffer_get_length(in) < HEAD_MAX)
		return;
	if (end < (ssize_t)strlen(SWITCHING) ||
	    memcmp(buffer_bytes(in), SWITCHING, strlen(SWITCHING)) != 0) {
		fail(&err, ERR_UNAVAILABLE,
		    "the chat port refused a WebSocket; see the server's log");
		report_loss(s, &err);
		return;
	}
	evbuffer_drain(in, (size_t)end + 4);
	s->ws = websocket_open(
	    bev, WEBSOCKET_CLIENT, SOCKET_FRAME_MAX, &handlers, s);
	s->handlers->opened(s->arg);
}

static void
on_dial_event(struct bufferevent *bev, short what, void *arg)
{
	error_auto err = { 0 };

	if (what & BEV_EVENT_CONNECTED)
		return;
	if (what & BEV_EVENT_TIMEOUT)
		fail(&err, ERR_UNAVAILABLE,
		    "the chat port does not answer; see the server's log");
	else
		server_absent(&err);
	report_loss(arg, &err);
}

static void
ask_upgrade(struct bufferevent *bev, const struct endpoint *to)
{
	char_auto *host = xasprintf(SERVER_HOST ":%d", to->port);
	char_auto *fields = xasprintf(
	    "Authorization: Bearer %s\r\n", to->token);

	handshake_ask(bufferevent_get_output(bev), host, "/ws/chat", fields);
}

struct chat_socket *
socket_dial(
    const struct socket_handlers *handlers, void *arg, struct error *err)
{
	struct timeval deadline = { .tv_sec = SOCKET_HANDSHAKE_SECONDS };
	endpoint_auto to = { 0 };

	if (server_locate(SERVER_CHAT, &to, err) < 0)
		return NULL;
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)to.port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	struct chat_socket *s = xmalloc(sizeof(*s));

	*s = (struct chat_socket){ .handlers = handlers, .arg = arg };
	s->bev = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
	if (bufferevent_socket_connect(
		s->bev, (struct sockaddr *)&address, sizeof(address)) < 0) {
		server_absent(err);
		socket_free(&s);
		return NULL;
	}
	bufferevent_setcb(s->bev, on_answer, NULL, on_dial_event, s);
	bufferevent_set_timeouts(s->bev, &deadline, &deadline);
	bufferevent_enable(s->bev, EV_READ);
	ask_upgrade(s->bev, &to);
	return s;
}

void
socket_send_take(struct chat_socket *s, json_t *frame)
{
	char_auto *text = json_text(frame);

	websocket_send(s->ws, text, strlen(text));
	json_decref(frame);
}

void
socket_free(struct chat_socket **sp)
{
	struct chat_socket *s = *sp;

	if (s == NULL)
		return;
	*sp = NULL;
	websocket_free(&s->ws);
	bufferevent_free(s->bev);
	free(s);
}
