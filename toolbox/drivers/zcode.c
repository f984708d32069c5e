/* ZCode's app-server: its turns. Written from its source, and never run. */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/zcode.h"

static void
forget_turn(struct zcode *z)
{
	z->running = false;
	z->usage = (struct usage){ 0 };
	json_decref(z->requests);
	z->requests = NULL;
	cards_clear(&z->cards);
}

static void
end_turn_take(struct engine *e, json_t *end)
{
	struct zcode *z = e->state;

	json_object_update_new(end,
	    json_pack("{s:s,s:o}", "type", "turn/end", "usage",
		usage_json(&z->usage)));
	e->emit(end);
	forget_turn(z);
}

static void
fail_turn(struct engine *e, const json_t *error)
{
	if (json_get_integer(
		json_object_get(error, "attribution"), "statusCode") == 401 ||
	    strcasestr(json_get_string(error, "code") ?: "", "auth") != NULL)
		emit_logged_out(e, rpc_message(error));
	end_turn_take(e,
	    json_pack("{s:s,s:s,s:b}", "reason", "error", "error",
		rpc_message(error), "retryable",
		json_get_bool(error, "retryable")));
}

static void
on_sent(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct zcode *z = e->state;

	if (error != NULL && z->running)
		fail_turn(e, error);
}

static void
send_turn(struct engine *e, const char *text, json_t *images)
{
	struct zcode *z = e->state;
	json_t *attachments = json_array_size(images) ? json_array() : NULL;
	const json_t *image;
	size_t i;

	json_array_foreach (images, i, image)
		json_array_append_new(attachments,
		    json_pack("{s:s,s:O,s:O}", "kind", "image", "mimeType",
			json_object_get(image, "mediaType"), "dataBase64",
			json_object_get(image, "data")));
	forget_turn(z);
	z->prompted = z->running = true;
	z->requests = json_object();
	rpc_call_take(e, &z->rpc, "session/send",
	    json_pack("{s:s,s:s,s:o*}", "sessionId", z->session, "content",
		text, "attachments", attachments),
	    on_sent, NULL);
}

static void
on_steered(struct engine *e, json_t *result, json_t *error, json_t *id)
{
	emit_steer(e, json_string_value(id),
	    json_get_equals(result, "status", "accepted") ? "steered" :
							    "refused");
}

/* While idle it would start a turn. */
static void
steer(struct engine *e, const char *id, const char *text)
{
	struct zcode *z = e->state;

	if (!z->running) {
		emit_steer(e, id, "refused");
		return;
	}
	rpc_call_take(e, &z->rpc, "v4/command",
	    json_pack("{s:s,s:s,s:s,s:s,s:I,s:{s:s,s:s}}", "type", "sendText",
		"commandId", uuid_new().text, "clientId", "muster", "sessionId",
		z->session, "issuedAt", z->clock, "payload", "text", text,
		"requestedDelivery", "guide"),
	    on_steered, json_string(id));
}

static void
interrupt_turn(struct engine *e)
{
	struct zcode *z = e->state;

	rpc_call_take(e, &z->rpc, "session/stop",
	    json_pack("{s:s}", "sessionId", z->session), NULL, NULL);
}

/* Told twice, and the second time may leave out the input. */
static void
start_call(struct engine *e, json_t *payload)
{
	struct zcode *z = e->state;

	calls_start(e, &z->calls, json_get_string(payload, "toolCallId"),
	    json_get_string(payload, "toolName"),
	    json_object_get(payload, "input"),
	    json_get_equals(payload, "source", "subagent"));
}

static void
on_streaming(struct engine *e, json_t *payload)
{
	const char *delta = json_get_string(payload, "delta");

	if (json_get_equals(payload, "kind", "text_delta"))
		emit_text(e, "delta", delta,
		    json_get_string(payload, "assistantMessageId"), 0);
	else if (json_get_equals(payload, "kind", "reasoning_delta"))
		emit_text(e, "thinking", delta, NULL, 0);
	else if (json_get_equals(payload, "kind", "tool_call"))
		start_call(e, payload);
	else
		emit_alive(e);
}

static void
on_tool(struct engine *e, json_t *payload)
{
	struct zcode *z = e->state;
	const char *id = json_get_string(payload, "toolCallId");
	const json_t *result = json_object_get(payload, "result");
	char_auto *output = content_text(json_object_get(result, "content"));

	if (json_get_equals(payload, "kind", "scheduled"))
		start_call(e, payload);
	else if (json_get_equals(payload, "kind", "result"))
		calls_end(e, &z->calls, id, output,
		    json_is_false(json_object_get(result, "success")), NULL);
	else if (json_get_equals(payload, "kind", "error"))
		calls_end(e, &z->calls, id,
		    rpc_message(json_object_get(payload, "error")), true, NULL);
	else
		emit_alive(e);
}

static void
on_resolved(struct engine *e, json_t *payload)
{
	struct zcode *z = e->state;

	cards_withdraw(e, &z->cards, json_object_get(payload, "requestId"));
}

static void
on_updated(struct engine *e, json_t *payload)
{
	struct zcode *z = e->state;
	struct usage *u = &z->usage;
	const char *task = json_get_string(payload, "taskId");

	u->context_used =
	    usage_count(json_object_get(payload, "usage"), "inputTokens") ?:
	    u->context_used;
	u->context_size = usage_count(payload, "contextWindow") ?:
								  u->context_size;
	if (task != NULL && json_get_equals(payload, "toolName", "Agent"))
		emit_activity(e, task,
		    json_get_equals(payload, "status", "running") ? "start" :
								    "end",
		    json_get_string(payload, "description"));
}

static void
on_completed(struct engine *e, json_t *payload)
{
	struct zcode *z = e->state;
	const json_t *usage = json_object_get(payload, "usage");
	struct usage *u = &z->usage;

	u->cache_read = usage_count(usage, "cacheReadTokens");
	u->cache_write = usage_count(usage, "cacheWriteTokens");
	u->input = usage_count(usage, "inputTokens") - u->cache_read -
	    u->cache_write;
	u->output = usage_count(usage, "outputTokens");
	if (json_get_equals(payload, "resultType", "success"))
		end_turn_take(e,
		    json_pack("{s:s,s:s*}", "reason", "done", "text",
			json_get_string(payload, "response")));
	else if (json_get_equals(payload, "resultType", "cancelled"))
		end_turn_take(e, json_pack("{s:s}", "reason", "interrupted"));
	else
		end_turn_take(e,
		    json_pack("{s:s,s:s*}", "reason", "error", "error",
			json_get_string(payload, "resultType")));
}

static void
on_failed(struct engine *e, json_t *payload)
{
	fail_turn(e, json_object_get(payload, "error"));
}

static void
on_event(struct engine *e, json_t *params)
{
	static const struct {
		const char *type;
		void (*run)(struct engine *, json_t *payload);
	} types[] = {
		{ "model.streaming", on_streaming },
		{ "tool.updated", on_tool },
		{ "permission.resolved", on_resolved },
		{ "session.updated", on_updated },
		{ "turn.completed", on_completed },
		{ "turn.failed", on_failed },
	};
	struct zcode *z = e->state;
	const char *turn = json_get_string(params, "turnId");

	z->clock = json_get_integer(params, "timestamp") ?: z->clock;
	if (!json_get_equals(params, "sessionId", z->session ?: "") ||
	    (z->ended != NULL && json_get_equals(params, "turnId", z->ended)))
		return;
	for (size_t i = 0; z->running && i < nitems(types); i++)
		if (json_get_equals(params, "type", types[i].type))
			types[i].run(e, json_object_get(params, "payload"));
	if (!z->running && turn != NULL) {
		free(z->ended);
		z->ended = xstrdup(turn);
	}
}

static void
receive(struct engine *e, json_t *line)
{
	static const struct rpc_method methods[] = {
		{ "session/event", .notified = on_event },
		{ "session/requestRuntimePreferences",
		    .asked = zcode_tell_preferences },
		{ "interaction/requestPermission",
		    .asked = zcode_ask_permission },
		{ "interaction/requestUserInput", .asked = zcode_ask_input },
		{ 0 },
	};
	struct zcode *z = e->state;

	rpc_receive(e, &z->rpc, line, methods);
}

static bool
has_session(const struct engine *e)
{
	const struct zcode *z = e->state;

	return z->prompted;
}

static void
dispose(struct engine *e)
{
	struct zcode *z = e->state;

	forget_turn(z);
	calls_clear(&z->calls);
	rpc_clear(&z->rpc);
	free(z->session);
	free(z->ended);
}

const struct driver zcode_driver = {
	.protocol = "zcode",
	.state_size = sizeof(struct zcode),
	.launch = zcode_launch,
	.receive = receive,
	.open_session = zcode_open,
	.send_turn = send_turn,
	.steer = steer,
	.interrupt_turn = interrupt_turn,
	.respond = zcode_respond,
	.has_session = has_session,
	.dispose = dispose,
};
