#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/calls.h"
#include "journald/children/progress.h"
#include "journald/context.h"
#include "journald/engines/turns.h"
#include "journald/events.h"
#include "journald/inbox.h"
#include "journald/requests.h"
#include "journald/steps.h"
#include "journald/tools.h"

#define RESULT_MAX ((size_t)64 * 1024)

json_t *
call_result(bool failed, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	char_auto *text = xvasprintf(fmt, ap);
	va_end(ap);
	return json_pack("{s:o,s:b}", "content",
	    json_clean_string(text, text_fit(text, strlen(text), RESULT_MAX)),
	    "isError", failed);
}

static void
add_entry_take(struct request *req, const struct lease *l, json_t *entry)
{
	char_auto *text = json_text(entry);
	struct part part = part_of_string(text);

	json_decref(entry);
	context_append(l->conversation, &part);
	reply_part(req, &part);
}

static json_t *
result_entry_take(const char *id, const char *name, json_t *result)
{
	json_t *entry = json_pack(
	    "{s:s,s:s,s:s}", "type", "tool_result", "id", id, "name", name);

	json_object_update_new(entry, result);
	return entry;
}

static void
close_take(
    struct request *req, const struct lease *l, const char *id, json_t *result)
{
	char_auto *name = sql_string(
	    "DELETE FROM open_call WHERE turn = ? AND id = ? RETURNING name",
	    "is", l->turn, id);
	json_t *entry = result_entry_take(id, name ?: "", result);

	events_append_take(
	    req, l->conversation, l->turn, "event", json_incref(entry));
	json_object_del(entry, "details");
	add_entry_take(req, l, entry);
	if (!sql_number("SELECT 1 FROM open_call WHERE turn = ?", "i", l->turn))
		inbox_take_steering(req, l);
}

static void
begin_wait(struct request *req, const struct tool_use *use, bool leave)
{
	sql_run("UPDATE open_call SET waiting = 1 WHERE turn = ? AND id = ?",
	    "is", use->lease.turn, use->id);
	add_entry_take(req, &use->lease,
	    json_pack("{s:s,s:s,s:o*}", "type", "tool_wait", "id", use->id,
		"leave", leave ? json_true() : NULL));
}

/* Commits the step's events, and returns the tool's name. */
static char *
take_call(struct request *req, struct tool_use *use, struct error *err)
{
	if (step_commit(req, err) < 0 ||
	    lease_check(req, req->from->instance, &use->lease, err) < 0 ||
	    json_read(req->params, err, "{s:s,s:o}", "id", &use->id, "input",
		&use->input) < 0)
		return NULL;

	char *name = sql_string(
	    "SELECT name FROM open_call WHERE turn = ? AND id = ?"
	    " AND NOT started AND NOT waiting",
	    "is", use->lease.turn, use->id);
	if (name == NULL)
		fail(err, ERR_CONFLICT, "that call cannot start");
	return name;
}

int
call_run(struct request *req, struct error *err)
{
	struct tool_use use;
	char_auto *name = take_call(req, &use, err);

	if (name == NULL)
		return -1;
	progress_count_call(req, use.lease.conversation, use.id);

	json_t *result = tool_run(req, name, &use);
	if (result != NULL)
		close_take(req, &use.lease, use.id, result);
	else
		begin_wait(req, &use, false);
	return 0;
}

int
call_ask(struct request *req, struct error *err)
{
	struct tool_use use;
	char_auto *name = take_call(req, &use, err);

	if (name == NULL)
		return -1;
	request_permission(req, name, &use);
	begin_wait(req, &use, true);
	return 0;
}

/* Takes the oldest piece of news, and gives the id of its call. */
static json_t *
take_news(int64_t turn, char **id)
{
	*id = sql_string("SELECT id FROM open_call WHERE turn = ? AND news NOT "
			 "NULL ORDER BY rowid",
	    "i", turn);

	char_auto *text = sql_string(
	    "SELECT news FROM open_call WHERE turn = ? AND id = ?", "is", turn,
	    *id);
	sql_run("UPDATE open_call SET waiting = 0, news = NULL WHERE turn = ? "
		"AND id = ?",
	    "is", turn, *id);
	return text != NULL ? json_loads(text, 0, NULL) : NULL;
}

int
call_await(struct request *req, struct error *err)
{
	char_auto *id = NULL;
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;
	if (!sql_number("SELECT 1 FROM open_call WHERE turn = ? AND waiting",
		"i", l.turn))
		return fail(err, ERR_CONFLICT, "no call waits");

	json_t *news = take_news(l.turn, &id);
	if (news == NULL)
		lease_park(req, l.turn);
	else if (json_get_equals(news, "type", "tool_verdict"))
		add_entry_take(req, &l, news);
	else
		close_take(req, &l, id, news);
	return 0;
}

bool
call_resolve_take(
    struct request *req, int64_t turn, const char *id, json_t *result)
{
	char_auto *text = json_text(result);
	bool returned = engine_return(req, turn, id, result);

	json_decref(result);
	if (returned)
		return true;
	if (!sql_run("UPDATE open_call SET news = ? WHERE turn = ? AND id = ? "
		     "AND waiting AND news IS NULL",
		"sis", text, turn, id))
		return false;
	lease_wake(req, turn);
	return true;
}

void
call_judge(
    struct request *req, int64_t turn, const char *id, const char *refusal)
{
	call_resolve_take(req, turn, id,
	    json_pack("{s:s,s:s,s:s*}", "type", "tool_verdict", "id", id,
		"refusal", refusal));
}

/* News that no holder has fetched is still the truth about its call. */
static json_t *
last_word(sqlite3_stmt *q)
{
	json_auto_t *news = sql_text(q, 4) != NULL ? sql_json(q, 4) : NULL;

	json_object_del(news, "details");
	if (json_object_get(news, "content") != NULL)
		return json_incref(news);
	if (sqlite3_column_int(q, 2))
		return call_result(true,
		    "The turn was stopped while this call was running. Its "
		    "outcome is unknown: check before you repeat it.");
	if (sqlite3_column_int(q, 3))
		return call_result(
		    true, "The turn was stopped while this call was waiting.");
	return call_result(true,
	    "The turn was stopped before this call started. It did not run.");
}

void
calls_close(struct request *req, int64_t conversation, int64_t turn)
{
	stmt_auto *q = sql_bind(
	    "SELECT id, name, started, waiting, news FROM open_call"
	    " WHERE turn = ? ORDER BY rowid",
	    "i", turn);

	while (sql_row(q))
		context_append_take(conversation,
		    result_entry_take(
			sql_text(q, 0), sql_text(q, 1), last_word(q)));
	sql_run("DELETE FROM open_call WHERE turn = ?", "i", turn);
	requests_close(req, turn);
}
