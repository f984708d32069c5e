#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/calls.h"
#include "journald/children/messages.h"
#include "journald/children/scan.h"
#include "journald/children/spawn.h"
#include "journald/children/workers.h"
#include "journald/conversations.h"
#include "journald/notifications.h"
#include "journald/teams/executors.h"

#define WAIT_SECONDS 300
#define WAIT_SECONDS_MAX 86400
#define WORKERS_MAX 100

/* Of reports and questions in one result. A report that does not fit waits. */
#define WORDS_BYTES (48 * 1024)

static json_t *
result_take(json_t *details)
{
	char_auto *text = json_text(details);

	return json_pack("{s:s,s:b,s:o}", "content", text, "isError", false,
	    "details", details);
}

static bool
is_strings(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!json_is_string(json_array_get(list, i)))
			return false;
	return json_is_array(list);
}

json_t *
workers_spawn(
    struct request *req, const struct tool_use *use, struct error *err)
{
	json_auto_t *readers = json_pack(
	    "[ssss]", "read", "grep", "find", "ls");
	struct order o = { .tools = readers, .background = true };
	int64_t key;

	if (json_read(tool_input(use), err, "{s:s,s:s,s?o,s?s}", "role",
		&o.description, "brief", &o.prompt, "tools", &o.tools, "model",
		&o.model) < 0)
		return NULL;
	if (!is_strings(o.tools)) {
		fail(err, ERR_INVALID, "tools must be a list of names");
		return NULL;
	}
	if ((key = child_spawn(req, use, &o, err)) < 0)
		return NULL;

	char_auto *run = sql_string(
	    "SELECT id FROM turn WHERE key = ?", "i", use->lease.turn);
	json_t *details = CHILD_DESCRIBE(key, req->now, "workerId");
	json_object_update_new(details,
	    json_pack("{s:s?,s:s}", "runId", run, "status", "spawning"));
	return result_take(details);
}

/* The keys of those named; or else of those that run, or ran in this turn. */
static json_t *
choose(const struct lease *l, const json_t *names, struct error *err)
{
	json_auto_t *keys = json_array();
	struct child c;

	if (names != NULL &&
	    (!is_strings(names) || json_array_size(names) > WORKERS_MAX)) {
		fail(err, ERR_INVALID,
		    "workerIds must be a list of up to %d ids", WORKERS_MAX);
		return NULL;
	}
	for (size_t i = 0; i < json_array_size(names); i++) {
		if (child_find_own(l->conversation,
			json_string_value(json_array_get(names, i)), &c,
			err) < 0)
			return NULL;
		json_array_append_new(keys, json_integer(c.key));
	}
	if (json_array_size(keys) > 0)
		return json_incref(keys);

	stmt_auto *q = sql_bind(
	    "SELECT conversation FROM child WHERE parent = ? AND call IS NULL"
	    " AND NOT " IS_EXECUTOR " AND"
	    " (ended_at IS NULL OR launcher = ?) ORDER BY conversation LIMIT ?",
	    "iib", l->conversation, l->turn, WORKERS_MAX);
	while (sql_row(q))
		json_array_append_new(
		    keys, json_integer(sqlite3_column_int64(q, 0)));
	return json_incref(keys);
}

/* False if there is no room for it. */
static bool
show_words(json_t *worker, const char *member, size_t *used)
{
	char_auto *words = report_scan(json_get_string(worker, member), NULL);
	bool fits = *used == 0 || *used + strlen(words) <= WORDS_BYTES;

	*used += fits ? strlen(words) : 0;
	json_object_set_new(worker, member,
	    json_string(fits ? words :
			       "[Too long to show with the others: give "
			       "wait_workers this id alone.]"));
	return fits;
}

/* A report that is handed over here does not come as a notification too. */
static json_t *
snapshot(struct request *req, int64_t parent, const json_t *keys)
{
	json_t *workers = json_array(), *key;
	size_t i, used = 0;

	json_array_foreach (keys, i, key) {
		json_t *worker = CHILD_DESCRIBE(json_integer_value(key),
		    req->now, "workerId", "role", "status", "report",
		    "question");

		if (sql_number(
			"SELECT unreported FROM child WHERE conversation = ?",
			"i", json_integer_value(key))) {
			json_object_del(worker, "report");
			json_object_set_new(
			    worker, "status", json_string("running"));
		}
		if (json_get_string(worker, "question") != NULL)
			show_words(worker, "question", &used);
		if (json_get_string(worker, "report") != NULL &&
		    show_words(worker, "report", &used))
			notification_withdraw(parent, json_integer_value(key));
		json_array_append_new(workers, worker);
	}
	return result_take(json_pack("{s:o}", "workers", workers));
}

static bool
is_worth_waiting(const char *keys)
{
	return sql_number(
	    "SELECT max(ended_at IS NULL OR unreported) AND max(asking) IS NULL"
	    " FROM child WHERE conversation IN (SELECT value FROM "
	    "json_each(?))",
	    "s", keys);
}

json_t *
workers_wait(struct request *req, const struct tool_use *use, struct error *err)
{
	double seconds = WAIT_SECONDS;
	json_t *names = NULL;

	if (json_read(tool_input(use), err, "{s?o,s?F}", "workerIds", &names,
		"timeoutSeconds", &seconds) < 0)
		return NULL;

	json_auto_t *keys = choose(&use->lease, names, err);
	if (keys == NULL)
		return NULL;

	char_auto *text = json_text(keys);
	if (seconds <= 0 || !is_worth_waiting(text))
		return snapshot(req, use->lease.conversation, keys);
	sql_run("UPDATE open_call SET awaited = ? WHERE turn = ? AND id = ?",
	    "sis", text, use->lease.turn, use->id);
	due_set(req, DUE_WORKERS, use->lease.turn,
	    (int64_t)(1000 * MIN(seconds, WAIT_SECONDS_MAX)));
	return NULL;
}

static void
end_wait(struct request *req, int64_t turn, bool in_any_case)
{
	char_auto *call = sql_string("SELECT id FROM open_call WHERE turn = ?"
				     " AND awaited NOT NULL AND news IS NULL",
	    "i", turn);
	char_auto *text = sql_string(
	    "SELECT awaited FROM open_call WHERE turn = ? AND id = ?", "is",
	    turn, call);

	if (text == NULL || (!in_any_case && is_worth_waiting(text)))
		return;

	json_auto_t *keys = json_loads(text, 0, NULL);
	due_clear(DUE_WORKERS, turn);
	call_resolve_take(req, turn, call,
	    snapshot(req,
		sql_number(
		    "SELECT conversation FROM lease WHERE turn = ?", "i", turn),
		keys));
}

void
workers_review(struct request *req, int64_t parent)
{
	end_wait(req, conversation_live_turn(parent), false);
}

void
workers_time_out(struct request *req, int64_t turn)
{
	end_wait(req, turn, true);
}

json_t *
workers_check(
    struct request *req, const struct tool_use *use, struct error *err)
{
	json_auto_t *keys = choose(&use->lease, NULL, err);

	return snapshot(req, use->lease.conversation, keys);
}

/* A refusal is an ordinary result, and err still undoes what was written. */
json_t *
workers_send(struct request *req, const struct tool_use *use, struct error *err)
{
	const char *id, *text;
	struct child c = { 0 };

	if (json_read(tool_input(use), err, "{s:s,s:s}", "workerId", &id,
		"message", &text) < 0)
		return NULL;

	bool known = child_find_own(use->lease.conversation, id, &c, err) == 0;
	json_auto_t *before = CHILD_DESCRIBE(
	    known ? c.key : 0, req->now, "status");
	bool sent = known && message_send(req, &c, text, NULL, err) != NULL;
	json_auto_t *after = CHILD_DESCRIBE(c.key, req->now, "status");

	return result_take(json_pack("{s:b,s:s,s:s,s:o*}", "ok", sent, "status",
	    json_get_string(sent ? after : before, "status") ?: "unknown",
	    "workerId", id, "reason",
	    sent ? NULL : json_clean_string(err->msg, strlen(err->msg))));
}
