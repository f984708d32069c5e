/*
 * Streamable HTTP, in plain text to the toolbox's proxy. egressd knows the
 * server's address and adds its headers.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include <event2/http.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/loop.h"
#include "common/record.h"
#include "common/sse.h"
#include "common/text.h"
#include "toolbox/transport.h"

#define EXCHANGES_MAX 64
#define HEADERS_MAX 65536
#define QUOTE_MAX 500
#define RETRY_MS 1000
#define RETRY_MIN_MS 50

/* The session's deadline is the one that counts. */
#define SILENCE_SECONDS (7 * 24 * 3600)

struct exchange {
	TAILQ_ENTRY(exchange) entry;
	enum evhttp_cmd_type verb;
	json_t *headers;
	char *content;
	json_t *id; /* of a request; NULL for a message that has no answer */
	bool answered;

	struct evhttp_connection *connection; /* NULL until it is sent */
	int status;
	struct evbuffer *body;
	struct sse *events; /* if the reply is a stream */
	struct error failure;

	/* Nothing may be freed within libevent's callbacks. */
	struct timer *timer;
	bool resuming;
};

static struct {
	const struct transport_handlers *handlers;
	void (*closed)(void); /* set once it is closing */
	struct timer *farewell;
	struct evhttp_uri *proxy;
	char *host, *session;
	const char *pass; /* tells journald that this is the server's toolbox */
	json_t *version;
	size_t count;
} peer;

static TAILQ_HEAD(, exchange) exchanges = TAILQ_HEAD_INITIALIZER(exchanges);

static void
hang_up(struct exchange *x)
{
	if (x->connection != NULL)
		evhttp_connection_free(x->connection);
	x->connection = NULL;
}

static void
discard(struct exchange *x)
{
	TAILQ_REMOVE(&exchanges, x, entry);
	peer.count--;
	hang_up(x);
	json_decref(x->headers);
	json_decref(x->id);
	free(x->content);
	evbuffer_free(x->body);
	sse_free(&x->events);
	error_clear(&x->failure);
	timer_free(&x->timer);
	free(x);
}

static void
discard_requests(void)
{
	for (struct exchange *x = TAILQ_FIRST(&exchanges), *next; x != NULL;
	     x = next) {
		next = TAILQ_NEXT(x, entry);
		if (x->id != NULL)
			discard(x);
	}
}

static int
take_message(const char *name, const char *data, size_t size, void *arg,
    struct error *err)
{
	struct exchange *x = arg;

	if (strcmp(name, "message") != 0)
		return 0;

	json_auto_t *message = json_parse(data, size, err);
	if (message == NULL)
		return fail(
		    err, ERR_INVALID, "its reply is not JSON: %s", err->msg);
	if (json_object_get(message, "method") == NULL &&
	    json_equal(json_object_get(message, "id"), x->id))
		x->answered = true;
	peer.handlers->message(message);
	return 0;
}

static int
on_head(struct evhttp_request *req, void *arg)
{
	struct evkeyvalq *headers = evhttp_request_get_input_headers(req);
	const char *type = evhttp_find_header(headers, "Content-Type");
	const char *session = evhttp_find_header(headers, "Mcp-Session-Id");
	struct exchange *x = arg;

	x->status = evhttp_request_get_response_code(req);
	if (x->id == NULL)
		timer_start(x->timer, 0);
	if (x->id == NULL || x->status / 100 != 2)
		return 0;
	if (session != NULL && peer.session == NULL)
		peer.session = xstrdup(session);
	if (x->events == NULL && type != NULL &&
	    strcasestr(type, "text/event-stream") == type)
		x->events = sse_open(MESSAGE_MAX, take_message, x);
	return 0;
}

static void
on_body(struct evhttp_request *req, void *arg)
{
	struct evbuffer *in = evhttp_request_get_input_buffer(req);
	struct exchange *x = arg;

	if (x->id == NULL || timer_running(x->timer))
		return;
	if (x->events != NULL && x->status / 100 == 2)
		sse_feed(x->events, buffer_bytes(in), evbuffer_get_length(in),
		    &x->failure);
	else
		evbuffer_add_buffer(x->body, in);
	if (evbuffer_get_length(x->body) > MESSAGE_MAX)
		fail(&x->failure, ERR_INVALID,
		    "it sent a message of more than 16 MiB");
	if (x->answered || x->failure.code != ERR_NONE)
		timer_start(x->timer, 0);
}

static void
on_end(struct evhttp_request *req, void *arg)
{
	struct exchange *x = arg;

	if (req != NULL && x->events != NULL && !timer_running(x->timer))
		sse_finish(x->events, &x->failure);
	timer_start(x->timer, 0);
}

static void
transmit(struct exchange *x)
{
	struct evhttp_request *req = evhttp_request_new(on_end, x);
	struct evkeyvalq *headers = evhttp_request_get_output_headers(req);
	char_auto *url = xasprintf("http://%s/%s", peer.host, peer.pass);
	const char *name;
	json_t *value;

	evhttp_request_set_header_cb(req, on_head);
	evhttp_request_set_chunked_cb(req, on_body);
	evhttp_add_header(headers, "Host", peer.host);
	evhttp_add_header(headers, "Connection", "close");
	evhttp_add_header(headers, "User-Agent", "muster/" MUSTER_VERSION);
	evhttp_add_header(
	    headers, "Accept", "application/json, text/event-stream");
	if (peer.session != NULL)
		evhttp_add_header(headers, "Mcp-Session-Id", peer.session);
	json_object_foreach (x->headers, name, value)
		evhttp_add_header(headers, name, json_string_value(value));
	if (x->verb == EVHTTP_REQ_POST) {
		evhttp_add_header(headers, "Content-Type", "application/json");
		buffer_add_string(
		    evhttp_request_get_output_buffer(req), x->content);
	}

	x->status = 0;
	x->connection = evhttp_connection_base_new(loop, NULL,
	    evhttp_uri_get_host(peer.proxy),
	    (uint16_t)evhttp_uri_get_port(peer.proxy));
	evhttp_connection_set_timeout(x->connection, SILENCE_SECONDS);
	evhttp_connection_set_max_headers_size(x->connection, HEADERS_MAX);
	evhttp_connection_set_max_body_size(x->connection, 4 * MESSAGE_MAX);
	if (evhttp_make_request(x->connection, req, x->verb, url) < 0)
		timer_start(x->timer, 0);
}

/* A notification holds back what follows it, so that the order is kept. */
static void
advance(void)
{
	struct exchange *x;

	TAILQ_FOREACH (x, &exchanges, entry) {
		if (x->connection == NULL && !x->resuming)
			transmit(x);
		if (x->id == NULL)
			break;
	}
	if (peer.closed != NULL && TAILQ_EMPTY(&exchanges))
		timer_start(peer.farewell, 0);
}

static void
report_refusal(struct exchange *x)
{
	struct part body = part_of_buffer(x->body);
	error_auto err = { 0 };
	json_auto_t *reply = json_parse(body.data, body.size, &err);
	json_t *refusal = json_object_get(reply, "error");
	char_auto *text = text_clean(body.data, body.size);
	char_auto *quote = text_preview(
	    json_get_string(refusal, "message") ?: text, QUOTE_MAX);

	if (x->status == HTTP_NOTFOUND && peer.session != NULL &&
	    x->verb == EVHTTP_REQ_POST)
		fail(&err, ERR_UPSTREAM,
		    "it had ended the session, and did not take the request");
	else
		fail(&err,
		    x->verb == EVHTTP_REQ_POST && x->status < 500 ?
			ERR_UPSTREAM :
			ERR_UNAVAILABLE,
		    "it answered with HTTP status %d%s%s", x->status,
		    *quote != '\0' ? ": " : "", quote);
	peer.handlers->failed(&err, refusal);
}

/* Within a session, a server may end a stream and have the client come back. */
static bool
resume_later(struct exchange *x)
{
	if (x->events == NULL || x->status / 100 != 2 || x->answered ||
	    x->failure.code != ERR_NONE || *sse_last_id(x->events) == '\0' ||
	    json_object_get(x->headers, "Mcp-Method") != NULL)
		return false;

	const char *id = sse_last_id(x->events);
	long wait = sse_retry_ms(x->events) ?: RETRY_MS;
	json_object_set_new(
	    x->headers, "Last-Event-ID", json_clean_string(id, strlen(id)));
	sse_restart(x->events);
	hang_up(x);
	x->verb = EVHTTP_REQ_GET;
	x->resuming = true;
	timer_start(x->timer, wait > RETRY_MIN_MS ? wait : RETRY_MIN_MS);
	return true;
}

static void
conclude(struct exchange *x)
{
	struct part body = part_of_buffer(x->body);

	if (x->status != 0 && x->status / 100 != 2) {
		report_refusal(x);
		return;
	}
	if (body.size > 0 && x->failure.code == ERR_NONE)
		take_message("message", body.data, body.size, x, &x->failure);
	if (x->answered)
		return;
	if (x->failure.code == ERR_NONE)
		fail(&x->failure, ERR_UNAVAILABLE,
		    "the connection ended without an answer");
	peer.handlers->failed(&x->failure, NULL);
}

static void
on_timer(void *arg)
{
	struct exchange *x = arg;

	if (x->resuming) {
		x->resuming = false;
	} else if (x->id == NULL || !resume_later(x)) {
		if (x->id != NULL)
			conclude(x);
		discard(x);
	}
	advance();
}

static struct exchange *
enqueue(enum evhttp_cmd_type verb, json_t *headers)
{
	struct exchange *x = xmalloc(sizeof(*x));

	*x = (struct exchange){
		.verb = verb,
		.headers = json_copy(headers),
		.body = evbuffer_new(),
		.timer = timer_new(on_timer, x),
	};
	TAILQ_INSERT_TAIL(&exchanges, x, entry);
	peer.count++;
	return x;
}

static void
http_send(const json_t *message, json_t *headers)
{
	json_t *id = json_object_get(message, "method") != NULL ?
	    json_object_get(message, "id") :
	    NULL;

	if (id != NULL)
		discard_requests();
	else if (peer.count >= EXCHANGES_MAX)
		return;

	struct exchange *x = enqueue(EVHTTP_REQ_POST, headers);
	x->content = json_text(message);
	x->id = json_incref(id);
	json_decref(peer.version);
	peer.version = json_incref(
	    json_object_get(headers, "MCP-Protocol-Version"));
	advance();
}

static void
release(void *arg)
{
	void (*closed)(void) = peer.closed;

	for (struct exchange *x = TAILQ_FIRST(&exchanges), *next; x != NULL;
	     x = next) {
		next = TAILQ_NEXT(x, entry);
		discard(x);
	}
	timer_free(&peer.farewell);
	evhttp_uri_free(peer.proxy);
	free(peer.host);
	free(peer.session);
	json_decref(peer.version);
	memset(&peer, 0, sizeof(peer));
	closed();
}

static void
http_close(void (*closed)(void))
{
	json_auto_t *headers = json_pack(
	    "{s:O*}", "MCP-Protocol-Version", peer.version);

	peer.closed = closed;
	timer_start(peer.farewell, FAREWELL_MS);
	discard_requests();
	if (peer.session != NULL)
		enqueue(EVHTTP_REQ_DELETE, headers);
	advance();
}

static int
http_open(const json_t *server, const struct transport_handlers *handlers,
    struct error *err)
{
	const char *proxy = getenv("http_proxy");

	if (proxy == NULL || (peer.proxy = evhttp_uri_parse(proxy)) == NULL)
		return fail(err, ERR_SYSTEM, "its toolbox has no proxy");
	peer.handlers = handlers;
	peer.pass = json_get_string(server, "pass");
	peer.farewell = timer_new(release, NULL);
	peer.host = xasprintf(
	    "mcp-%s.muster.internal", json_get_string(server, "name"));
	return 0;
}

const struct transport http_transport = { http_open, http_send, http_close };
