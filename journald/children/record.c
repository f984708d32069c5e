#include "journald/children/record.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/children/runs.h"
#include "journald/children/scan.h"
#include "journald/conversations.h"
#include "journald/server.h"
#include "journald/teams/executors.h"

bool
child_load(int64_t key, struct child *c)
{
	stmt_auto *q = sql_bind("SELECT parent, launcher, ended_at IS NULL"
				" FROM child WHERE conversation = ?",
	    "i", key);

	*c = (struct child){ 0 };
	if (!sql_row(q))
		return false;
	*c = (struct child){ key, sqlite3_column_int64(q, 0),
		sqlite3_column_int64(q, 1), sqlite3_column_int(q, 2) };
	return true;
}

static int64_t
key_of(const char *id)
{
	return sql_number("SELECT key FROM conversation WHERE id = ?", "s", id);
}

int
child_find(const char *id, struct child *c, struct error *err)
{
	if (!child_load(key_of(id), c))
		return fail(
		    err, ERR_NOT_FOUND, "there is no sub-agent %.64s", id);
	return 0;
}

int
child_find_own(
    int64_t parent, const char *name, struct child *c, struct error *err)
{
	int64_t named = sql_number("SELECT max(conversation) FROM child"
				   " WHERE parent = ? AND name = ?",
	    "is", parent, name);

	if (!child_load(named ?: key_of(name), c) || c->parent != parent ||
	    executor_is(c->key))
		return fail(err, ERR_NOT_FOUND,
		    "this conversation has no sub-agent with the name or id "
		    "%.64s",
		    name);
	return 0;
}

int64_t
child_next(int64_t parent, int64_t after)
{
	return sql_number("SELECT min(conversation) FROM child"
			  " WHERE parent = ? AND conversation > ?",
	    "ii", parent, after);
}

static void
drop_nulls(json_t *object)
{
	const char *name;
	json_t *value;
	void *next;

	json_object_foreach_safe (object, next, name, value)
		if (json_is_null(value))
			json_object_del(object, name);
}

json_t *
child_info(int64_t key)
{
	stmt_auto *q = sql_bind("SELECT brief, input_tokens, output_tokens "
				"FROM child WHERE conversation = ?",
	    "i", key);
	stmt_auto *state = sql_bind(
	    "SELECT name, status, depth, config ->> 'model' AS model,"
	    " started_at AS startedAt, ended_at AS endedAt,"
	    " tool_calls AS toolCallCount, iif(ended_at, report, NULL) AS "
	    "report,"
	    " (SELECT ?2 || '/' || place FROM checkout WHERE child = ?1) AS "
	    "workspace"
	    " FROM child WHERE conversation = ?1",
	    "is", key, server.data_dir);

	if (!sql_row(q) || !sql_row(state))
		return json_object();

	json_t *info = sql_json(q, 0);
	json_object_update_new(info, sql_row_json(state));
	drop_nulls(info);
	json_object_set_new(info, "usage",
	    json_pack("{s:I,s:I}", "inputTokens", sqlite3_column_int64(q, 1),
		"outputTokens", sqlite3_column_int64(q, 2)));
	return info;
}

json_t *
child_describe(int64_t key, int64_t now, const char *const *names)
{
	json_auto_t *all = child_info(key);
	json_t *picked = json_object();
	stmt_auto *q = sql_bind(
	    "SELECT id, id AS subagentId, id AS workerId, question,"
	    " agent_name AS agentName, (SELECT substr(id, instr(id, '/') + 1)"
	    " FROM conversation WHERE key = parent) AS parentId,"
	    " brief ->> 'type' AS subagentType,"
	    " brief ->> 'description' AS role,"
	    " max(coalesce(ended_at, ?) - started_at, 0) AS elapsedMs"
	    " FROM child JOIN conversation ON key = conversation WHERE key = ?",
	    "ii", now, key);

	if (sql_row(q))
		json_object_update_new(all, sql_row_json(q));
	drop_nulls(all);
	for (; *names != NULL; names++)
		json_object_set(picked, *names, json_object_get(all, *names));
	return picked;
}

void
child_scan_report(json_t *description, json_t *labels)
{
	const char *report = json_get_string(description, "report");
	char_auto *scanned = report != NULL ? report_scan(report, labels) :
					      NULL;

	if (scanned != NULL)
		json_object_set_new(
		    description, "report", json_string(scanned));
}

void
child_changed(struct request *req, int64_t key)
{
	conversation_touch(req, key, NULL);
	run_changed(req,
	    sql_number(
		"SELECT run FROM child WHERE conversation = ?", "i", key));
}
