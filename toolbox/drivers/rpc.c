#include <stdlib.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/rpc.h"

#define METHOD_NOT_FOUND (-32601)

struct rpc_call {
	struct rpc_call *next;
	json_int_t id;
	rpc_done_fn *done;
	json_t *note;
};

static void
send_take(struct engine *e, const struct rpc *rpc, json_t *message)
{
	if (rpc->versioned)
		json_object_set_new(message, "jsonrpc", json_string("2.0"));
	e->write(message);
}

void
rpc_call_take(struct engine *e, struct rpc *rpc, const char *method,
    json_t *params, rpc_done_fn *done, json_t *note)
{
	struct rpc_call *call = xmalloc(sizeof(*call));

	*call = (struct rpc_call){ rpc->calls, ++rpc->last_id, done, note };
	rpc->calls = call;
	send_take(e, rpc,
	    json_pack("{s:I,s:s,s:o*}", "id", call->id, "method", method,
		"params", params));
}

void
rpc_notify_take(
    struct engine *e, struct rpc *rpc, const char *method, json_t *params)
{
	send_take(e, rpc,
	    json_pack("{s:s,s:o*}", "method", method, "params", params));
}

void
rpc_reply_take(struct engine *e, struct rpc *rpc, json_t *id, json_t *result)
{
	send_take(e, rpc, json_pack("{s:O,s:o?}", "id", id, "result", result));
}

void
rpc_refuse(struct engine *e, struct rpc *rpc, json_t *id, const char *why)
{
	send_take(e, rpc,
	    json_pack("{s:O,s:{s:i,s:s}}", "id", id, "error", "code",
		METHOD_NOT_FOUND, "message", why));
}

static void
take_reply(struct engine *e, struct rpc *rpc, json_t *line)
{
	json_t *error = json_object_get(line, "error");
	struct rpc_call **at = &rpc->calls;

	while (*at != NULL && (*at)->id != json_get_integer(line, "id"))
		at = &(*at)->next;
	if (*at == NULL)
		return;

	struct rpc_call call = **at;
	free(*at);
	*at = call.next;
	if (call.done != NULL)
		call.done(e, json_object_get(line, "result"),
		    json_is_null(error) ? NULL : error, call.note);
	json_decref(call.note);
}

/* The engine's ids overlap ours, so only "method" tells a request. */
void
rpc_receive(
    struct engine *e, struct rpc *rpc, json_t *line, const struct rpc_method *m)
{
	json_t *params = json_object_get(line, "params");
	json_t *id = json_object_get(line, "id");
	bool asks = id != NULL && !json_is_null(id);

	if (json_object_get(line, "method") == NULL) {
		take_reply(e, rpc, line);
		return;
	}
	while (m->name != NULL && !json_get_equals(line, "method", m->name))
		m++;
	if (asks && m->asked != NULL)
		m->asked(e, params, id);
	else if (asks)
		rpc_refuse(e, rpc, id, "Muster does not offer this method");
	else if (m->notified != NULL)
		m->notified(e, params);
}

const char *
rpc_message(const json_t *error)
{
	return json_get_string(error, "message") ?: "it gave no reason";
}

void
rpc_clear(struct rpc *rpc)
{
	for (struct rpc_call *call; (call = rpc->calls) != NULL; free(call)) {
		rpc->calls = call->next;
		json_decref(call->note);
	}
}
