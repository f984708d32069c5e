#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/codex.h"
#include "toolbox/drivers/events.h"

#define OPEN_EDITS_MAX 256

static void
remember(char **place, const char *text)
{
	free(*place);
	*place = xstrdup(text ?: "");
}

void
codex_message_delta(struct engine *e, json_t *params)
{
	emit_text(e, "delta", json_get_string(params, "delta"),
	    json_get_string(params, "itemId"), 0);
}

/* "phase" can be null, so the last message is the final one. */
static void
end_message(struct engine *e, json_t *item, const char *id)
{
	struct codex *c = e->state;

	remember(&c->turn.text, json_get_string(item, "text"));
	emit_text(e, "text", c->turn.text, id, 0);
}

void
codex_reasoning_delta(struct engine *e, json_t *params)
{
	struct codex *c = e->state;

	remember(&c->turn.thought, json_get_string(params, "itemId"));
	emit_text(e, "thinking", json_get_string(params, "delta"), NULL, 0);
}

void
codex_reasoning_part(struct engine *e, json_t *params)
{
	if (json_get_integer(params, "summaryIndex") > 0)
		emit_text(e, "thinking", "\n\n", NULL, 0);
}

static void
end_reasoning(struct engine *e, json_t *item, const char *id)
{
	struct codex *c = e->state;
	const json_t *part;
	size_t i;

	if (c->turn.thought != NULL && strcmp(c->turn.thought, id) == 0)
		return;
	json_array_foreach (json_object_get(item, "summary"), i, part) {
		emit_text(e, "thinking", i > 0 ? "\n\n" : "", NULL, 0);
		emit_text(e, "thinking", json_string_value(part), NULL, 0);
	}
}

static void
start_with(struct engine *e, const char *id, const char *name,
    const json_t *item, const char *member)
{
	json_auto_t *input = json_pack(
	    "{s:O*}", member, json_object_get(item, member));

	emit_tool_start(e, id, name, input);
}

static bool
has_failed(const json_t *item)
{
	return json_get_equals(item, "status", "failed") ||
	    json_get_equals(item, "status", "declined");
}

static void
start_command(struct engine *e, json_t *item, const char *id)
{
	start_with(e, id, "shell", item, "command");
}

void
codex_output_delta(struct engine *e, json_t *params)
{
	e->emit(json_pack("{s:s,s:s,s:s*,s:s*}", "type", "tool", "phase",
	    "update", "callId", json_get_string(params, "itemId"),
	    "outputDelta", json_get_string(params, "delta")));
}

static void
end_command(struct engine *e, json_t *item, const char *id)
{
	json_auto_t *details = json_pack(
	    "{s:O}", "exitCode", json_object_get(item, "exitCode"));

	emit_tool_end(e, id,
	    json_get_string(item, "aggregatedOutput") ?:
		has_failed(item) ? json_get_string(item, "status") :
				   "",
	    has_failed(item) || json_get_integer(item, "exitCode") != 0,
	    details);
}

/* The request for approval names only the item. */
static void
keep_edit(struct codex *c, json_t *item)
{
	if (json_object_size(c->turn.edits) < OPEN_EDITS_MAX)
		json_object_set(c->turn.edits, json_get_string(item, "id"),
		    json_object_get(item, "changes"));
}

static void
start_edit(struct engine *e, json_t *item, const char *id)
{
	keep_edit(e->state, item);
	start_with(e, id, "apply_patch", item, "changes");
}

/* For a file that is added or deleted, "diff" is its whole text. */
static json_t *
describe_change(const json_t *change)
{
	const json_t *kind = json_object_get(change, "kind");
	bool added = json_get_equals(kind, "type", "add");
	bool deleted = json_get_equals(kind, "type", "delete");

	return json_pack("{s:s,s:[{s:s,s:s*}]}", "path",
	    json_get_string(kind, "move_path") ?:
						 json_get_string(change, "path"),
	    "edits", "operation",
	    added	? "create" :
		deleted ? "delete" :
			  "edit",
	    added	? "newText" :
		deleted ? "oldText" :
			  "diffText",
	    json_get_string(change, "diff"));
}

static void
show_changes(struct engine *e, json_t *item)
{
	struct codex *c = e->state;
	const json_t *change;
	size_t i;

	json_object_del(c->turn.edits, json_get_string(item, "id") ?: "");
	if (has_failed(item))
		return;

	json_t *files = json_array();
	json_array_foreach (json_object_get(item, "changes"), i, change)
		json_array_append_new(files, describe_change(change));
	e->emit(json_pack("{s:s,s:o}", "type", "changes", "files", files));
}

static void
end_plainly(struct engine *e, json_t *item, const char *id)
{
	emit_tool_end(e, id, json_get_string(item, "status") ?: "completed",
	    has_failed(item), NULL);
}

static void
end_edit(struct engine *e, json_t *item, const char *id)
{
	end_plainly(e, item, id);
	show_changes(e, item);
}

/* A lead's tools have the names that they have for a native lead. */
static void
start_server_call(struct engine *e, json_t *item, const char *id)
{
	const char *server = json_get_string(item, "server") ?: "";
	const char *tool = json_get_string(item, "tool") ?: "";
	char_auto *name = xasprintf("mcp__%s__%s", server, tool);

	emit_tool_start(e, id,
	    json_get_equals(json_object_get(e->spec, "mcp"), "name", server) ?
		tool :
		name,
	    json_object_get(item, "arguments"));
}

static void
end_server_call(struct engine *e, json_t *item, const char *id)
{
	char_auto *output = content_text(
	    json_object_get(json_object_get(item, "result"), "content"));

	emit_tool_end(e, id,
	    json_get_string(json_object_get(item, "error"), "message") ?:
									 output,
	    has_failed(item), NULL);
}

static void
start_agent_call(struct engine *e, json_t *item, const char *id)
{
	start_with(e, id, json_get_string(item, "tool"), item, "prompt");
}

static void
end_agent_call(struct engine *e, json_t *item, const char *id)
{
	const char *thread;
	json_t *state;

	end_plainly(e, item, id);
	json_object_foreach (
	    json_object_get(item, "agentsStates"), thread, state)
		if (json_get_equals(item, "tool", "spawnAgent"))
			emit_activity(e, thread, "start",
			    json_get_string(item, "prompt"));
		else if (!json_get_equals(state, "status", "running") &&
		    !json_get_equals(state, "status", "pendingInit"))
			emit_activity(e, thread, "end",
			    json_get_string(state, "message"));
}

static void
end_agent_activity(struct engine *e, json_t *item, const char *id)
{
	emit_activity(e, json_get_string(item, "agentThreadId"),
	    json_get_equals(item, "kind", "started")	    ? "start" :
		json_get_equals(item, "kind", "interacted") ? "update" :
							      "end",
	    json_get_string(item, "agentPath"));
}

/* Its query is known only at its end. */
static void
end_search(struct engine *e, json_t *item, const char *id)
{
	start_with(e, id, "web_search", item, "query");
	end_plainly(e, item, id);
}

static void
start_view(struct engine *e, json_t *item, const char *id)
{
	start_with(e, id, "view_image", item, "path");
}

static void
start_compaction(struct engine *e, json_t *item, const char *id)
{
	emit_lifecycle(e, "compaction", "start", NULL);
}

static void
end_compaction(struct engine *e, json_t *item, const char *id)
{
	emit_lifecycle(e, "compaction", "end", NULL);
}

typedef void item_fn(struct engine *, json_t *item, const char *id);

static const struct {
	const char *type;
	item_fn *start, *end;
} kinds[] = {
	{ "agentMessage", NULL, end_message },
	{ "plan", NULL, end_message },
	{ "reasoning", NULL, end_reasoning },
	{ "commandExecution", start_command, end_command },
	{ "fileChange", start_edit, end_edit },
	{ "mcpToolCall", start_server_call, end_server_call },
	{ "collabAgentToolCall", start_agent_call, end_agent_call },
	{ "subAgentActivity", NULL, end_agent_activity },
	{ "webSearch", NULL, end_search },
	{ "imageView", start_view, end_plainly },
	{ "contextCompaction", start_compaction, end_compaction },
};

static void
take_item(struct engine *e, json_t *params, bool ended)
{
	json_t *item = json_object_get(params, "item");
	const char *id = json_get_string(item, "id");

	emit_alive(e);
	for (size_t i = 0; id != NULL && i < nitems(kinds); i++) {
		item_fn *run = ended ? kinds[i].end : kinds[i].start;

		if (run != NULL && json_get_equals(item, "type", kinds[i].type))
			run(e, item, id);
	}
}

void
codex_item_started(struct engine *e, json_t *params)
{
	take_item(e, params, false);
}

void
codex_item_completed(struct engine *e, json_t *params)
{
	take_item(e, params, true);
}

void
codex_nested(struct engine *e, json_t *line)
{
	json_t *item = json_object_get(json_object_get(line, "params"), "item");

	if (!json_get_equals(item, "type", "fileChange"))
		emit_alive(e);
	else if (json_get_equals(line, "method", "item/completed"))
		show_changes(e, item);
	else
		keep_edit(e->state, item);
}
