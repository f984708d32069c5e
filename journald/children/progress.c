#include "journald/children/progress.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/children/record.h"
#include "journald/conversations.h"
#include "journald/events.h"

#define REPEAT_MS 10000
#define CALL_PAUSE_MS 1000

void
progress_tell_parent(struct request *req, int64_t parent, json_t *event)
{
	int64_t turn = conversation_live_turn(parent);

	if (turn != 0)
		events_append_take(
		    req, parent, turn, "event", json_incref(event));
}

void
progress_begin(struct request *req, int64_t key, bool background)
{
	json_auto_t *started = CHILD_DESCRIBE(key, req->now, "subagentId",
	    "name", "subagentType", "description", "prompt", "model", "depth",
	    "startedAt", "isolation");
	json_auto_t *spawned = json_pack("{s:s,s:s?}", "type", "agent_spawned",
	    "name",
	    json_get_string(started, "name") ?:
		json_get_string(started, "subagentType"));
	struct child c;

	child_load(key, &c);
	json_object_update_new(started,
	    json_pack("{s:s,s:b}", "type", "subagent_started", "background",
		background));
	progress_tell_parent(req, c.parent, spawned);
	progress_tell_parent(req, c.parent, started);
	due_set(req, DUE_CHILD_PROGRESS, key, REPEAT_MS);
}

void
progress_show(struct request *req, int64_t key, const char *detail)
{
	stmt_auto *q = sql_bind(
	    "SELECT 'passing' AS push, parent AS conversation, turn,"
	    " t.id AS turnId FROM child c JOIN lease l ON l.conversation = "
	    "parent"
	    " JOIN turn t ON t.key = turn WHERE c.conversation = ? AND NOT "
	    "legacy",
	    "i", key);

	if (!sql_row(q))
		return;

	json_t *push = sql_row_json(q);
	json_t *event = CHILD_DESCRIBE(key, req->now, "subagentId", "status",
	    "toolCallCount", "elapsedMs", "question");
	json_object_update_new(event,
	    json_pack(
		"{s:s,s:s*}", "type", "subagent_progress", "detail", detail));
	json_object_set_new(push, "event", event);
	json_object_set_new(push, "after",
	    json_integer(
		events_last_seq(json_get_integer(push, "conversation"))));
	hint_take(req, HINT_CHATS, push);
}

void
progress_count_call(struct request *req, int64_t conversation, const char *id)
{
	if (!sql_run("UPDATE child SET tool_calls = tool_calls + 1"
		     " WHERE conversation = ?",
		"i", conversation) ||
	    !sql_run("UPDATE child SET shown_at = ?1 WHERE conversation = ?"
		     " AND abs(?1 - shown_at) >= ?",
		"iib", req->now, conversation, CALL_PAUSE_MS))
		return;

	char_auto *tool = sql_string(
	    "SELECT name FROM lease JOIN open_call USING (turn)"
	    " WHERE conversation = ? AND id = ?",
	    "is", conversation, id);
	progress_show(req, conversation, tool);
}

void
progress_repeat(struct request *req, int64_t key)
{
	progress_show(req, key, NULL);
	due_set(req, DUE_CHILD_PROGRESS, key, REPEAT_MS);
}
