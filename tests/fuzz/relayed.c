/*
 * What a relay sends to channeld's streams, a frame a line. One with
 * "more":true shares a turn of the loop with the next. {"do":"jam"} fills the
 * tunnel, and {"do":"flow"} empties it.
 *
 * The server behind them echoes a body or a socket's messages. With "long" in
 * the path it first sends more than a window, with "hold" it is silent until
 * its deadline, and with "cut" it hangs up.
 */
#include <event2/keyvalq_struct.h>
#include <stdlib.h>
#include <sys/param.h>

#include "api/lobby.h"
#include "channeld/relay/streams.h"
#include "channeld/remote.h"
#include "common/relay/surface.h"
#include "tests/fuzz/support/time.h"
#include "tests/fuzz/support/tunnel.h"

#define MODELS 16
#define HOLD_MS 30000
#define PIECE 8192
#define PIECES (TUNNEL_WINDOW / PIECE + 6)
#define OVERSHOOT (3 * PIECE) /* what had been read as the window closed */

/* What the relay knows of a stream. */
struct model {
	json_int_t id;
	struct evbuffer *expected;
	size_t uncredited;
	bool open, is_socket, credited, answers, asked, headed, echoing, closed;
	bool unsure; /* its id was used again while it may have been closing */
};

struct echo {
	struct evhttp_connection *connection;
	struct websocket *socket;
};

static struct model models[MODELS];
static size_t nmodels, echoes;
static const char filler[PIECE];

static void
echo_message(const char *data, size_t size, bool binary, void *arg)
{
	struct echo *e = arg;

	websocket_send_binary(e->socket, data, size);
}

static void
echo_closed(int code, void *arg)
{
	struct echo *e = arg;

	websocket_free(&e->socket);
	evhttp_connection_free(e->connection);
	free(e);
	echoes--;
}

static void
serve_socket(struct exchange *x, size_t pieces)
{
	static const struct websocket_handlers handlers = {
		.message = echo_message, .closed = echo_closed
	};
	struct echo *e = xmalloc(sizeof(*e));

	echoes++;
	e->connection = exchange_upgrade(x, NULL);
	e->socket = websocket_open(
	    evhttp_connection_get_bufferevent(e->connection), WEBSOCKET_SERVER,
	    TUNNEL_MESSAGE_MAX, &handlers, e);
	while (pieces-- > 0)
		websocket_send_binary(e->socket, filler, PIECE);
}

static size_t
pieces_for(const char *target)
{
	return strstr(target, "long") != NULL ? PIECES : 0;
}

static void
add_filler(struct evbuffer *out, const char *target)
{
	for (size_t i = pieces_for(target); i > 0; i--)
		evbuffer_add(out, filler, PIECE);
}

void
remote_serve(struct exchange *x)
{
	const char *target = evhttp_request_get_uri(x->req);

	require(surface_holds(target, exchange_is_handshake(x)));
	require(strcmp(exchange_header(x, "Host"), "relay") == 0);
	require(exchange_header(x, "Transfer-Encoding") == NULL);
	require(exchange_header(x, RELAY_CREDENTIAL_HEADER) == NULL);
	require(visitor_admit(x->visitor));
	exchange_set_header(x, "X-Echo", "yes");
	if (strstr(target, "hold") != NULL) {
		exchange_hold(x);
		exchange_after(x, HOLD_MS, exchange_abort);
	} else if (strstr(target, "cut") != NULL)
		exchange_abort(x);
	else if (exchange_is_handshake(x))
		serve_socket(x, pieces_for(target));
	else {
		add_filler(x->out, target);
		evbuffer_add_buffer(
		    x->out, evhttp_request_get_input_buffer(x->req));
		exchange_end(x, 200);
	}
}

static struct model *
model_of(json_int_t id)
{
	for (size_t i = 0; i < nmodels; i++)
		if (models[i].id == id)
			return &models[i];
	return NULL;
}

static void
on_sent(const struct tunnel_frame *f)
{
	struct model *m = model_of(f->stream);

	require(m != NULL);
	if (m->unsure)
		return;
	require(m->open);
	if (f->type == TUNNEL_HEAD) {
		require(!m->headed);
		require(m->is_socket ==
		    (json_get_integer(f->members, "status") == 101));
		m->headed = true;
		m->echoing = m->is_socket ||
		    json_get_equals(json_object_get(f->members, "headers"),
			"x-echo", "yes");
	} else if (f->type == TUNNEL_DATA) {
		require(m->headed);
		require(m->uncredited < TUNNEL_WINDOW + OVERSHOOT);
		m->uncredited += m->credited ? f->size : 0;
		if (m->echoing)
			require_next(m->expected, f->bytes, f->size);
	} else if (f->type == TUNNEL_END) {
		require(m->headed && !m->is_socket);
		require(!m->echoing || !m->answers ||
		    evbuffer_get_length(m->expected) == 0);
		m->open = false;
	} else {
		require(f->type == TUNNEL_CLOSE);
		m->open = false;
	}
}

static void
note_open(struct model *m, const struct tunnel_frame *f)
{
	const char *path = json_get_string(f->members, "path") ?: "";
	bool is_socket = json_get_equals(f->members, "kind", "ws");

	m->unsure |= m->open && m->closed;
	if (m->open || m->unsure)
		return;
	*m = (struct model){ f->stream, m->expected, .open = true,
		.is_socket = is_socket,
		.credited = !is_socket || json_get_bool(f->members, "credited"),
		.answers = strstr(path, "hold") == NULL &&
		    (is_socket ||
			!json_get_equals(f->members, "method", "HEAD")) };
	buffer_clear(m->expected);
	add_filler(m->expected, path);
}

static void
receive(const struct tunnel_frame *f)
{
	struct model *m = model_of(f->stream);
	json_int_t credit = json_get_integer(f->members, "bytes");

	if (m == NULL && nmodels == MODELS)
		return;
	if (m == NULL)
		*(m = &models[nmodels++]) = (struct model){ f->stream,
			.expected = evbuffer_new() };
	if (f->type == TUNNEL_OPEN)
		note_open(m, f);
	else if (f->type == TUNNEL_DATA && !m->asked)
		evbuffer_add(m->expected, f->bytes, f->size);
	else if (f->type == TUNNEL_END)
		m->asked = !m->is_socket;
	else if (f->type == TUNNEL_CREDIT && credit > 0)
		m->uncredited -= MIN(m->uncredited, (size_t)credit);
	else if (f->type == TUNNEL_CLOSE) {
		m->closed = true;
		m->open &= m->is_socket;
	}
	streams_receive(f);
}

static void
tell_all(enum tunnel_frame_type type)
{
	json_auto_t *members = json_pack("{s:i}", "bytes", INT_MAX);

	for (size_t i = 0; i < nmodels; i++)
		receive(&(struct tunnel_frame){
		    type, models[i].id, .members = members });
	time_settle();
}

static void
flow(void)
{
	fake_tunnel_jam(false);
	streams_resume();
}

/* With room and credit, no stream may be stuck. */
static void
finish(void)
{
	flow();
	tell_all(TUNNEL_CREDIT);
	tell_all(TUNNEL_CREDIT);
	for (const struct model *m = models; m < models + nmodels; m++)
		if (m->open && m->answers && !m->closed && !m->unsure)
			require(m->is_socket ? m->headed &&
				    evbuffer_get_length(m->expected) == 0 :
					       !m->asked);
}

void
fuzz(struct part input)
{
	streams_use(fake_tunnel(on_sent));
	while (input.size > 0) {
		struct part line = next_line(&input);
		tunnel_frame_auto f = { 0 };

		if (tunnel_frame_parse(line.data, line.size, &f) &&
		    f.type <= TUNNEL_CREDIT)
			receive(&f);
		else if (json_get_equals(f.members, "do", "jam"))
			fake_tunnel_jam(true);
		else if (json_get_equals(f.members, "do", "flow"))
			flow();
		if (!json_get_bool(f.members, "more"))
			time_settle();
	}

	/* Or the tunnel is lost just now. */
	if (draw(4) > 0) {
		finish();
		tell_all(TUNNEL_CLOSE);
		while (time_skip())
			time_settle();
		require(!streams_remain());
	}
	streams_use(NULL);
	do
		time_settle();
	while (time_skip());
	require(!streams_remain() && !exchanges_remain() && echoes == 0);
	while (nmodels > 0)
		evbuffer_free(models[--nmodels].expected);
}
