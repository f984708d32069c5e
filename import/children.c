#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/text.h"
#include "import/children.h"
#include "import/database.h"
#include "import/values.h"

/* Of a task or a report, which travel in a record's head. */
#define TEXT_BYTES ((size_t)96 * 1024)

#define INTERRUPTED_REPORT                                                \
	"[The server stopped while it ran. It can be resumed: send it a " \
	"message.]"

static json_t *
bounded(struct conversation *c, const json_t *object, const char *key)
{
	const char *text = json_get_string(object, key) ?: "";
	size_t size = text_fit(text, strlen(text), TEXT_BYTES);

	c->losses += text[size] != '\0';
	return json_stringn(text, size);
}

static json_int_t
count_of(const json_t *object, const char *key)
{
	return MAX(json_get_integer(object, key), 0);
}

bool
child_was_cut(const json_t *row)
{
	json_auto_t *meta = object_in(row, "subagent_meta");

	return json_get_equals(row, "subagent_status", "running") ||
	    json_get_equals(row, "subagent_status", "waiting_input") ||
	    (json_get_equals(row, "subagent_status", "interrupted") &&
		json_get_string(meta, "endedAt") == NULL);
}

/* Without a grant it has no tools, and as in Dash it cannot be resumed. */
static json_t *
wish_of(const struct conversation *c, const json_t *meta)
{
	json_auto_t *grant = object_in(c->row, "subagent_grant");
	json_auto_t *mcp = strings_of(grant, "mcpTools");
	json_t *tools = strings_of(grant, "tools");
	const char *model = json_get_string(meta, "model") ?: "";

	json_array_extend(tools, mcp);
	json_array_append_new(tools, json_string("read_output"));
	if (json_get_bool(grant, "canSpawn")) {
		json_array_append_new(tools, json_string("agent"));
		json_array_append_new(tools, json_string("send_message"));
	}
	return json_pack("{s:o,s:s,s:s*,s:I,s:o*}", "tools", tools,
	    "systemPrompt", json_get_string(grant, "systemPrompt") ?: "",
	    "model", json_get_equals(c->config, "model", model) ? NULL : model,
	    "maxCalls", count_of(grant, "maxTurns"), "types",
	    json_is_array(json_object_get(grant, "spawnableTypes")) ?
		strings_of(grant, "spawnableTypes") :
		NULL);
}

static json_t *
run_of(struct conversation *c, const json_t *meta)
{
	const json_t *usage = json_object_get(meta, "usage");
	bool cut = child_was_cut(c->row);
	int64_t started = time_of(
	    meta, "startedAt", time_of(c->row, "created_at", 0));

	return json_pack("{s:s*,s:s,s:o,s:I,s:I,s:I,s:I,s:I}", "status",
	    cut ? "interrupted" : json_get_string(c->row, "subagent_status"),
	    "model", json_get_string(meta, "model") ?: "", "report",
	    cut ? json_string(INTERRUPTED_REPORT) : bounded(c, meta, "report"),
	    "startedAt", started, "endedAt",
	    time_of(meta, "endedAt", MAX(c->last_at, started)), "toolCallCount",
	    count_of(meta, "toolCallCount"), "inputTokens",
	    count_of(usage, "inputTokens"), "outputTokens",
	    count_of(usage, "outputTokens"));
}

json_t *
child_describe(struct conversation *c)
{
	json_auto_t *meta = object_in(c->row, "subagent_meta");

	return json_pack(
	    "{s:s*,s:s*,s:s*,s:{s:s*,s:o,s:o,s:b,s:b,s:s*},s:o,s:o}",
	    "parentConversationId",
	    json_get_string(c->row, "parent_conversation_id"), "parentTurnId",
	    json_get_string(c->row, "parent_turn_id"), "name",
	    json_get_string(c->row, "subagent_name"), "brief", "type",
	    json_get_string(c->row, "subagent_type"), "description",
	    bounded(c, meta, "description"), "prompt",
	    bounded(c, meta, "prompt"), "background",
	    json_get_bool(meta, "background"), "oneShot",
	    json_get_bool(meta, "oneShot"), "isolation",
	    json_get_string(meta, "isolation"), "wish", wish_of(c, meta), "run",
	    run_of(c, meta));
}

json_t *
child_interruption(const json_t *started, int64_t at)
{
	struct timestamp ended = timestamp_of(at);

	return json_pack("{s:s,s:s,s:s*,s:s,s:s,s:s,s:s,s:i,s:s,s:s}", "type",
	    "subagent_finished", "subagentId",
	    json_get_string(started, "subagentId") ?: "", "name",
	    json_get_string(started, "name"), "subagentType",
	    json_get_string(started, "subagentType") ?: "", "description",
	    json_get_string(started, "description") ?: "", "status",
	    "interrupted", "report", INTERRUPTED_REPORT, "toolCallCount", 0,
	    "startedAt", json_get_string(started, "startedAt") ?: ended.text,
	    "endedAt", ended.text);
}

static json_t *
report_row(struct conversation *c, const json_t *event, int64_t at)
{
	return json_pack("{s:s,s:I,s:{s:s,s:s,s:s*,s:s,s:o,s:s,s:o}}", "type",
	    "report", "at", at, "event", "type", "subagent_finished",
	    "subagentId", json_get_string(event, "subagentId") ?: "", "name",
	    json_get_string(event, "name"), "subagentType",
	    json_get_string(event, "subagentType") ?: "", "description",
	    bounded(c, event, "description"), "status",
	    json_get_string(event, "status") ?: "done", "report",
	    bounded(c, event, "report"));
}

static json_t *
remark_row(struct conversation *c, const json_t *payload, int64_t at)
{
	char_auto *from = xstrdup(json_get_string(payload, "from") ?: "");

	for (char *p = from; (p = strpbrk(p, "\"<>\n")) != NULL;)
		*p = '_';
	return json_pack("{s:s,s:I,s:s,s:o}", "type", "remark", "at", at,
	    "from", from, "text", bounded(c, payload, "message"));
}

static void
add_stored(struct conversation *c, json_t *rows)
{
	query_auto *q = query("SELECT * FROM pending_notifications WHERE"
			      " conversation_id = ? ORDER BY created_at, rowid",
	    c->id, NULL);
	json_auto_t *row = NULL;

	while (query_next(q, &row)) {
		json_auto_t *payload = object_in(row, "payload");
		int64_t at = time_of(row, "created_at", 0);

		if (payload == NULL)
			c->losses++;
		else
			json_array_append_new(rows,
			    json_get_equals(row, "kind", "subagent_message") ?
				remark_row(c, payload, at) :
				report_row(c, payload, at));
	}
}

static void
add_interruptions(struct conversation *c, json_t *rows)
{
	query_auto *q = query(
	    "SELECT id AS subagentId, subagent_name AS name,"
	    " subagent_type AS subagentType, title AS description,"
	    " subagent_status, subagent_meta, updated_at FROM conversations"
	    " WHERE parent_conversation_id = ? AND deleted_at IS NULL"
	    " ORDER BY created_at, id",
	    c->id, NULL);
	json_auto_t *row = NULL;

	while (query_next(q, &row)) {
		int64_t at = time_of(row, "updated_at", 0);
		json_auto_t *event = child_interruption(row, at);

		if (child_was_cut(row))
			json_array_append_new(rows, report_row(c, event, at));
	}
}

json_t *
children_news(struct conversation *c)
{
	json_t *rows = json_array();

	if (c->row != NULL) {
		add_stored(c, rows);
		add_interruptions(c, rows);
	}
	return rows;
}
