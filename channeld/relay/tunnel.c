#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "channeld/relay/response.h"
#include "channeld/relay/streams.h"
#include "channeld/relay/tunnel.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/handshake.h"
#include "common/loop.h"
#include "common/relay/place.h"
#include "common/text.h"

#define DIAL_MS 30000
#define EXCUSE_MAX 400
#define SWITCHING 101

static struct {
	const struct tunnel_handlers *handlers;
	struct timer *deadline; /* runs until we are admitted */
	struct bufferevent *bev;
	struct response *response;
	int status;
	struct evbuffer *excuse; /* the start of a refusal's body */
	struct websocket *socket;
} t;

void
tunnel_hang_up(void)
{
	if (!tunnel_exists())
		return;
	streams_use(NULL);
	timer_free(&t.deadline);
	response_free(&t.response);
	websocket_free(&t.socket);
	if (t.bev != NULL)
		bufferevent_free(t.bev);
	evbuffer_free(t.excuse);
	memset(&t, 0, sizeof(t));
}

static void
end_take(bool refused, char *why)
{
	const struct tunnel_handlers *handlers = t.handlers;

	tunnel_hang_up();
	handlers->ended(refused, why);
	free(why);
}

static void
on_message(const char *text, size_t size, bool binary, void *arg)
{
	tunnel_frame_auto f = { 0 };

	if (!tunnel_frame_parse(text, size, &f))
		return;
	if (timer_running(t.deadline)) {
		timer_stop(t.deadline);
		t.handlers->opened();
	}
	if (f.type == TUNNEL_PING)
		tunnel_send_take(t.socket, TUNNEL_PONG, 0, NULL);
	else if (f.type <= TUNNEL_CREDIT)
		streams_receive(&f);
}

static void
on_closed(int code, void *arg)
{
	const char *reason = websocket_reason(t.socket);

	if (code == CLOSE_REFUSED)
		end_take(true,
		    xasprintf("the relay refused this server: %s", reason));
	else if (*reason != '\0')
		end_take(false,
		    xasprintf("the relay closed the tunnel: %s", reason));
	else
		end_take(false, xstrdup("the link to the relay was lost"));
}

static void
on_drained(void *arg)
{
	streams_resume();
}

/* A refusal comes after the 101, so only the answer to a ping shows that we are
 * in. */
static void
start_talking(void)
{
	static const struct websocket_handlers handlers = { on_message,
		on_closed, on_drained, NULL };

	response_free(&t.response);
	t.socket = websocket_open(
	    t.bev, WEBSOCKET_CLIENT, TUNNEL_FRAME_MAX, &handlers, NULL);
	websocket_write_directly(t.socket);
	websocket_keep_alive(t.socket, settings.relay_ping_seconds);
	streams_use(t.socket);
	tunnel_send_take(t.socket, TUNNEL_PING, 0, NULL);
}

static void
on_head(int status, json_t *headers, void *arg)
{
	t.status = status;
}

static void
on_body(const char *bytes, size_t size, void *arg)
{
	evbuffer_add(t.excuse, bytes,
	    MIN(size, EXCUSE_MAX - evbuffer_get_length(t.excuse)));
}

static void
on_answered(bool whole, void *arg)
{
	char_auto *said = text_clean(
	    buffer_bytes(t.excuse), evbuffer_get_length(t.excuse));
	char_auto *line = text_preview(said, EXCUSE_MAX);

	if (whole && t.status == SWITCHING)
		start_talking();
	else if (t.status == 0)
		end_take(false,
		    xstrdup(
			"the relay closed the connection, or speaks no HTTP"));
	else
		end_take(t.status == 401,
		    xasprintf(
			"cannot reach the relay (%d): %s", t.status, line));
}

static void
on_deadline(void *arg)
{
	end_take(false,
	    xstrdup(t.bev != NULL ? "the relay does not answer" :
				    "the server is out of sockets"));
}

static void
ask(const char *url, const char *address, const char *token, const char *proof)
{
	char_auto *part = evhttp_uriencode(address, -1, 0);
	char_auto *tail = xasprintf("/gw/%s", part);
	char_auto *whole = place_join(url, tail);
	char_auto *host = place_authority(url);
	char_auto *fields = proof != NULL ?
	    xasprintf("Authorization: Bearer %s\r\nx-gateway-proof: %s\r\n",
		token, proof) :
	    xasprintf("Authorization: Bearer %s\r\n", token);

	handshake_ask(bufferevent_get_output(t.bev), host,
	    strchr(strstr(whole, "://") + 3, '/'), fields);
}

void
tunnel_dial(const char *url, const char *address, const char *token,
    const char *proof, const struct tunnel_handlers *handlers)
{
	static const struct response_handlers answer = { on_head, on_body,
		on_answered };
	int pair[2];

	t.handlers = handlers;
	t.deadline = timer_new(on_deadline, NULL);
	t.excuse = evbuffer_new();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0,
		pair) < 0) {
		timer_start(t.deadline, 0);
		return;
	}

	struct control_message *m = control_message("uplink");
	m->fd = pair[1];
	child_send_take(m);
	t.bev = bufferevent_socket_new(loop, pair[0], BEV_OPT_CLOSE_ON_FREE);
	t.response = response_read(t.bev, false, &answer, NULL);
	ask(url, address, token, proof);
	timer_start(t.deadline, DIAL_MS);
}

bool
tunnel_exists(void)
{
	return t.handlers != NULL;
}

void
tunnel_announce_leaving(void)
{
	if (t.socket != NULL)
		tunnel_send_take(t.socket, TUNNEL_LEAVING, 0, NULL);
	else
		tunnel_hang_up();
}

bool
tunnel_is_busy(void)
{
	return t.socket != NULL &&
	    (streams_remain() || websocket_backlog(t.socket) > 0);
}
