/*
 * Claude Code's stream-json, which Qoder speaks too. A steer that comes late
 * gets a result of its own, so a turn ends only when each message has had one.
 */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"
#include "toolbox/drivers/calls.h"
#include "toolbox/drivers/cards.h"
#include "toolbox/drivers/claude_launch.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/usage.h"

#define OPENING "open"
#define AGENTS_MAX 256

#define PLAN_APPROVED                                                         \
	"Muster: the plan is approved, but the workspace is read-only until " \
	"the user's next message. Say that you are ready, and end this turn."

struct claude {
	bool ready, prompted;
	char *model;
	struct cards cards;
	struct calls calls;

	struct {
		json_t *sent;	/* {UUID: {steer?, started?}}; NULL if idle */
		json_t *agents; /* the titles of sub-agents, by id */
		json_t *end;	/* as the last result had it */
		bool stopping, thought_streamed;
		bool failure_known, failure_passes;
		json_int_t block, ttft;
		struct usage usage;
	} turn;
};

/* A row of a table that ends with a NULL name. */
struct handler {
	const char *name;
	void (*run)(struct engine *, json_t *line);
};

static void
dispatch(
    struct engine *e, json_t *line, const char *key, const struct handler *h)
{
	for (; h->name != NULL; h++)
		if (json_get_equals(line, key, h->name))
			h->run(e, line);
}

static void
control_take(struct engine *e, const char *id, json_t *request)
{
	e->write(json_pack("{s:s,s:s,s:o}", "type", "control_request",
	    "request_id", id, "request", request));
}

/* The role is not an argument, which commands could see and match. */
static void
open_session(struct engine *e)
{
	control_take(e, OPENING,
	    json_pack("{s:s,s:s*}", "subtype", "initialize",
		"appendSystemPrompt",
		is_qoder(e) ? NULL : json_get_string(e->spec, "instructions")));
}

static void
send_message(
    struct engine *e, const char *text, json_t *images, const char *steer)
{
	struct claude *c = e->state;
	struct uuid uuid = uuid_new();
	json_t *content = json_array(), *image;
	size_t i;

	json_array_foreach (images, i, image)
		json_array_append_new(content,
		    json_pack("{s:s,s:{s:s,s:O,s:O}}", "type", "image",
			"source", "type", "base64", "media_type",
			json_object_get(image, "mediaType"), "data",
			json_object_get(image, "data")));
	if (*text != '\0')
		json_array_append_new(content,
		    json_pack("{s:s,s:s}", "type", "text", "text", text));
	json_object_set_new(
	    c->turn.sent, uuid.text, json_pack("{s:s*}", "steer", steer));
	e->write(json_pack("{s:s,s:s,s:{s:s,s:o}}", "type", "user", "uuid",
	    uuid.text, "message", "role", "user", "content", content));
}

static void
forget_turn(struct claude *c)
{
	json_decref(c->turn.sent);
	json_decref(c->turn.agents);
	json_decref(c->turn.end);
	memset(&c->turn, 0, sizeof(c->turn));
	cards_clear(&c->cards);
}

static void
send_turn(struct engine *e, const char *text, json_t *images)
{
	struct claude *c = e->state;

	forget_turn(c);
	c->prompted = true;
	c->turn.sent = json_object();
	c->turn.agents = json_object();
	send_message(e, text, images, NULL);
}

/* Qoder would take it for the next turn. */
static void
steer(struct engine *e, const char *id, const char *text)
{
	struct claude *c = e->state;

	if (is_qoder(e) || c->turn.sent == NULL)
		emit_steer(e, id, "refused");
	else
		send_message(e, text, NULL, id);
}

static void
interrupt_turn(struct engine *e)
{
	struct claude *c = e->state;

	c->turn.stopping = true;
	control_take(e, uuid_new().text,
	    json_pack("{s:s,s:o*}", "subtype", "interrupt", "cancel_queued",
		is_qoder(e) ? NULL : json_true()));
}

static void
reply_take(struct engine *e, json_t *id, const char *key, json_t *value)
{
	e->write(json_pack("{s:s,s:{s:s,s:O*,s:o}}", "type", "control_response",
	    "response", "subtype", json_is_string(value) ? "error" : "success",
	    "request_id", id, key, value));
}

static void
on_control_request(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	json_t *id = json_object_get(line, "request_id");
	json_t *request = json_object_get(line, "request");
	json_t *input = json_object_get(request, "input"), *cards = NULL;

	if (!json_get_equals(request, "subtype", "can_use_tool")) {
		reply_take(
		    e, id, "error", json_string("Muster does not offer this"));
		return;
	}
	if (json_get_equals(request, "tool_name", "AskUserQuestion"))
		cards = calls_question_cards(
		    json_object_get(input, "questions"));
	else if (json_get_equals(request, "tool_name", "ExitPlanMode"))
		cards = calls_plan_card(e, input);
	cards_open_take(e, &c->cards, id,
	    cards ?:
		    card_permission(json_get_string(request, "tool_name"),
			json_get_string(request, "decision_reason"), input),
	    json_incref(request));
}

static json_t *
allowance(struct engine *e, const json_t *settled)
{
	struct claude *c = e->state;
	const json_t *request = json_object_get(settled, "note");
	json_t *input = json_copy(json_object_get(request, "input"));

	if (json_get_equals(request, "tool_name", "AskUserQuestion"))
		json_object_set_new(input, "answers",
		    calls_answers(
			json_object_get(input, "questions"), settled));

	/* Mounts change only between turns, which it cannot know. */
	if (json_get_equals(request, "tool_name", "ExitPlanMode") &&
	    json_get_equals(e->spec, "tier", "plan") && !is_qoder(e) &&
	    c->turn.sent != NULL)
		send_message(e, PLAN_APPROVED, NULL, NULL);
	return json_pack(
	    "{s:s,s:o*}", "behavior", "allow", "updatedInput", input);
}

static bool
respond(struct engine *e, const char *id, const json_t *answer)
{
	struct claude *c = e->state;
	const char *words = json_get_string(answer, "value");
	bool open = cards_has(&c->cards, id);
	json_auto_t *settled = cards_answer(e, &c->cards, id, answer);

	if (settled != NULL)
		reply_take(e, json_object_get(settled, "request"), "response",
		    json_get_bool(settled, "allowed") ?
			allowance(e, settled) :
			json_pack("{s:s,s:s++}", "behavior", "deny", "message",
			    "The user did not allow this.",
			    words ? " They said: " : "", words ?: ""));
	return open;
}

static void
on_control_cancel(struct engine *e, json_t *line)
{
	struct claude *c = e->state;

	cards_withdraw(e, &c->cards, json_object_get(line, "request_id"));
}

/* Our own replies come back here too. */
static void
on_control_response(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	json_t *response = json_object_get(line, "response");

	if (c->ready || !json_get_equals(response, "request_id", OPENING))
		return;
	c->ready = json_get_equals(response, "subtype", "success");
	if (c->ready)
		emit_session(e, "ready", json_get_string(e->spec, "session"));
	else
		emit_closed(e, json_get_string(response, "error"));
}

static bool
is_nested(const json_t *line)
{
	return json_get_string(line, "parent_tool_use_id") != NULL;
}

static void
measure_context(struct claude *c, const json_t *usage)
{
	json_int_t used = usage_count(usage, "input_tokens") +
	    usage_count(usage, "cache_read_input_tokens") +
	    usage_count(usage, "cache_creation_input_tokens");

	if (used > 0)
		c->turn.usage.context_used = used +
		    usage_count(usage, "output_tokens");
}

static void
on_stream_event(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	json_t *event = json_object_get(line, "event");
	json_t *delta = is_nested(line) ? NULL :
					  json_object_get(event, "delta");

	if (json_get_equals(delta, "type", "text_delta"))
		emit_text(e, "delta", json_get_string(delta, "text"), NULL,
		    c->turn.block);
	else if (json_get_equals(delta, "type", "thinking_delta")) {
		c->turn.thought_streamed = true;
		emit_text(
		    e, "thinking", json_get_string(delta, "thinking"), NULL, 0);
	} else
		emit_alive(e);
	if (!is_nested(line) && json_get_equals(event, "type", "message_start"))
		c->turn.block++;
}

static void
take_block(struct engine *e, json_t *block, bool nested)
{
	struct claude *c = e->state;

	if (json_get_equals(block, "type", "tool_use"))
		calls_start(e, &c->calls, json_get_string(block, "id"),
		    json_get_string(block, "name"),
		    json_object_get(block, "input"), nested);
	else if (nested)
		emit_alive(e);
	else if (json_get_equals(block, "type", "text"))
		emit_text(e, "text", json_get_string(block, "text"), NULL,
		    c->turn.block++);
	else if (!c->turn.thought_streamed)
		emit_text(
		    e, "thinking", json_get_string(block, "thinking"), NULL, 0);
}

/* A failed model call comes as a message, whose text the result repeats. */
static void
on_failure(struct engine *e, json_t *line, json_t *content)
{
	struct claude *c = e->state;
	char_auto *said = content_text(content);

	c->turn.failure_known = true;
	c->turn.failure_passes = json_get_equals(line, "error", "overloaded") ||
	    json_get_equals(line, "error", "server_error");
	if (json_get_equals(line, "error", "authentication_failed"))
		emit_logged_out(e, *said != '\0' ? said : NULL);
}

static void
on_assistant(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	json_t *message = json_object_get(line, "message");
	json_t *content = json_object_get(message, "content"), *block;
	size_t i;

	if (!is_nested(line) && json_get_string(line, "error") != NULL) {
		on_failure(e, line, content);
		return;
	}
	json_array_foreach (content, i, block)
		take_block(e, block, is_nested(line));
	if (!is_nested(line))
		measure_context(c, json_object_get(message, "usage"));
}

/* Any word of a message shows that the engine has it. */
static json_t *
acknowledge(struct engine *e, const char *uuid)
{
	struct claude *c = e->state;
	json_t *sent = json_object_get(c->turn.sent, uuid);

	if (json_get_string(sent, "steer") != NULL)
		emit_steer(e, json_get_string(sent, "steer"), "steered");
	json_object_del(sent, "steer");
	return sent;
}

static void
on_user(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	json_t *content = json_object_get(
	    json_object_get(line, "message"), "content");
	json_t *block;
	size_t i;

	acknowledge(e, json_get_string(line, "uuid"));
	json_array_foreach (content, i, block) {
		char_auto *output = content_text(
		    json_object_get(block, "content"));

		calls_end(e, &c->calls, json_get_string(block, "tool_use_id"),
		    output, json_get_bool(block, "is_error"),
		    json_object_get(line, "tool_use_result"));
	}
}

static void
end_if_answered(struct engine *e)
{
	struct claude *c = e->state;

	if (json_object_size(c->turn.sent) > 0)
		return;

	json_t *end = json_pack("{s:s,s:s,s:o}", "type", "turn/end", "reason",
	    "interrupted", "usage", usage_json(&c->turn.usage));
	json_object_update(end, c->turn.end);
	if (c->turn.ttft > 0)
		json_object_set_new(
		    end, "timing", json_pack("{s:I}", "ttftMs", c->turn.ttft));
	e->emit(end);
	forget_turn(c);
}

/* A message that a stop takes from the queue never has a result. */
static void
on_command_lifecycle(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	const char *uuid = json_get_string(line, "command_uuid");
	json_t *sent = acknowledge(e, uuid);

	if (json_get_equals(line, "state", "started"))
		json_object_set_new(sent, "started", json_true());
	if (sent != NULL && json_get_equals(line, "state", "cancelled") &&
	    !json_get_bool(sent, "started")) {
		json_object_del(c->turn.sent, uuid);
		end_if_answered(e);
	}
}

static const char *
complaint(const json_t *result)
{
	return json_string_value(json_array_get(json_object_get(result, "errors"), 0)) ?:
	    json_get_string(result, "result")  ?:
	    json_get_string(result, "subtype") ?:
						 "it gave no reason";
}

static void
on_failed_start(struct engine *e, const json_t *result)
{
	if (json_get_equals(
		result, "startup_failure_reason", "resume_target_not_found") ||
	    strstr(complaint(result), "No conversation found") != NULL)
		emit_session(e, "lost", NULL);
	else
		emit_closed(e, complaint(result));
}

/* The subtype "success" is also that of a failed model call. */
static json_t *
read_ending(const struct claude *c, const json_t *result)
{
	const char *how = json_get_string(result, "terminal_reason") ?: "";
	bool failed = json_get_bool(result, "is_error") ||
	    !json_get_equals(result, "subtype", "success");

	if (strncmp(how, "aborted", strlen("aborted")) == 0 ||
	    (failed && c->turn.stopping))
		return json_pack("{s:s}", "reason", "interrupted");
	if (!failed)
		return json_pack("{s:s,s:s*}", "reason", "done", "text",
		    json_get_string(result, "result"));
	return json_pack("{s:s,s:s,s:b}", "reason", "error", "error",
	    complaint(result), "retryable",
	    c->turn.failure_known ? c->turn.failure_passes :
				    status_is_retryable(json_get_integer(
					result, "api_error_status")));
}

static void
add_usage(struct claude *c, json_t *result)
{
	json_t *usage = json_object_get(result, "usage");
	json_t *models = json_object_get(result, "modelUsage");
	struct usage *u = &c->turn.usage;

	u->input += usage_count(usage, "input_tokens");
	u->output += usage_count(usage, "output_tokens");
	u->cache_read += usage_count(usage, "cache_read_input_tokens");
	u->cache_write += usage_count(usage, "cache_creation_input_tokens");
	u->context_size = usage_count(json_object_get(models, c->model) ?:
		json_object_iter_value(json_object_iter(models)),
	    "contextWindow");
	c->turn.ttft = c->turn.ttft ?: usage_count(result, "ttft_ms");
}

static void
on_result(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	json_t *uuids = json_object_get(line, "user_message_uuids"), *uuid;
	size_t i, waiting = json_object_size(c->turn.sent);

	if (!c->ready) {
		on_failed_start(e, line);
		return;
	}
	json_array_foreach (uuids, i, uuid)
		if (acknowledge(e, json_string_value(uuid)) != NULL)
			json_object_del(c->turn.sent, json_string_value(uuid));

	/* Qoder names none. One with an origin is of a turn of its own. */
	if (json_array_size(uuids) == 0 &&
	    json_object_get(line, "origin") == NULL)
		json_object_clear(c->turn.sent);
	if (json_object_size(c->turn.sent) == waiting)
		return;
	add_usage(c, line);
	json_decref(c->turn.end);
	c->turn.end = read_ending(c, line);
	c->turn.failure_known = false;
	end_if_answered(e);
	if (c->turn.stopping)
		interrupt_turn(e);
}

static void
on_init(struct engine *e, json_t *line)
{
	struct claude *c = e->state;

	free(c->model);
	c->model = xstrdup(json_get_string(line, "model") ?: "");
	emit_session(e, "starting", json_get_string(line, "session_id"));
}

static void
on_retry(struct engine *e, json_t *line)
{
	struct claude *c = e->state;

	c->turn.block++;
	emit_lifecycle(e, "retry", "start", json_get_string(line, "error"));
}

static void
on_status(struct engine *e, json_t *line)
{
	if (json_get_equals(line, "status", "compacting"))
		emit_lifecycle(e, "compaction", "start", NULL);
}

static void
on_compacted(struct engine *e, json_t *line)
{
	struct claude *c = e->state;

	c->turn.usage.context_used = usage_count(
	    json_object_get(line, "compact_metadata"), "post_tokens");
	emit_lifecycle(e, "compaction", "end", NULL);
}

static void
on_task_started(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	const char *id = json_get_string(line, "task_id");
	const char *title = json_get_string(line, "description") ?: "";

	if (!json_get_equals(line, "task_type", "local_bash") &&
	    json_object_size(c->turn.agents) < AGENTS_MAX &&
	    json_object_set_new(c->turn.agents, id, json_string(title)) == 0)
		emit_activity(e, id, "start", title);
}

static void
on_task_ended(struct engine *e, json_t *line)
{
	struct claude *c = e->state;
	const char *id = json_get_string(line, "task_id") ?: "";
	const char *title = json_get_string(c->turn.agents, id);

	if (title != NULL)
		emit_activity(e, id, "end", title);
	json_object_del(c->turn.agents, id);
}

static void
on_progress(struct engine *e, json_t *line)
{
	emit_alive(e);
}

static void
on_system(struct engine *e, json_t *line)
{
	static const struct handler subtypes[] = {
		{ "init", on_init },
		{ "api_retry", on_retry },
		{ "status", on_status },
		{ "compact_boundary", on_compacted },
		{ "task_started", on_task_started },
		{ "task_progress", on_progress },
		{ "task_notification", on_task_ended },
		{ "thinking_tokens", on_progress },
		{ 0 },
	};

	dispatch(e, line, "subtype", subtypes);
}

static void
receive(struct engine *e, json_t *line)
{
	static const struct handler types[] = {
		{ "stream_event", on_stream_event },
		{ "assistant", on_assistant },
		{ "user", on_user },
		{ "system", on_system },
		{ "tool_progress", on_progress },
		{ "command_lifecycle", on_command_lifecycle },
		{ "result", on_result },
		{ "control_request", on_control_request },
		{ "control_cancel_request", on_control_cancel },
		{ "control_response", on_control_response },
		{ 0 },
	};

	dispatch(e, line, "type", types);
}

static bool
has_session(const struct engine *e)
{
	const struct claude *c = e->state;

	return c->prompted;
}

static void
dispose(struct engine *e)
{
	struct claude *c = e->state;

	forget_turn(c);
	calls_clear(&c->calls);
	free(c->model);
}

/* "/compact" is a command of its own, so it needs no primitive. */
const struct driver claude_driver = {
	.protocol = "claude",
	.state_size = sizeof(struct claude),
	.launch = claude_launch,
	.receive = receive,
	.open_session = open_session,
	.send_turn = send_turn,
	.steer = steer,
	.interrupt_turn = interrupt_turn,
	.respond = respond,
	.has_session = has_session,
	.dispose = dispose,
};
