#include <event2/http.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/json.h"
#include "common/loop.h"
#include "common/record.h"
#include "toolbox/engine/lead.h"
#include "toolbox/redact.h"

#define NAME "muster_lead"
#define PROTOCOL "2025-06-18"
#define BODY_MAX (1024 * 1024)
#define HEADERS_MAX 65536
#define INPUT_MAX (RECORD_MAX * 3 / 4)
#define CALLS_MAX 16
#define CALL_MS 25000

struct waiting {
	LIST_ENTRY(waiting) entry;
	struct evhttp_request *req;
	json_t *rpc_id;
	struct uuid id;
	struct timer *deadline;
};

static LIST_HEAD(, waiting) calls = LIST_HEAD_INITIALIZER(calls);
static int ncalls, port;
static char *authorization;
static json_t *catalog;
static lead_call_fn *on_call;

static void
reply_take(
    struct evhttp_request *req, json_t *id, const char *member, json_t *value)
{
	json_auto_t *message = json_pack(
	    "{s:s,s:O?,s:o}", "jsonrpc", "2.0", "id", id, member, value);

	evhttp_add_header(evhttp_request_get_output_headers(req),
	    "Content-Type", "application/json");
	json_write(evhttp_request_get_output_buffer(req), message);
	evhttp_send_reply(req, HTTP_OK, NULL, NULL);
}

static void
refuse(struct evhttp_request *req, json_t *id, int code, const char *why)
{
	reply_take(req, id, "error",
	    json_pack("{s:i,s:s}", "code", code, "message", why));
}

static void
finish(struct waiting *w, const char *text, bool failed)
{
	reply_take(w->req, w->rpc_id, "result",
	    json_pack("{s:[{s:s,s:s}],s:b}", "content", "type", "text", "text",
		text, "isError", failed));
	LIST_REMOVE(w, entry);
	ncalls--;
	timer_free(&w->deadline);
	json_decref(w->rpc_id);
	free(w);
}

static void
on_deadline(void *arg)
{
	finish(arg,
	    "No result came in time. Look at muster_board before you repeat "
	    "this call.",
	    true);
}

void
lead_return(const json_t *result)
{
	struct waiting *w;

	LIST_FOREACH (w, &calls, entry)
		if (json_get_equals(result, "id", w->id.text)) {
			finish(w, json_get_string(result, "content") ?: "",
			    json_get_bool(result, "isError"));
			return;
		}
}

static void
call(struct evhttp_request *req, json_t *id, json_t *params)
{
	json_t *given = json_object_get(params, "arguments");
	struct waiting *w = xmalloc(sizeof(*w));

	*w = (struct waiting){ .req = req,
		.rpc_id = json_incref(id),
		.id = uuid_new(),
		.deadline = timer_new(on_deadline, w) };
	LIST_INSERT_HEAD(&calls, w, entry);
	timer_start(w->deadline, CALL_MS);

	json_auto_t *item = json_pack("{s:s,s:s,s:s,s:o}", "type", "call", "id",
	    w->id.text, "name", json_get_string(params, "name") ?: "", "input",
	    json_is_object(given) ? json_incref(given) : json_object());
	if (++ncalls > CALLS_MAX)
		finish(w, "Too many calls are waiting.", true);
	else if (!json_is_shallow(item) ||
	    json_dumpb(item, NULL, 0, JSON_COMPACT) > INPUT_MAX)
		finish(w, "This tool's input is limited to 192 KiB.", true);
	else if (!on_call(item))
		finish(w, "No turn is running.", true);
}

static void
answer(struct evhttp_request *req, json_t *message)
{
	json_t *id = json_object_get(message, "id");

	if (!json_is_object(message))
		refuse(req, NULL, -32600, "send one JSON-RPC message");
	else if (id == NULL || json_object_get(message, "method") == NULL)
		evhttp_send_reply(req, 202, "Accepted", NULL);
	else if (json_get_equals(message, "method", "initialize"))
		reply_take(req, id, "result",
		    json_pack("{s:s,s:{s:{}},s:{s:s,s:s}}", "protocolVersion",
			PROTOCOL, "capabilities", "tools", "serverInfo", "name",
			NAME, "version", MUSTER_VERSION));
	else if (json_get_equals(message, "method", "ping"))
		reply_take(req, id, "result", json_object());
	else if (json_get_equals(message, "method", "tools/list"))
		reply_take(
		    req, id, "result", json_pack("{s:O}", "tools", catalog));
	else if (json_get_equals(message, "method", "tools/call"))
		call(req, id, json_object_get(message, "params"));
	else
		refuse(req, id, -32601, "there is no such method");
}

static void
on_request(struct evhttp_request *req, void *arg)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(req);
	const char *given = evhttp_find_header(
	    evhttp_request_get_input_headers(req), "Authorization");
	error_auto err = { 0 };

	if (!secret_equal(given ?: "", authorization)) {
		evhttp_send_reply(req, 401, "Unauthorized", NULL);
		return;
	}
	if (evhttp_request_get_command(req) != EVHTTP_REQ_POST) {
		evhttp_send_reply(req, HTTP_BADMETHOD, NULL, NULL);
		return;
	}

	json_auto_t *message = json_parse(
	    buffer_bytes(body), evbuffer_get_length(body), &err);
	if (message == NULL)
		refuse(req, NULL, -32700, "the body is not JSON");
	else
		answer(req, message);
}

static int
listen_once(struct error *err)
{
	static struct evhttp *http;
	struct sockaddr_in address = { 0 };
	socklen_t size = sizeof(address);

	if (port != 0)
		return 0;
	http = http ?: evhttp_new(loop);
	evhttp_set_gencb(http, on_request, NULL);
	evhttp_set_max_body_size(http, BODY_MAX);
	evhttp_set_max_headers_size(http, HEADERS_MAX);

	struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(
	    http, "127.0.0.1", 0);
	if (bound == NULL ||
	    getsockname(evhttp_bound_socket_get_fd(bound),
		(struct sockaddr *)&address, &size) < 0)
		return fail(
		    err, ERR_SYSTEM, "cannot serve the lead's tools: %m");
	port = ntohs(address.sin_port);
	return 0;
}

json_t *
lead_serve(json_t *tools, lead_call_fn *called, struct error *err)
{
	char_auto *token = random_hex(SECRET_TOKEN_BYTES);
	json_auto_t *names = json_array();
	json_t *tool;
	size_t i;

	if (listen_once(err) < 0)
		return NULL;
	on_call = called;
	redact_learn(token);
	free(authorization);
	authorization = xasprintf("Bearer %s", token);
	json_decref(catalog);
	catalog = json_array();
	json_array_foreach (tools, i, tool) {
		json_array_append(names, json_object_get(tool, "name"));
		json_array_append_new(catalog,
		    json_pack("{s:O,s:O,s:O}", "name",
			json_object_get(tool, "name"), "description",
			json_object_get(tool, "description"), "inputSchema",
			json_object_get(tool, "parameters")));
	}
	return json_pack("{s:s,s:o,s:s,s:O}", "name", NAME, "url",
	    json_sprintf("http://127.0.0.1:%d/mcp", port), "token", token,
	    "tools", names);
}
