#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/json.h"
#include "common/loop.h"
#include "toolbox/mcp/headers.h"
#include "toolbox/mcp/session.h"
#include "toolbox/transport.h"

#define STATELESS_VERSION "2026-07-28"
#define META "io.modelcontextprotocol/"
#define METHOD_NOT_FOUND (-32601)
#define UNSUPPORTED_VERSION (-32022)

/* After this much silence, a server is taken to be waiting for initialize. */
#define PROBE_MS 3000

static const char *const handshake_versions[] = { "2025-11-25", "2025-06-18",
	"2025-03-26", "2024-11-05" };

/* How a request ended: with a result, or with an error and perhaps a refusal.
 */
struct outcome {
	json_t *result, *refusal;
	struct error error;
	bool broken; /* the transport is of no more use */
	bool silent;
};

static const json_t *server;
static const struct transport *transport;
static enum {
	CLOSED,
	OPENING,
	OPEN,
	CLOSING
} state;
static const char *version; /* NULL during the handshake */
static bool stateless, tools_changed, probe_unanswered;

/* The caller's. */
static session_fn *done;
static int64_t deadline;

static json_int_t last_id;
static void (*on_outcome)(struct outcome *); /* NULL if no request is out */
static struct outcome outcome;
static struct timer *timer;

static struct error parting; /* for done, once the transport has closed */
static void (*after_close)(void);

static void
outcome_clear(struct outcome *o)
{
	json_decref(o->result);
	json_decref(o->refusal);
	error_clear(&o->error);
	*o = (struct outcome){ 0 };
}

static bool
is_settled(void)
{
	return outcome.result != NULL || outcome.error.code != ERR_NONE;
}

static void
finish(json_t *result, const struct error *err)
{
	session_fn *waiting = done;

	done = NULL;
	if (waiting != NULL)
		waiting(result, err);
}

static void
report_parting(void)
{
	error_auto err = parting;

	parting = (struct error){ 0 };
	finish(NULL, &err);
}

static void
closed(void)
{
	state = CLOSED;
	after_close();
}

static void
close_then(void (*next)(void))
{
	after_close = next;
	on_outcome = NULL;
	outcome_clear(&outcome);
	timer_stop(timer);
	if (state == CLOSED) {
		timer_start(timer, 0);
	} else if (state != CLOSING) {
		state = CLOSING;
		transport->close(closed);
	}
}

static void
give_up(const struct error *err)
{
	fail(&parting, err->code, "%s", err->msg);
	close_then(report_parting);
}

static void
send_take(json_t *message, const json_t *schema)
{
	json_auto_t *whole = json_pack("{s:s}", "jsonrpc", "2.0");
	json_auto_t *headers = stateless ? headers_mirror(message, schema) :
					   json_object();

	if (version != NULL)
		json_object_set_new(
		    headers, "MCP-Protocol-Version", json_string(version));
	json_object_update_new(whole, message);
	transport->send(whole, headers);
}

static json_t *
client_info(void)
{
	return json_pack(
	    "{s:s,s:s}", "name", "muster", "version", MUSTER_VERSION);
}

static void
ask_take(const char *method, json_t *params, const json_t *schema,
    int64_t until, void (*then)(struct outcome *))
{
	int64_t wait = until - monotonic_ms();

	if (stateless)
		json_object_set_new(params, "_meta",
		    json_pack("{s:s,s:o,s:{}}", META "protocolVersion", version,
			META "clientInfo", client_info(),
			META "clientCapabilities"));
	on_outcome = then;
	if (!is_settled())
		timer_start(timer, wait > 0 ? wait : 0);
	send_take(json_pack("{s:I,s:s,s:o}", "id", ++last_id, "method", method,
		      "params", params),
	    schema);
}

static void
answer_server(json_t *request, json_t *id)
{
	send_take(json_get_equals(request, "method", "ping") ?
		json_pack("{s:O,s:{}}", "id", id, "result") :
		json_pack("{s:O,s:{s:i,s:s}}", "id", id, "error", "code",
		    METHOD_NOT_FOUND, "message", "Method not found"),
	    NULL);
}

static void
take_answer(json_t *message)
{
	json_t *result = json_object_get(message, "result");
	json_t *refusal = json_object_get(message, "error");

	if (json_is_object(result)) {
		outcome.result = json_incref(result);
	} else if (json_is_object(refusal)) {
		outcome.refusal = json_incref(refusal);
		fail(&outcome.error, ERR_UPSTREAM, "%.2000s (error %lld)",
		    json_get_string(refusal, "message") ?: "no reason given",
		    json_get_integer(refusal, "code"));
	} else {
		fail(&outcome.error, ERR_INVALID,
		    "its answer has neither a result nor an error");
	}
	timer_start(timer, 0);
}

static void
on_message(json_t *message)
{
	json_t *id = json_object_get(message, "id");
	const char *method = json_get_string(message, "method");

	/* 2025-03-26 allows batches. */
	for (size_t i = 0; i < json_array_size(message); i++)
		on_message(json_array_get(message, i));
	if (method != NULL && (json_is_string(id) || json_is_number(id)))
		answer_server(message, id);
	else if (method != NULL)
		tools_changed |= strcmp(method,
				     "notifications/tools/list_changed") == 0;
	else if (on_outcome != NULL && !is_settled() &&
	    json_integer_value(id) == last_id)
		take_answer(message);
}

static void
on_failure(const struct error *err, json_t *refusal)
{
	outcome.broken = true;
	if (!is_settled()) {
		fail(&outcome.error, err->code, "%s", err->msg);
		outcome.refusal = json_incref(refusal);
	}
	timer_start(timer, 0);
}

/* Outcomes come through here, and so never within a transport's own work. */
static void
on_timer(void *arg)
{
	__attribute__((cleanup(outcome_clear))) struct outcome o = outcome;
	void (*then)(struct outcome *) = on_outcome;

	if (!is_settled()) {
		o.silent = true;
		fail(&o.error, ERR_UNAVAILABLE, "it did not answer in time");
	}
	outcome = (struct outcome){ 0 };
	on_outcome = NULL;
	if (state == CLOSED)
		after_close();
	else if (then != NULL)
		then(&o);
	else
		give_up(&o.error);
}

static void
opened(json_t *result)
{
	state = OPEN;
	finish(result, NULL);
}

static void probe(void);

static void
initialized(struct outcome *o)
{
	/* It may only have been slow to start, and know no handshake. */
	if (o->refusal != NULL && probe_unanswered) {
		probe();
		return;
	}
	for (size_t i = 0; i < nitems(handshake_versions); i++)
		if (json_get_equals(
			o->result, "protocolVersion", handshake_versions[i]))
			version = handshake_versions[i];
	if (version == NULL) {
		if (o->result != NULL)
			fail(&o->error, ERR_UPSTREAM,
			    "it speaks MCP version \"%.40s\", and Muster does "
			    "not",
			    json_get_string(o->result, "protocolVersion") ?:
									    "");
		give_up(&o->error);
		return;
	}
	send_take(
	    json_pack("{s:s}", "method", "notifications/initialized"), NULL);
	opened(o->result);
}

static void
initialize(const char *wanted)
{
	stateless = false;
	version = NULL;
	ask_take("initialize",
	    json_pack("{s:s,s:{},s:o}", "protocolVersion", wanted,
		"capabilities", "clientInfo", client_info()),
	    NULL, deadline, initialized);
}

static bool
start(void)
{
	static const struct transport_handlers handlers = { on_message,
		on_failure, NULL };

	if (transport->open(server, &handlers, &parting) < 0) {
		close_then(report_parting);
		return false;
	}
	state = OPENING;
	probe_unanswered = false;
	return true;
}

static void
start_with_handshake(void)
{
	if (start())
		initialize(handshake_versions[0]);
}

static void
choose_version(struct outcome *o, const json_t *offered)
{
	if (o->result != NULL && json_lists(offered, STATELESS_VERSION)) {
		opened(o->result);
		return;
	}
	for (size_t i = 0; i < nitems(handshake_versions); i++)
		if (json_lists(offered, handshake_versions[i])) {
			initialize(handshake_versions[i]);
			return;
		}

	char_auto *list = json_text(offered);
	fail(&o->error, ERR_UPSTREAM,
	    "it speaks the MCP versions %.200s, and Muster does not", list);
	give_up(&o->error);
}

static void
probed(struct outcome *o)
{
	const json_t *offered = json_get_integer(o->refusal, "code") ==
		UNSUPPORTED_VERSION ?
	    json_object_get(json_object_get(o->refusal, "data"), "supported") :
	    json_object_get(o->result, "supportedVersions");

	probe_unanswered = o->silent && !probe_unanswered;
	if (json_is_array(offered))
		choose_version(o, offered);
	else if (o->broken) /* some older servers exit at an unknown method */
		close_then(start_with_handshake);
	else
		initialize(handshake_versions[0]);
}

static void
probe(void)
{
	int64_t soon = monotonic_ms() + PROBE_MS;

	stateless = true;
	version = STATELESS_VERSION;
	ask_take("server/discover", json_object(), NULL,
	    probe_unanswered || deadline < soon ? deadline : soon, probed);
}

static void
start_with_probe(void)
{
	if (start())
		probe();
}

void
session_open(const json_t *definition, int64_t until, session_fn *then)
{
	if (timer == NULL)
		timer = timer_new(on_timer, NULL);
	server = definition;
	transport = json_object_get(server, "command") != NULL ?
	    &stdio_transport :
	    &http_transport;
	deadline = until;
	done = then;
	close_then(start_with_probe);
}

bool
session_is_open(void)
{
	return state == OPEN && !outcome.broken;
}

bool
session_mirrors(void)
{
	return stateless && transport == &http_transport;
}

/* Where requests are mirrored, closing the stream is the way to cancel. */
static void
cancel_request(void)
{
	if (!session_mirrors())
		send_take(json_pack("{s:s,s:{s:I}}", "method",
			      "notifications/cancelled", "params", "requestId",
			      last_id),
		    NULL);
}

static void
stay_closed(void)
{
}

static void
answered(struct outcome *o)
{
	if (o->silent)
		cancel_request();
	if (o->result == NULL && (o->broken || o->silent)) {
		give_up(&o->error);
		return;
	}
	/* It answered and then went, which leaves some clearing up. */
	if (o->broken)
		close_then(stay_closed);
	finish(o->result, o->result == NULL ? &o->error : NULL);
}

void
session_request_take(const char *method, json_t *params, const json_t *schema,
    int64_t until, session_fn *then)
{
	done = then;
	if (strcmp(method, "tools/list") == 0)
		tools_changed = false;
	if (state == OPEN) {
		ask_take(method, params, schema, until, answered);
		return;
	}
	json_decref(params);
	fail(&parting, ERR_UPSTREAM, "it ended before it took the request");
	close_then(report_parting);
}

bool
session_tools_changed(void)
{
	return tools_changed;
}

void
session_close(session_fn *then)
{
	if (timer == NULL)
		timer = timer_new(on_timer, NULL);
	if (state == OPEN && on_outcome != NULL)
		cancel_request();
	done = then;
	close_then(report_parting);
}
