#include <stdlib.h>

#include "cli/request.h"
#include "cli/server.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/loop.h"

#define HEADERS_MAX 65536

#define PATIENT_SECONDS 7200

static int silence_seconds = REQUEST_SILENCE_SECONDS;

struct request {
	struct evhttp_connection *connection;
	struct evbuffer *body;
	struct error broken;
	enum server_port port;
	int status;
	bool news, over;
};

/* Codes come first; Dash's admin routes send only a status. */
static const struct {
	const char *code;
	int status;
	enum errcode meaning;
} refusals[] = {
	{ "conversation_busy", 0, ERR_BUSY },
	{ "revision_conflict", 0, ERR_STALE },
	{ "gateway_offline", 503, ERR_UNAVAILABLE },
	{ "not_found", 404, ERR_NOT_FOUND },
	{ "validation_failed", 400, ERR_INVALID },
};

static int
on_head(struct evhttp_request *req, void *arg)
{
	struct request *r = arg;

	r->status = evhttp_request_get_response_code(req);
	r->news = true;
	return 0;
}

static void
on_piece(struct evhttp_request *req, void *arg)
{
	struct request *r = arg;

	if (evbuffer_get_length(r->body) > REQUEST_UNREAD_MAX) {
		fail(&r->broken, ERR_INVALID,
		    "the server's reply is larger than %zu bytes",
		    REQUEST_UNREAD_MAX);
		r->over = true;
		return;
	}
	evbuffer_add_buffer(r->body, evhttp_request_get_input_buffer(req));
	r->news = true;
}

static void
on_error(enum evhttp_request_error what, void *arg)
{
	struct request *r = arg;

	if (what == EVREQ_HTTP_TIMEOUT)
		fail(&r->broken, ERR_UNAVAILABLE,
		    "the server was silent for %d seconds; see its log",
		    silence_seconds);
	else if (r->status != 0)
		fail(&r->broken, ERR_UNAVAILABLE,
		    "the server's reply was cut short; try again");
}

static void
on_end(struct evhttp_request *req, void *arg)
{
	struct request *r = arg;

	if (r->status == 0 && r->broken.code == ERR_NONE)
		server_absent(&r->broken);
	r->over = true;
}

static struct evhttp_request *
compose(struct request *r, const struct endpoint *to, const json_t *body,
    const char *if_match)
{
	struct evhttp_request *req = evhttp_request_new(on_end, r);
	struct evkeyvalq *headers = evhttp_request_get_output_headers(req);
	char_auto *host = xasprintf(SERVER_HOST ":%d", to->port);
	char_auto *bearer = xasprintf("Bearer %s", to->token);

	evhttp_request_set_header_cb(req, on_head);
	evhttp_request_set_chunked_cb(req, on_piece);
	evhttp_request_set_error_cb(req, on_error);
	evhttp_add_header(headers, "Host", host);
	evhttp_add_header(headers, "Authorization", bearer);
	if (if_match != NULL)
		evhttp_add_header(headers, "If-Match", if_match);
	if (json_is_string(body)) {
		evhttp_add_header(
		    headers, "Content-Type", "application/octet-stream");
		evbuffer_add(evhttp_request_get_output_buffer(req),
		    json_string_value(body), json_string_length(body));
	} else if (body != NULL) {
		evhttp_add_header(headers, "Content-Type", "application/json");
		json_write(evhttp_request_get_output_buffer(req), body);
	}

	/* evhttp adds this only to a POST or a PUT. */
	char_auto *length = xasprintf(
	    "%zu", evbuffer_get_length(evhttp_request_get_output_buffer(req)));
	if (body != NULL)
		evhttp_add_header(headers, "Content-Length", length);
	return req;
}

static struct request *
start(enum server_port port, enum evhttp_cmd_type method, const char *path,
    const json_t *body, const char *if_match, struct error *err)
{
	endpoint_auto to = { 0 };

	if (server_locate(port, &to, err) < 0)
		return NULL;
	struct request *r = xcalloc(1, sizeof(*r));
	r->port = port;
	r->body = evbuffer_new();
	r->connection = evhttp_connection_base_new(
	    loop, NULL, SERVER_HOST, (uint16_t)to.port);
	evhttp_connection_set_timeout(r->connection, silence_seconds);
	evhttp_connection_set_max_headers_size(r->connection, HEADERS_MAX);
	if (evhttp_make_request(r->connection, compose(r, &to, body, if_match),
		method, path) < 0) {
		fail(err, ERR_SYSTEM, "cannot open a connection: %m");
		request_free(&r);
	}
	return r;
}

struct request *
request_start(enum evhttp_cmd_type method, const char *path, const json_t *body,
    const char *if_match, struct error *err)
{
	return start(SERVER_ADMIN, method, path, body, if_match, err);
}

struct request *
request_chat_port(const char *path, struct error *err)
{
	return start(SERVER_CHAT, EVHTTP_REQ_GET, path, NULL, NULL, err);
}

static enum errcode
refusal_meaning(const json_t *reply, int status)
{
	for (size_t i = 0; i < nitems(refusals); i++)
		if (json_get_equals(reply, "code", refusals[i].code) ||
		    status == refusals[i].status)
			return refusals[i].meaning;
	return ERR_UPSTREAM;
}

static int
refused(struct request *r, struct error *err)
{
	if (r->status == 401 || r->status == 429)
		return server_refused_token(r->port, err);

	json_auto_t *reply = json_parse(
	    buffer_bytes(r->body), evbuffer_get_length(r->body), err);
	const char *reason = json_get_string(reply, "error");
	enum errcode code = refusal_meaning(reply, r->status);

	if (reason == NULL)
		return fail(err, code,
		    "the server answered with status %d; see its log",
		    r->status);
	return fail(err, code, "%s", reason);
}

static bool
agreed(const struct request *r)
{
	return r->status >= 200 && r->status < 300;
}

bool
request_has_news(const struct request *r)
{
	return r->over || (r->news && agreed(r));
}

int
request_wait(struct request *r, struct error *err)
{
	while (!request_has_news(r))
		event_base_loop(loop, EVLOOP_ONCE);
	if (r->news && agreed(r)) {
		r->news = false;
		return 1;
	}
	if (r->broken.code != ERR_NONE)
		return fail(err, r->broken.code, "%s", r->broken.msg);
	return agreed(r) ? 0 : refused(r, err);
}

struct evbuffer *
request_body(struct request *r)
{
	return r->body;
}

void
request_free(struct request **rp)
{
	struct request *r = *rp;

	if (r == NULL)
		return;
	*rp = NULL;
	evhttp_connection_free(r->connection);
	evbuffer_free(r->body);
	error_clear(&r->broken);
	free(r);
}

void
request_be_patient(void)
{
	silence_seconds = PATIENT_SECONDS;
}
