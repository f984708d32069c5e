/* Pi's RPC mode. pi.js gives it a provider, a lead's tools and approvals. */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/embed.h"
#include "common/json.h"
#include "toolbox/drivers/cards.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/images.h"
#include "toolbox/drivers/launch.h"
#include "toolbox/drivers/rows.h"
#include "toolbox/drivers/usage.h"

/* How pi.js begins the title of a dialog. Its message is the call's input. */
#define CALL_MARK "muster:"

EMBED(pi_extension, "toolbox/drivers/pi.js");

struct pi {
	bool stored; /* Pi writes a session once it has had an answer */
	json_int_t context_size;
	struct cards cards;
	struct pi_turn {
		bool running, compacting, stopping, settled, aborted, retried;
		int messages, steers; /* steers: those not yet answered */
		char *error;
		struct usage usage;
		json_t *edits; /* {callId: input}, of the calls that write */
	} turn;
};

struct handler {
	const char *name;
	void (*run)(struct engine *, json_t *line);
};

static int
launch(struct engine *e, struct launch *l, struct error *err)
{
	json_t *provider = json_object_get(e->spec, "provider");
	const char *model = json_get_string(e->spec, "model");
	const char *thinking = json_get_string(e->spec, "thinking");
	json_auto_t *wishes = json_pack("{s:O*,s:s*,s:s*,s:O*,s:b}", "provider",
	    provider, "model", model, "thinking", thinking, "mcp",
	    json_object_get(e->spec, "mcp"), "ask", spec_asks(e->spec));
	char_auto *text = json_text(wishes);

	if (provider != NULL && model == NULL)
		return fail(
		    err, ERR_INVALID, "with a provider it needs a model");
	launch_flag(l, "--mode", "rpc");
	launch_word(l, "--no-approve");
	launch_flag(l, "--extension", launch_file(l, "pi.js", pi_extension));
	launch_flag(l, "--append-system-prompt",
	    launch_file(l, "role.md", spec_role(e->spec)));
	launch_flag(l, "--session-id", json_get_string(e->spec, "session"));
	launch_flag(l, "--provider", provider != NULL ? "muster" : NULL);
	launch_flag(l, "--model", model);
	launch_flag(l, "--thinking", thinking);
	launch_set(l, "MUSTER_PI", text);
	launch_set(l, "PI_OFFLINE", "1");
	launch_set(l, "PI_TELEMETRY", "0");
	return 0;
}

static void
command(struct engine *e, const char *type)
{
	e->write(json_pack("{s:s}", "type", type));
}

static void
clear_turn(struct pi_turn *t)
{
	free(t->error);
	json_decref(t->edits);
	*t = (struct pi_turn){ 0 };
}

static void
begin_turn(struct pi *p)
{
	clear_turn(&p->turn);
	p->turn.running = true;
	p->turn.usage.context_size = p->context_size;
	p->turn.edits = json_object();
}

static void
answer_dialog(struct engine *e, const json_t *request)
{
	json_t *reply = json_pack("{s:s,s:O}", "type", "extension_ui_response",
	    "id", json_object_get(request, "request"));
	bool allowed = json_get_bool(request, "allowed");

	if (!allowed)
		json_object_set_new(reply, "cancelled", json_true());
	else if (json_get_equals(request, "note", "confirm"))
		json_object_set_new(reply, "confirmed", json_true());
	else
		json_object_set(reply, "value",
		    json_array_get(json_object_get(request, "answers"), 0));
	e->write(reply);
}

static void
cancel_dialogs(struct engine *e)
{
	struct pi *p = e->state;

	for (json_t *open; (open = cards_pop(e, &p->cards)); json_decref(open))
		answer_dialog(e, open);
}

/* A provider's error begins with its HTTP status. */
static bool
is_logged_out(const char *error)
{
	return strtol(error, NULL, 10) == 401 ||
	    strstr(error, "No API key") != NULL ||
	    strstr(error, "No model selected") != NULL ||
	    strstr(error, "/login") != NULL;
}

/* The end waits for the answers to steers, which may have come too late. */
static void
settle(struct engine *e)
{
	struct pi *p = e->state;
	struct pi_turn *t = &p->turn;

	t->settled = true;
	if (!t->running || t->steers > 0)
		return;
	cancel_dialogs(e);
	if (t->error != NULL && !t->stopping && is_logged_out(t->error)) {
		/* The rest is advice for its own terminal. */
		t->error[strcspn(t->error, "\n")] = '\0';
		emit_logged_out(e, t->error);
	} else
		e->emit(json_pack("{s:s,s:s,s:s*,s:b,s:o}", "type", "turn/end",
		    "reason",
		    t->aborted || (t->stopping && t->error) ? "interrupted" :
			t->error != NULL		    ? "error" :
							      "done",
		    "error", t->error, "retryable", t->error && t->retried,
		    "usage", usage_json(&t->usage)));
	clear_turn(t);
}

static void
note_error(struct pi_turn *t, const char *error)
{
	free(t->error);
	t->error = error != NULL ? xstrdup(error) : NULL;
}

/* One model call's tokens are also the size of the context after it. */
static void
add_usage(struct usage *u, const json_t *call)
{
	json_int_t input = usage_count(call, "input");
	json_int_t output = usage_count(call, "output");
	json_int_t read = usage_count(call, "cacheRead");
	json_int_t written = usage_count(call, "cacheWrite");

	u->input += input;
	u->output += output;
	u->cache_read += read;
	u->cache_write += written;
	u->context_used = input + output + read + written ?: u->context_used;
}

/* An id that Pi does not know gives an empty session, and no error. */
static void
on_state(struct engine *e, json_t *line)
{
	struct pi *p = e->state;
	json_t *data = json_object_get(line, "data");

	p->stored = json_object_get(e->spec, "session") != NULL;
	p->context_size = usage_count(
	    json_object_get(data, "model"), "contextWindow");
	if (!json_get_bool(line, "success"))
		emit_closed(e, json_get_string(line, "error"));
	else if (p->stored && json_get_integer(data, "messageCount") == 0)
		emit_session(e, "lost", NULL);
	else
		emit_session(e, "ready", json_get_string(data, "sessionId"));
}

/* An extension's command is handled at once, and nothing settles. */
static void
on_prompted(struct engine *e, json_t *line)
{
	struct pi *p = e->state;
	json_t *data = json_object_get(line, "data");

	if (!json_get_bool(line, "success"))
		note_error(&p->turn,
		    json_get_string(line, "error") ?: "it refused the message");
	else if (!json_get_equals(data, "disposition", "handled"))
		return;
	settle(e);
}

static void
on_compacted(struct engine *e, json_t *line)
{
	struct pi *p = e->state;

	note_error(&p->turn, json_get_string(line, "error"));
	settle(e);
}

/* When idle, Pi accepts a steer and keeps it for whichever turn comes next. */
static void
on_steered(struct engine *e, json_t *line)
{
	struct pi_turn *t = &((struct pi *)e->state)->turn;

	if (t->steers == 0)
		return;
	t->steers--;
	emit_steer(e, json_get_string(line, "id"),
	    json_get_bool(line, "success") && !t->settled ? "steered" :
							    "refused");
	if (t->settled) {
		command(e, "clear_queue");
		settle(e);
	}
}

static void
dispatch(
    struct engine *e, json_t *line, const char *key, const struct handler *h)
{
	while (h->name != NULL && !json_get_equals(line, key, h->name))
		h++;
	if (h->name != NULL)
		h->run(e, line);
}

static void
on_response(struct engine *e, json_t *line)
{
	static const struct handler commands[] = {
		{ "get_state", on_state },
		{ "prompt", on_prompted },
		{ "compact", on_compacted },
		{ "steer", on_steered },
		{ 0 },
	};

	dispatch(e, line, "command", commands);
}

static void
emit_block(struct engine *e, const char *type, const char *text, json_int_t at)
{
	struct pi *p = e->state;
	char_auto *message = xasprintf("%d", p->turn.messages);

	emit_text(e, type, text, message, at);
}

static void
on_message_update(struct engine *e, json_t *line)
{
	json_t *event = json_object_get(line, "assistantMessageEvent");
	json_int_t block = json_get_integer(event, "contentIndex");

	if (json_get_equals(event, "type", "text_delta"))
		emit_block(e, "delta", json_get_string(event, "delta"), block);
	else if (json_get_equals(event, "type", "thinking_delta"))
		emit_block(
		    e, "thinking", json_get_string(event, "delta"), block);
	else
		emit_alive(e);
}

/* A turn that failed settles like any other, so its last message decides. */
static void
on_message_end(struct engine *e, json_t *line)
{
	struct pi *p = e->state;
	json_t *message = json_object_get(line, "message");

	if (!json_get_equals(message, "role", "assistant"))
		return;
	p->stored = true;
	p->turn.messages++;
	p->turn.aborted = json_get_equals(message, "stopReason", "aborted");
	note_error(&p->turn,
	    json_get_equals(message, "stopReason", "error") ?
		json_get_string(message, "errorMessage") ?: "its model failed" :
		NULL);
	add_usage(&p->turn.usage, json_object_get(message, "usage"));
}

static void
on_tool_start(struct engine *e, json_t *line)
{
	struct pi *p = e->state;
	const char *id = json_get_string(line, "toolCallId");
	json_t *input = json_object_get(line, "args");

	if (json_get_equals(line, "toolName", "edit") ||
	    json_get_equals(line, "toolName", "write"))
		json_object_set(p->turn.edits, id, input);
	rows_start(e, id, json_get_string(line, "toolName"), input);
}

static void
on_tool_update(struct engine *e, json_t *line)
{
	char_auto *output = content_text(
	    json_object_get(json_object_get(line, "partialResult"), "content"));

	rows_update(e, json_get_string(line, "toolCallId"), output);
}

static void
note_edits(struct engine *e, const json_t *input)
{
	const char *path = json_get_string(input, "path");
	const json_t *edits = json_object_get(input, "edits"), *edit;
	size_t i;

	json_array_foreach (edits, i, edit)
		rows_change(e, path, "edit", json_get_string(edit, "oldText"),
		    json_get_string(edit, "newText"));
	if (json_array_size(edits) == 0)
		rows_change(
		    e, path, "write", NULL, json_get_string(input, "content"));
}

static void
on_tool_end(struct engine *e, json_t *line)
{
	struct pi *p = e->state;
	const char *id = json_get_string(line, "toolCallId") ?: "";
	json_t *result = json_object_get(line, "result");
	char_auto *output = content_text(json_object_get(result, "content"));
	bool failed = json_get_bool(line, "isError");

	emit_tool_end(
	    e, id, output, failed, json_object_get(result, "details"));
	if (!failed)
		note_edits(e, json_object_get(p->turn.edits, id));
	json_object_del(p->turn.edits, id);
}

static json_t *
card_of(json_t *dialog)
{
	const char *title = json_get_string(dialog, "title") ?: "";
	const char *message = json_get_string(dialog, "message") ?: "";
	error_auto err = { 0 };

	if (!json_get_equals(dialog, "method", "confirm"))
		return card_question(title, json_object_get(dialog, "options"));

	json_auto_t *input = json_parse(message, strlen(message), &err);
	if (strncmp(title, CALL_MARK, strlen(CALL_MARK)) == 0 && input != NULL)
		return card_permission(title + strlen(CALL_MARK), NULL, input);

	char_auto *reason = xasprintf("%s\n%s", title, message);
	return card_permission("an extension", reason, NULL);
}

/* Only these methods wait for an answer. */
static void
on_dialog(struct engine *e, json_t *line)
{
	static const char *const methods[] = { "confirm", "select", "input",
		"editor" };
	struct pi *p = e->state;

	for (size_t i = 0; i < nitems(methods); i++)
		if (json_get_equals(line, "method", methods[i]))
			cards_open_take(e, &p->cards,
			    json_object_get(line, "id"), card_of(line),
			    json_string(methods[i]));
}

static void
on_compaction_start(struct engine *e, json_t *line)
{
	emit_lifecycle(e, "compaction", "start", NULL);
}

static void
on_compaction_end(struct engine *e, json_t *line)
{
	struct pi *p = e->state;
	json_t *result = json_object_get(line, "result");

	if (!json_is_object(result))
		return;
	add_usage(&p->turn.usage, json_object_get(result, "usage"));
	p->turn.usage.context_used = usage_count(
	    result, "estimatedTokensAfter");
	emit_lifecycle(e, "compaction", "end", NULL);
}

static void
on_retry_start(struct engine *e, json_t *line)
{
	emit_lifecycle(
	    e, "retry", "start", json_get_string(line, "errorMessage"));
}

/* Pi retries only what may pass, so one that it gave up on still may. */
static void
on_retry_end(struct engine *e, json_t *line)
{
	struct pi *p = e->state;

	p->turn.retried = !json_get_bool(line, "success");
	if (p->turn.retried && p->turn.error == NULL)
		note_error(&p->turn, json_get_string(line, "finalError"));
	emit_lifecycle(e, "retry", "end", NULL);
}

static void
on_settled(struct engine *e, json_t *line)
{
	struct pi *p = e->state;

	p->turn.aborted |= json_get_bool(line, "aborted");
	settle(e);
}

static void
receive(struct engine *e, json_t *line)
{
	static const struct handler types[] = {
		{ "message_update", on_message_update },
		{ "message_end", on_message_end },
		{ "response", on_response },
		{ "tool_execution_start", on_tool_start },
		{ "tool_execution_update", on_tool_update },
		{ "tool_execution_end", on_tool_end },
		{ "extension_ui_request", on_dialog },
		{ "compaction_start", on_compaction_start },
		{ "compaction_end", on_compaction_end },
		{ "auto_retry_start", on_retry_start },
		{ "auto_retry_end", on_retry_end },
		{ "agent_settled", on_settled },
		{ 0 },
	};

	dispatch(e, line, "type", types);
}

static void
open_session(struct engine *e)
{
	command(e, "get_state");
}

static void
send_turn(struct engine *e, const char *text, json_t *images)
{
	begin_turn(e->state);
	e->write(json_pack("{s:s,s:s,s:o}", "type", "prompt", "message", text,
	    "images", image_blocks(images)));
}

static void
compact(struct engine *e)
{
	struct pi *p = e->state;

	begin_turn(p);
	p->turn.compacting = true;
	command(e, "compact");
}

static void
steer(struct engine *e, const char *id, const char *text)
{
	struct pi_turn *t = &((struct pi *)e->state)->turn;

	if (!t->running || t->settled || t->compacting) {
		emit_steer(e, id, "refused");
		return;
	}
	t->steers++;
	e->write(json_pack(
	    "{s:s,s:s,s:s}", "type", "steer", "id", id, "message", text));
}

/* An abort would go on to a queued steer, and wait for an open dialog. */
static void
interrupt_turn(struct engine *e)
{
	struct pi *p = e->state;

	p->turn.stopping = true;
	command(e, "clear_queue");
	command(e, "abort");
	cancel_dialogs(e);
}

static bool
respond(struct engine *e, const char *id, const json_t *answer)
{
	struct pi *p = e->state;
	json_auto_t *request = cards_answer(e, &p->cards, id, answer);

	if (request != NULL)
		answer_dialog(e, request);
	return request != NULL;
}

static bool
has_session(const struct engine *e)
{
	const struct pi *p = e->state;

	return p->stored;
}

static void
dispose(struct engine *e)
{
	struct pi *p = e->state;

	clear_turn(&p->turn);
	cards_clear(&p->cards);
}

const struct driver pi_driver = {
	.protocol = "pi",
	.state_size = sizeof(struct pi),
	.launch = launch,
	.receive = receive,
	.open_session = open_session,
	.send_turn = send_turn,
	.steer = steer,
	.interrupt_turn = interrupt_turn,
	.respond = respond,
	.has_session = has_session,
	.dispose = dispose,
	.compact = compact,
};
