#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "api/exchange.h"
#include "api/lobby.h"
#include "api/problem.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/handshake.h"
#include "common/loop.h"

#define DEADLINE_MS 30000
#define CHUNK_BYTES 65536
#define STALL_SECONDS 30
#define SILENT_SECONDS 86400 /* a reader of a stream sends nothing */

static LIST_HEAD(, exchange) exchanges;

static void
exchange_free(struct exchange *x)
{
	if (x->cleanup != NULL)
		x->cleanup(x);
	call_free(&x->call);
	egress_call_free(&x->egress);
	timer_free(&x->deadline);
	for (size_t i = 0; i < EXCHANGE_ARGS; i++)
		free(x->args[i]);
	json_decref(x->device);
	json_decref(x->body);
	json_decref(x->state);
	evbuffer_free(x->out);
	LIST_REMOVE(x, entry);
	free(x);
}

bool
exchanges_remain(void)
{
	return !LIST_EMPTY(&exchanges);
}

void
exchanges_revoke(enum bearer revoked)
{
	for (struct exchange *x = LIST_FIRST(&exchanges), *next; x != NULL;
	     x = next) {
		next = LIST_NEXT(x, entry);
		if (x->bearer == revoked)
			exchange_abort(x);
	}
}

void
exchanges_keep_devices(const json_t *keys)
{
	for (struct exchange *x = LIST_FIRST(&exchanges), *next; x != NULL;
	     x = next) {
		next = LIST_NEXT(x, entry);
		if (pass_is_revoked(x->device, keys))
			exchange_abort(x);
	}
}

static void
client_left(struct evhttp_connection *connection, void *arg)
{
	struct exchange *x = arg;

	/* Parted from its connection, the request is ours to free. */
	if (evhttp_request_get_connection(x->req) == NULL)
		evhttp_send_reply_end(x->req);
	if (x->visitor != NULL)
		visitor_left(connection, x->visitor);
	exchange_free(x);
}

static void
overdue(struct exchange *x)
{
	error_auto err = { 0 };

	fail(&err, ERR_UNAVAILABLE,
	    "no answer within %d seconds; the change may still be made",
	    DEADLINE_MS / 1000);
	exchange_fail(x, 0, &err);
}

static void
on_deadline(void *arg)
{
	struct exchange *x = arg;

	x->due(x);
}

void
exchange_after(struct exchange *x, int64_t ms, exchange_fn *due)
{
	x->due = due;
	timer_start(x->deadline, ms);
}

struct exchange *
exchange_new(struct evhttp_request *req)
{
	struct exchange *x = xmalloc(sizeof(*x));

	*x = (struct exchange){ .req = req,
		.out = evbuffer_new(),
		.deadline = timer_new(on_deadline, x) };
	evhttp_connection_set_closecb(
	    evhttp_request_get_connection(req), client_left, x);
	LIST_INSERT_HEAD(&exchanges, x, entry);
	return x;
}

const char *
exchange_header(const struct exchange *x, const char *name)
{
	return evhttp_find_header(
	    evhttp_request_get_input_headers(x->req), name);
}

void
exchange_set_header(struct exchange *x, const char *name, const char *value)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(x->req);

	evhttp_remove_header(headers, name);
	evhttp_add_header(headers, name, value);
}

static int
add_parameter(json_t *query, const struct evkeyval *p,
    const char *const *allowed, struct error *err)
{
	const char *const *name = allowed;

	while (name != NULL && *name != NULL && strcmp(*name, p->key) != 0)
		name++;
	if (allowed != NULL && *name == NULL)
		return fail(
		    err, ERR_INVALID, "unknown query parameter %.64s", p->key);
	if (allowed != NULL &&
	    (*p->value == '\0' || json_object_get(query, p->key) != NULL))
		return fail(
		    err, ERR_INVALID, "give %s once, with a value", p->key);
	json_object_set_new(
	    query, p->key, json_clean_string(p->value, strlen(p->value)));
	return 0;
}

json_t *
exchange_query(
    const struct exchange *x, const char *const *allowed, struct error *err)
{
	const char *text = evhttp_uri_get_query(
	    evhttp_request_get_evhttp_uri(x->req));
	json_auto_t *query = json_object();
	struct evkeyvalq parameters;
	struct evkeyval *p;
	int result = 0;

	if (evhttp_parse_query_str(text != NULL ? text : "", &parameters) < 0)
		result = fail(err, ERR_INVALID,
		    "each query parameter must be NAME=VALUE");
	TAILQ_FOREACH (p, &parameters, next)
		if (result == 0)
			result = add_parameter(query, p, allowed, err);
	evhttp_clear_headers(&parameters);
	return result == 0 ? json_incref(query) : NULL;
}

static void
fail_with_details(
    struct exchange *x, int status, const struct error *err, json_t *details)
{
	if (x->streaming) {
		exchange_abort(x);
		return;
	}

	json_t *problem = x->problem != NULL ? x->problem(&status, err) :
					       problem_json(err);
	if (x->plain_errors) {
		json_object_del(problem, "code");
		json_object_del(problem, "retryable");
	} else if (details != NULL && x->problem == NULL)
		json_object_set(problem, "details", details);
	exchange_reply_take(
	    x, status ? status : problem_status(err->code), problem);
}

void
exchange_fail(struct exchange *x, int status, const struct error *err)
{
	fail_with_details(x, status, err, NULL);
}

static void
journal_answered(const struct record *reply, const struct error *err, void *arg)
{
	struct exchange *x = arg;

	call_free(&x->call);
	timer_stop(x->deadline);
	if (err != NULL)
		fail_with_details(
		    x, 0, err, json_object_get(reply->head, "details"));
	else
		x->answered(x, reply);
}

void
exchange_ask_take(
    struct exchange *x, const char *method, json_t *params, answer_fn *answered)
{
	exchange_ask_with_take(x, method, params, NULL, answered);
}

void
exchange_ask_with_take(struct exchange *x, const char *method, json_t *params,
    const struct part *part, answer_fn *answered)
{
	exchange_ask_parts_take(
	    x, method, params, part, part != NULL, answered);
}

void
exchange_ask_parts_take(struct exchange *x, const char *method, json_t *params,
    const struct part *parts, size_t nparts, answer_fn *answered)
{
	x->answered = answered;
	x->call = journal_call_take(
	    method, params, parts, nparts, journal_answered, x);
	exchange_after(x, DEADLINE_MS, overdue);
}

static void
egress_answered(const struct record *reply, const struct error *err, void *arg)
{
	struct exchange *x = arg;

	egress_call_free(&x->egress);
	timer_stop(x->deadline);
	if (err == NULL)
		x->answered(x, reply);
	else if (err->code == ERR_GONE)
		exchange_fail(
		    x, 0, &(struct error){ ERR_UNAVAILABLE, err->msg });
	else
		exchange_fail(x, 0, err);
}

void
exchange_ask_egress_take(
    struct exchange *x, const char *method, json_t *params, answer_fn *answered)
{
	exchange_ask_egress_with_take(x, method, params, NULL, answered);
}

void
exchange_ask_egress_with_take(struct exchange *x, const char *method,
    json_t *params, const struct part *part, answer_fn *answered)
{
	x->answered = answered;
	x->egress = egress_call_take(method, params, part, egress_answered, x);
	exchange_after(x, DEADLINE_MS, overdue);
}

void
exchange_reply_take(struct exchange *x, int status, json_t *body)
{
	buffer_clear(x->out);
	json_write(x->out, body);
	json_decref(body);
	exchange_set_header(x, "Content-Type", "application/json");
	exchange_end(x, status);
}

void
exchange_reply_created(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 201, json_incref(reply->head));
}

void
exchange_reply_ok(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 200, json_pack("{s:b}", "ok", true));
}

void
exchange_reply_head(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 200, json_incref(reply->head));
}

static void
set_timeouts(struct exchange *x, long read_seconds)
{
	bufferevent_set_timeouts(evhttp_connection_get_bufferevent(
				     evhttp_request_get_connection(x->req)),
	    &(struct timeval){ .tv_sec = read_seconds },
	    &(struct timeval){ .tv_sec = STALL_SECONDS });
}

/* evhttp stops reading once it has a request, and so would miss a hang-up. */
void
exchange_hold(struct exchange *x)
{
	struct bufferevent *socket = evhttp_connection_get_bufferevent(
	    evhttp_request_get_connection(x->req));
	bufferevent_data_cb written;
	bufferevent_event_cb closed;
	void *arg;

	bufferevent_getcb(socket, NULL, &written, &closed, &arg);
	bufferevent_setcb(socket, NULL, written, closed, arg);
	bufferevent_setwatermark(socket, EV_READ, 0, CHUNK_BYTES);
	bufferevent_enable(socket, EV_READ);
	set_timeouts(x, SILENT_SECONDS);
	x->held = true;
}

static void
chunk_taken(struct evhttp_connection *connection, void *arg)
{
	struct exchange *x = arg;
	exchange_fn *resume = x->resume;

	x->resume = NULL;
	if (resume != NULL)
		resume(x);
}

void
exchange_begin(struct exchange *x, int status)
{
	evhttp_send_reply_start(x->req, status, NULL);
	set_timeouts(x, SILENT_SECONDS);
	x->streaming = true;
}

void
exchange_flush(struct exchange *x, exchange_fn *sent)
{
	if (!x->streaming)
		exchange_begin(x, 200);
	x->resume = sent;
	evhttp_send_reply_chunk_with_cb(x->req, x->out, chunk_taken, x);
}

void
exchange_continue(struct exchange *x, exchange_fn *next)
{
	if (evbuffer_get_length(x->out) < CHUNK_BYTES)
		next(x);
	else
		exchange_flush(x, next);
}

static struct evhttp_connection *
release_connection(struct exchange *x)
{
	struct evhttp_connection *c = evhttp_request_get_connection(x->req);

	evhttp_connection_set_closecb(
	    c, x->visitor != NULL ? visitor_left : NULL, x->visitor);
	if (x->held) {
		bufferevent_setwatermark(
		    evhttp_connection_get_bufferevent(c), EV_READ, 0, 0);
		set_timeouts(x, STALL_SECONDS);
	}
	return c;
}

void
exchange_end(struct exchange *x, int status)
{
	if (x->replying != NULL)
		x->replying(x, status);
	release_connection(x);
	if (x->visitor != NULL)
		visitor_answered(x->visitor);
	if (evhttp_request_get_command(x->req) == EVHTTP_REQ_HEAD)
		buffer_clear(x->out);
	if (x->streaming) {
		set_timeouts(x, STALL_SECONDS);
		evhttp_send_reply_chunk(x->req, x->out);
		evhttp_send_reply_end(x->req);
	} else
		evhttp_send_reply(x->req, status, NULL, x->out);
	exchange_free(x);
}

static struct evhttp_connection *
detach(struct exchange *x)
{
	struct evhttp_connection *c = release_connection(x);

	if (x->visitor != NULL)
		visitor_upgraded(x->visitor);
	exchange_free(x);
	return c;
}

void
exchange_abort(struct exchange *x)
{
	evhttp_connection_free(detach(x));
}

bool
exchange_is_handshake(const struct exchange *x)
{
	const char *upgrade = exchange_header(x, "Upgrade");
	const char *version = exchange_header(x, "Sec-WebSocket-Version");

	return evhttp_request_get_command(x->req) == EVHTTP_REQ_GET &&
	    upgrade != NULL && strcasecmp(upgrade, "websocket") == 0 &&
	    version != NULL && strcmp(version, "13") == 0 &&
	    exchange_header(x, "Sec-WebSocket-Key") != NULL;
}

struct evhttp_connection *
exchange_upgrade(struct exchange *x, const char *protocol)
{
	char_auto *key = xstrdup(exchange_header(x, "Sec-WebSocket-Key"));
	struct evhttp_connection *c = detach(x);

	handshake_agree(
	    bufferevent_get_output(evhttp_connection_get_bufferevent(c)), key,
	    protocol);
	return c;
}

const char *
exchange_method(const struct exchange *x)
{
	static const char *const names[] = { "GET", "POST", "HEAD", "PUT",
		"DELETE", "OPTIONS", "TRACE", "CONNECT", "PATCH" };

	/* evhttp gives each method one bit, in that order. */
	return names[ffs((int)evhttp_request_get_command(x->req)) - 1];
}
