/* Turns ACP's session/update into events. */
#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/acp.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/rows.h"
#include "toolbox/drivers/usage.h"

static void
emit_chunk(struct engine *e, const char *type, const json_t *update)
{
	json_auto_t *blocks = json_pack(
	    "[O*]", json_object_get(update, "content"));
	char_auto *text = content_text(blocks);

	emit_text(e, type, text, json_get_string(update, "messageId"), 0);
}

static void
on_message(struct engine *e, json_t *update)
{
	emit_chunk(e, "delta", update);
}

static void
on_thought(struct engine *e, json_t *update)
{
	emit_chunk(e, "thinking", update);
}

/* A title is mostly prose, such as the command itself, and a kind is a word. */
static const char *
name_of(const struct acp_dialect *d, const json_t *call)
{
	const char *given = json_get_string(call, "name") ?:
							    json_get_string(
								json_object_get(call, "_meta"), "codebuddy.ai/toolName");
	const char *title = json_get_string(call, "title");
	const char *kind = json_get_string(call, "kind");

	if (given != NULL)
		return given;
	if (d->titles_name_tools || json_get_equals(call, "kind", "other"))
		return title ?: "tool";
	return kind ?: title ?: "tool";
}

json_t *
acp_call_input(const json_t *call)
{
	json_t *raw = json_object_get(call, "rawInput");
	const char *title = json_get_string(call, "title");

	if (json_object_size(raw) > 0 ||
	    json_get_equals(call, "name", title ?: ""))
		return json_is_object(raw) ? json_incref(raw) : json_object();
	return json_pack("{s:s*}",
	    json_get_equals(call, "kind", "execute") ? "command" : "title",
	    title);
}

static char *
output_of(const json_t *call)
{
	json_t *raw = json_object_get(call, "rawOutput"), *item;
	json_auto_t *blocks = json_array();
	size_t i;

	json_array_foreach (json_object_get(call, "content"), i, item)
		json_array_append(blocks, json_object_get(item, "content"));
	return content_text(json_array_size(blocks) > 0 ? blocks :
		json_is_object(raw) ? json_object_get(raw, "output") :
				      raw);
}

/* Some edits come with no diff, and say only where they were. */
static void
note_changes(struct engine *e, const json_t *call)
{
	const json_t *item;
	bool found = false;
	size_t i;

	json_array_foreach (json_object_get(call, "content"), i, item)
		if (json_get_equals(item, "type", "diff")) {
			const char *old = json_get_string(item, "oldText");

			rows_change(e, json_get_string(item, "path"),
			    old != NULL && *old != '\0' ? "edit" : "write", old,
			    json_get_string(item, "newText"));
			found = true;
		}
	if (found ||
	    !(json_get_equals(call, "kind", "edit") ||
		json_get_equals(call, "kind", "delete") ||
		json_get_equals(call, "kind", "move")))
		return;
	json_array_foreach (json_object_get(call, "locations"), i, item)
		rows_change(e, json_get_string(item, "path"),
		    json_get_string(call, "kind"), NULL, NULL);
}

/* The name is the first that it had, since titles change. */
json_t *
acp_note_call(struct engine *e, json_t *patch)
{
	struct acp *a = e->state;
	const char *id = json_get_string(patch, "toolCallId") ?: "", *key;
	json_t *call = json_incref(json_object_get(a->turn.calls, id)), *value;

	if (call == NULL) {
		call = json_pack("{s:s}", "name", name_of(a->dialect, patch));
		json_object_set(a->turn.calls, id, call);
	}
	json_object_foreach (patch, key, value)
		if (!json_is_null(value))
			json_object_set(call, key, value);
	return call;
}

/* A pending call may not have its arguments yet, so its row waits. */
static void
on_call(struct engine *e, json_t *update)
{
	struct acp *a = e->state;
	const char *id = json_get_string(update, "toolCallId");
	json_auto_t *call = acp_note_call(e, update);
	bool failed = json_get_equals(call, "status", "failed");
	bool over = failed || json_get_equals(call, "status", "completed");
	char_auto *output = output_of(call);

	if (id == NULL || json_get_bool(call, "ended") ||
	    (!over && !json_get_equals(call, "status", "in_progress") &&
		json_object_size(json_object_get(call, "rawInput")) == 0))
		return;
	if (!json_get_bool(call, "shown")) {
		json_auto_t *input = acp_call_input(call);

		rows_start(e, id, json_get_string(call, "name"), input);
		json_object_set_new(call, "shown", json_true());
	} else if (!over)
		rows_update(e, id, output);
	if (!over)
		return;
	emit_tool_end(e, id, output, failed, NULL);
	if (!failed)
		note_changes(e, call);
	json_object_set_new(a->turn.calls, id, json_pack("{s:b}", "ended", 1));
}

static void
on_plan(struct engine *e, json_t *update)
{
	emit_plan(e, json_object_get(update, "entries"), "content");
}

static void
on_usage(struct engine *e, json_t *update)
{
	struct acp *a = e->state;

	a->context_used = usage_count(update, "used");
	a->context_size = usage_count(update, "size");
}

/* Outside a turn an update is history, which session/load replays unmarked. */
void
acp_on_update(struct engine *e, json_t *params)
{
	static const struct {
		const char *name;
		void (*run)(struct engine *, json_t *);
	} kinds[] = {
		{ "agent_message_chunk", on_message },
		{ "agent_thought_chunk", on_thought },
		{ "tool_call", on_call },
		{ "tool_call_update", on_call },
		{ "plan", on_plan },
		{ "usage_update", on_usage },
	};
	struct acp *a = e->state;
	json_t *update = json_object_get(params, "update");

	if (json_get_equals(
		update, "sessionUpdate", "available_commands_update")) {
		json_decref(a->commands);
		a->commands = json_incref(
		    json_object_get(update, "availableCommands"));
	}
	if (!a->turn.running)
		return;
	if (!json_get_equals(params, "sessionId", a->session) ||
	    (a->dialect->intercept != NULL && a->dialect->intercept(e, update)))
		return;
	for (size_t i = 0; i < nitems(kinds); i++)
		if (json_get_equals(update, "sessionUpdate", kinds[i].name))
			kinds[i].run(e, update);
}
