/* Codex's app-server: its turns, and which of its lines belong to one. */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/codex.h"
#include "toolbox/drivers/events.h"

#define HELD_MAX 4096

static void receive(struct engine *, json_t *line);

static void
forget_turn(struct codex *c)
{
	free(c->turn.id);
	free(c->turn.thought);
	free(c->turn.text);
	json_decref(c->turn.held);
	json_decref(c->turn.steers);
	json_decref(c->turn.edits);
	memset(&c->turn, 0, sizeof(c->turn));
	cards_clear(&c->cards);
}

static void
end_turn_take(struct engine *e, json_t *end)
{
	struct codex *c = e->state;

	json_object_update_new(end,
	    json_pack("{s:s,s:o}", "type", "turn/end", "usage",
		usage_json(&c->turn.usage)));
	e->emit(end);
	forget_turn(c);
}

static void
on_steered(struct engine *e, json_t *result, json_t *error, json_t *id)
{
	emit_steer(e, json_string_value(id), error ? "refused" : "steered");
}

static void
steer(struct engine *e, const char *id, const char *text)
{
	struct codex *c = e->state;

	if (!c->turn.running || c->turn.compacting)
		emit_steer(e, id, "refused");
	else if (c->turn.id == NULL)
		json_object_set_new(c->turn.steers, id, json_string(text));
	else
		rpc_call_take(e, &c->rpc, "turn/steer",
		    json_pack("{s:s,s:s,s:[{s:s,s:s}]}", "threadId", c->thread,
			"expectedTurnId", c->turn.id, "input", "type", "text",
			"text", text),
		    on_steered, json_string(id));
}

static void
interrupt_turn(struct engine *e)
{
	struct codex *c = e->state;

	c->turn.stopping = c->turn.running;
	if (c->turn.id != NULL)
		rpc_call_take(e, &c->rpc, "turn/interrupt",
		    json_pack("{s:s,s:s}", "threadId", c->thread, "turnId",
			c->turn.id),
		    NULL, NULL);
}

/* Lets go what had to wait for the turn's id. */
static void
identify_turn(struct engine *e, const char *turn)
{
	struct codex *c = e->state;
	json_auto_t *steers = json_incref(c->turn.steers);
	json_auto_t *held = json_incref(c->turn.held);
	const char *id;
	json_t *value;
	size_t i;

	c->turn.id = xstrdup(turn);
	json_object_foreach (steers, id, value)
		steer(e, id, json_string_value(value));
	if (c->turn.stopping)
		interrupt_turn(e);
	json_array_foreach (held, i, value)
		receive(e, value);
}

static void
on_turn_accepted(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct codex *c = e->state;
	const char *id = json_get_string(json_object_get(result, "turn"), "id");

	if (!c->turn.running || c->turn.id != NULL)
		return;
	if (id != NULL)
		identify_turn(e, id);
	else if (error != NULL || !c->turn.compacting)
		end_turn_take(e,
		    json_pack("{s:s,s:s}", "reason", "error", "error",
			rpc_message(error)));
}

static void
begin_turn_take(struct engine *e, const char *method, json_t *input)
{
	struct codex *c = e->state;

	forget_turn(c);
	c->turn.running = true;
	c->turn.compacting = input == NULL;
	c->turn.held = json_array();
	c->turn.steers = json_object();
	c->turn.edits = json_object();
	rpc_call_take(e, &c->rpc, method,
	    json_pack("{s:s,s:o*}", "threadId", c->thread, "input", input),
	    on_turn_accepted, NULL);
}

static void
send_turn(struct engine *e, const char *text, json_t *images)
{
	struct codex *c = e->state;
	json_t *input = json_pack("[{s:s,s:s}]", "type", "text", "text", text);
	const json_t *image;
	size_t i;

	json_array_foreach (images, i, image)
		json_array_append_new(input,
		    json_pack("{s:s,s:s+++}", "type", "image", "url",
			"data:", json_get_string(image, "mediaType"),
			";base64,", json_get_string(image, "data")));
	c->prompted = true;
	begin_turn_take(e, "turn/start", input);
}

/* The reply names no turn: one starts by itself. */
static void
compact(struct engine *e)
{
	begin_turn_take(e, "thread/compact/start", NULL);
}

/* It refuses to interrupt a turn that it has accepted but not begun. */
static void
on_turn_started(struct engine *e, json_t *params)
{
	struct codex *c = e->state;

	if (c->turn.stopping)
		interrupt_turn(e);
}

/* The status of a failed connection, 0 if it had none, or -1. */
static json_int_t
http_status(json_t *info)
{
	static const char *const failures[] = { "httpConnectionFailed",
		"responseStreamConnectionFailed", "responseStreamDisconnected",
		"responseTooManyFailedAttempts" };

	for (size_t i = 0; i < nitems(failures); i++)
		if (json_object_get(info, failures[i]) != NULL)
			return json_get_integer(
			    json_object_get(info, failures[i]),
			    "httpStatusCode");
	return -1;
}

static void
fail_turn(struct engine *e, const json_t *error)
{
	const char *key = "codexErrorInfo";
	json_int_t status = http_status(json_object_get(error, key));

	if (status == 401 || json_get_equals(error, key, "unauthorized"))
		emit_logged_out(e, rpc_message(error));
	end_turn_take(e,
	    json_pack("{s:s,s:s,s:b}", "reason", "error", "error",
		rpc_message(error), "retryable",
		status == 0 || status_is_retryable(status) ||
		    json_get_equals(error, key, "serverOverloaded") ||
		    json_get_equals(error, key, "rateLimitExceeded") ||
		    json_get_equals(error, key, "internalServerError")));
}

static void
on_turn_completed(struct engine *e, json_t *params)
{
	struct codex *c = e->state;
	const json_t *turn = json_object_get(params, "turn");

	if (json_get_equals(turn, "status", "completed"))
		end_turn_take(e,
		    json_pack(
			"{s:s,s:s*}", "reason", "done", "text", c->turn.text));
	else if (json_get_equals(turn, "status", "interrupted"))
		end_turn_take(e, json_pack("{s:s}", "reason", "interrupted"));
	else
		fail_turn(e, json_object_get(turn, "error"));
}

/* A failure that ends the turn is told again there. */
static void
on_error(struct engine *e, json_t *params)
{
	const json_t *error = json_object_get(params, "error");

	if (json_get_bool(params, "willRetry"))
		emit_lifecycle(e, "retry", "start",
		    json_get_string(error, "additionalDetails") ?:
			rpc_message(error));
}

static void
on_plan(struct engine *e, json_t *params)
{
	emit_plan(e, json_object_get(params, "plan"), "step");
}

static void
on_resolved(struct engine *e, json_t *params)
{
	struct codex *c = e->state;

	cards_withdraw(e, &c->cards, json_object_get(params, "requestId"));
}

static void
on_progress(struct engine *e, json_t *params)
{
	emit_alive(e);
}

/* "last" is repeated after a stop, so it serves only with no earlier total. */
static json_int_t
growth(const struct codex *c, const json_t *usage, const char *key)
{
	if (c->total == NULL)
		return usage_count(json_object_get(usage, "last"), key);
	return usage_count(json_object_get(usage, "total"), key) -
	    usage_count(c->total, key);
}

static void
count_usage(struct codex *c, const json_t *usage, bool in_turn)
{
	json_int_t read = growth(c, usage, "cachedInputTokens");
	json_int_t written = growth(c, usage, "cacheWriteInputTokens");
	struct usage *u = &c->turn.usage;

	if (in_turn) {
		u->input += growth(c, usage, "inputTokens") - read - written;
		u->output += growth(c, usage, "outputTokens");
		u->cache_read += read;
		u->cache_write += written;
		u->context_used = usage_count(
		    json_object_get(usage, "last"), "totalTokens");
		u->context_size = usage_count(usage, "modelContextWindow");
	}
	json_decref(c->total);
	c->total = json_incref(json_object_get(usage, "total"));
}

static const struct rpc_method methods[] = {
	{ "item/agentMessage/delta", .notified = codex_message_delta },
	{ "item/plan/delta", .notified = codex_message_delta },
	{ "item/reasoning/summaryTextDelta",
	    .notified = codex_reasoning_delta },
	{ "item/reasoning/textDelta", .notified = codex_reasoning_delta },
	{ "item/reasoning/summaryPartAdded", .notified = codex_reasoning_part },
	{ "item/commandExecution/outputDelta", .notified = codex_output_delta },
	{ "item/fileChange/patchUpdated", .notified = on_progress },
	{ "item/mcpToolCall/progress", .notified = on_progress },
	{ "item/started", .notified = codex_item_started },
	{ "item/completed", .notified = codex_item_completed },
	{ "turn/started", .notified = on_turn_started },
	{ "turn/plan/updated", .notified = on_plan },
	{ "turn/completed", .notified = on_turn_completed },
	{ "error", .notified = on_error },
	{ "serverRequest/resolved", .notified = on_resolved },
	{ "item/commandExecution/requestApproval", .asked = codex_ask_command },
	{ "item/fileChange/requestApproval", .asked = codex_ask_edit },
	{ "item/permissions/requestApproval", .asked = codex_ask_permissions },
	{ "item/tool/requestUserInput", .asked = codex_ask_questions },
	{ "mcpServer/elicitation/request", .asked = codex_ask_for_server },
	{ 0 },
};

static void
receive(struct engine *e, json_t *line)
{
	struct codex *c = e->state;
	json_t *params = json_object_get(line, "params");
	json_t *usage = json_object_get(params, "tokenUsage");
	const char *turn = json_get_string(params, "turnId") ?:
	    json_get_string(json_object_get(params, "turn"), "id");
	bool asks = json_object_get(line, "id") != NULL;
	bool own = json_get_equals(params, "threadId", c->thread ?: "");
	bool early = own && turn != NULL && c->turn.running &&
	    c->turn.id == NULL;
	bool present = own && turn != NULL && c->turn.id != NULL &&
	    strcmp(turn, c->turn.id) == 0;

	if (early && c->turn.compacting &&
	    json_get_equals(line, "method", "turn/started"))
		identify_turn(e, turn);
	else if (early && json_array_size(c->turn.held) < HELD_MAX)
		json_array_append(c->turn.held, line);
	else if (own && usage != NULL)
		count_usage(c, usage, present);
	else if (asks || present ||
	    json_get_equals(line, "method", "serverRequest/resolved"))
		rpc_receive(e, &c->rpc, line, methods);
	else if (!own && turn != NULL)
		codex_nested(e, line);
}

static bool
has_session(const struct engine *e)
{
	const struct codex *c = e->state;

	return c->prompted;
}

static void
dispose(struct engine *e)
{
	struct codex *c = e->state;

	forget_turn(c);
	rpc_clear(&c->rpc);
	json_decref(c->total);
	free(c->thread);
}

const struct driver codex_driver = {
	.protocol = "codex",
	.state_size = sizeof(struct codex),
	.launch = codex_launch,
	.receive = receive,
	.open_session = codex_open,
	.send_turn = send_turn,
	.steer = steer,
	.interrupt_turn = interrupt_turn,
	.respond = codex_respond,
	.has_session = has_session,
	.dispose = dispose,
	.compact = compact,
};
