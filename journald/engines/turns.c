#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/sql.h"
#include "journald/calls.h"
#include "journald/channels/questions.h"
#include "journald/children/life.h"
#include "journald/children/progress.h"
#include "journald/context.h"
#include "journald/engines/catalog.h"
#include "journald/engines/turns.h"
#include "journald/events.h"
#include "journald/inbox.h"
#include "journald/projects/settings.h"
#include "journald/teams/leads.h"
#include "journald/teams/reports.h"
#include "journald/tools.h"

#define LEAD_TOOLS "muster_"
#define OPTIONS_MAX 10
#define REQUESTS_MAX 10000 /* in one turn */

json_t *
engine_describe_turn(const struct lease *l, const json_t *config)
{
	error_auto err = { 0 };

	json_t *spec = engine_spec(config, &err);
	if (spec == NULL)
		return json_pack("{s:s}", "problem", err.msg);

	char_auto *session = sql_string(
	    "SELECT id FROM engine_session WHERE conversation = ?", "i",
	    l->conversation);
	json_object_set_new(spec, "session", json_string(session));
	return json_pack("{s:o,s:I,s:I}", "spec", spec, "toolbox",
	    sql_number(
		"SELECT toolbox FROM engine_turn WHERE turn = ?", "i", l->turn),
	    "fed",
	    sql_number(
		"SELECT fed FROM engine_turn WHERE turn = ?", "i", l->turn));
}

int
engine_start(struct request *req, struct error *err)
{
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;

	json_auto_t *config = lease_config(l.turn);
	if (engine_of(config) == NULL ||
	    !sql_run("INSERT OR IGNORE INTO engine_turn (turn, toolbox) VALUES "
		     "(?, ?)",
		"ii", l.turn, json_get_integer(req->params, "toolbox")))
		return fail(err, ERR_CONFLICT, "no engine can start this turn");
	return 0;
}

/* A turn's steps are its engine's, so any progress ends a run of deaths. */
void
engine_note_progress(struct request *req, int64_t turn)
{
	int64_t fed = json_get_integer(req->params, "fed");

	if (fed == 0)
		return;
	sql_run(
	    "UPDATE engine_turn SET fed = ? WHERE turn = ?", "ii", fed, turn);
	sql_run(
	    "UPDATE lease SET deaths = 0 WHERE turn = ? AND deaths", "i", turn);
}

static int
take_item(struct request *req, struct lease *l, struct error *err)
{
	if (lease_check(req, req->from->instance, l, err) < 0)
		return -1;
	if (!sql_number(
		"SELECT 1 FROM engine_turn WHERE turn = ?", "i", l->turn))
		return fail(err, ERR_CONFLICT, "no engine runs this turn");
	engine_note_progress(req, l->turn);
	return 0;
}

static void
wake(struct request *req, int64_t turn)
{
	int64_t holder = sql_number(
	    "SELECT holder FROM lease"
	    " JOIN engine_turn USING (turn) WHERE turn = ?",
	    "i", turn);

	if (holder > 0)
		hint_take(req, HINT_PUSH,
		    json_pack("{s:s,s:I,s:I}", "push", "orders", "to", holder,
			"turn", turn));
}

void
engine_wake(struct request *req, int64_t conversation)
{
	wake(req,
	    sql_number("SELECT turn FROM lease WHERE conversation = ?", "i",
		conversation));
}

static void
order_take(struct request *req, int64_t turn, json_t *order)
{
	char_auto *body = json_text(order);

	json_decref(order);
	sql_run("INSERT INTO engine_order (turn, body) VALUES (?, ?)", "is",
	    turn, body);
	wake(req, turn);
}

/* A message with files needs a turn of its own, to have them delivered. */
int
engine_orders(struct request *req, struct error *err)
{
	struct lease l;

	if (take_item(req, &l, err) < 0)
		return -1;

	char_auto *status = lead_status(l.conversation);
	sql_run(
	    "INSERT OR IGNORE INTO engine_order (turn, input, body)"
	    " SELECT ?, key, json_object('kind', 'steer', 'id', '' || key,"
	    " 'text', (CAST(body AS TEXT) ->> 'text') ||"
	    " coalesce(char(10, 10) || ?, '')) FROM input"
	    " WHERE conversation = ? AND waiting AND steer AND extras = '[]'"
	    " AND body NOT NULL ORDER BY key",
	    "isi", l.turn, status, l.conversation);

	stmt_auto *q = sql_bind(
	    "SELECT json_set(body, '$.key', key)"
	    " FROM engine_order WHERE turn = ? AND body NOT NULL"
	    " ORDER BY key",
	    "i", l.turn);
	json_t *orders = json_array();
	while (sql_row(q))
		json_array_append_new(orders, sql_json(q, 0));
	return reply_take(req, json_pack("{s:o}", "orders", orders));
}

int
engine_note_session(struct request *req, struct error *err)
{
	struct lease l;

	if (take_item(req, &l, err) < 0)
		return -1;
	sql_run("REPLACE INTO engine_session VALUES (?, ?)", "is",
	    l.conversation, json_get_string(req->params, "id") ?: "");
	return 0;
}

int
engine_note_suspect(struct request *req, struct error *err)
{
	bool is = json_get_bool(req->params, "is");
	struct lease l;

	if (take_item(req, &l, err) < 0)
		return -1;
	if (!sql_run("UPDATE engine_turn SET suspect = ?1"
		     " WHERE turn = ? AND suspect != ?1",
		"bi", is, l.turn) ||
	    !is)
		return 0;
	events_append_take(req, l.conversation, l.turn, "event",
	    json_pack("{s:s}", "type", "engine_silent"));
	executor_note(req, l.conversation, "it is silent, and may be stuck");
	return 0;
}

/* One that may have reached the engine is never sent again. */
int
engine_note_steer(struct request *req, struct error *err)
{
	struct lease l;

	if (take_item(req, &l, err) < 0)
		return -1;

	int64_t input = sql_number(
	    "UPDATE engine_order SET body = NULL WHERE turn = ?"
	    " AND input = CAST(? AS INTEGER) RETURNING input",
	    "is", l.turn, json_get_string(req->params, "id"));
	if (json_get_equals(req->params, "outcome", "refused"))
		inbox_unsteer(req, l.conversation, input);
	else
		inbox_join(req, &l, input);
	return 0;
}

int
engine_ask(struct request *req, struct error *err)
{
	const char *id, *tool, *reason;
	json_t *options, *detail = NULL;
	struct lease l;
	int asks;

	if (take_item(req, &l, err) < 0 ||
	    json_read(req->params, err, "{s:s,s:s,s:s,s:b,s:o,s?o}", "id", &id,
		"tool", &tool, "reason", &reason, "question", &asks, "options",
		&options, "detail", &detail) < 0)
		return -1;
	if (sql_number("SELECT count(*) FROM request WHERE conversation = ?"
		       " AND turn = ?",
		"ii", l.conversation, l.turn) >= REQUESTS_MAX)
		return fail(err, ERR_INVALID, "a turn makes too many requests");

	json_auto_t *choices = json_array();
	for (size_t i = 0; i < OPTIONS_MAX; i++)
		if (json_is_string(json_array_get(options, i)))
			json_array_append(choices, json_array_get(options, i));

	char_auto *text = asks ? xstrdup(reason) :
				 request_describe_call(tool, reason, detail);
	request_open(req,
	    &(struct question){ l.conversation, l.turn,
		asks ? "question" : "permission", NULL, tool, text,
		asks ? choices : NULL, json_is_object(detail) ? detail : NULL,
		id });
	return 0;
}

int
engine_withdraw(struct request *req, struct error *err)
{
	struct lease l;

	if (take_item(req, &l, err) < 0)
		return -1;

	char_auto *id = sql_string(
	    "UPDATE request SET state = 'closed' WHERE turn = ? AND ref = ?"
	    " AND state = 'pending' RETURNING id",
	    "is", l.turn, json_get_string(req->params, "id"));
	question_settled(req, id);
	return 0;
}

static void
leave_plan(int64_t conversation)
{
	char_auto *text = settings_config(conversation);
	json_auto_t *config = json_loads(text ?: "{}", 0, NULL);
	json_auto_t *change = json_pack("{s:s}", "tier", "workspace");

	if (json_get_equals(config, "tier", "plan"))
		settings_change(conversation, change);
}

bool
engine_return(
    struct request *req, int64_t turn, const char *id, const json_t *result)
{
	if (!sql_number("SELECT 1 FROM engine_turn WHERE turn = ?", "i", turn))
		return false;
	order_take(req, turn,
	    json_pack("{s:s,s:s,s:O,s:O}", "kind", "result", "id", id,
		"content", json_object_get(result, "content"), "isError",
		json_object_get(result, "isError")));
	return true;
}

int
engine_call(struct request *req, struct error *err)
{
	struct tool_use use;
	const char *name;

	if (take_item(req, &use.lease, err) < 0 ||
	    json_read(req->params, err, "{s:s,s:s,s:o}", "id", &use.id, "name",
		&name, "input", &use.input) < 0)
		return -1;

	json_auto_t *result = strncmp(name, LEAD_TOOLS, strlen(LEAD_TOOLS)) ==
		0 ?
	    tool_run(req, name, &use) :
	    call_result(true, "This server has no tool of that name.");
	if (result != NULL)
		engine_return(req, use.lease.turn, use.id, result);
	return 0;
}

bool
engine_answer(struct request *req, const struct answer *a, bool in_words)
{
	char_auto *ref = sql_string(
	    "SELECT ref FROM request WHERE id = ?", "s", a->id);

	if (ref == NULL)
		return false;
	if (a->allowed && !in_words && strcmp(a->subject, "ExitPlanMode") == 0)
		leave_plan(a->conversation);
	order_take(req, a->turn,
	    json_pack("{s:s,s:s,s:{s:s,s:s*}}", "kind", "answer", "id", ref,
		"answer", "decision",
		!a->allowed  ? "deny" :
		    in_words ? "answer" :
			       "allow",
		"value", a->allowed && in_words ? a->text ?: "Yes" : a->text));
	return true;
}

bool
engine_stop(struct request *req, int64_t turn)
{
	if (sql_run("UPDATE engine_turn SET stopping = 1"
		    " WHERE turn = ? AND NOT stopping",
		"i", turn)) {
		inbox_stop(req,
		    sql_number("SELECT conversation FROM lease WHERE turn = ?",
			"i", turn),
		    turn);
		order_take(req, turn, json_pack("{s:s}", "kind", "interrupt"));
		due_set(req, DUE_ENGINE_STOP, turn,
		    1000 * settings.engine_stop_seconds);
	}
	return sql_number(
	    "SELECT 1 FROM engine_turn WHERE turn = ?", "i", turn);
}

void
engine_stop_unconfirmed(struct request *req, int64_t turn)
{
	events_append_take(req,
	    sql_number("UPDATE turn SET unconfirmed = 1 WHERE key = ? "
		       "RETURNING conversation",
		"i", turn),
	    turn, "event", json_pack("{s:s}", "type", "stop_unconfirmed"));
	turn_end(req, turn, OUTCOME_CANCELLED, NULL);
}

int
engine_finish(struct request *req, struct error *err)
{
	const char *text = json_get_string(req->params, "text") ?: "";
	bool done = json_get_equals(req->params, "reason", "done");
	struct lease l;

	if (take_item(req, &l, err) < 0)
		return -1;

	json_auto_t *config = lease_config(l.turn);
	char_auto *why = xasprintf("engine %s: %s", engine_of(config),
	    json_get_equals(req->params, "reason", "interrupted") ?
		"it stopped by itself" :
		json_get_string(req->params, "error") ?:
							"");
	bool stopping = sql_number(
	    "UPDATE engine_turn SET sound = ? WHERE turn = ?"
	    " RETURNING stopping",
	    "bi", !json_get_bool(req->params, "broken"), l.turn);

	if (*text != '\0')
		context_append_take(l.conversation,
		    json_pack("{s:s,s:[{s:s,s:s}]}", "type", "assistant",
			"blocks", "type", "text", "text", text));

	json_auto_t *step = json_pack("{s:s,s:O*}", "reply", text, "usage",
	    json_object_get(req->params, "usage"));
	child_note_step(l.conversation, step);
	if (json_get_bool(req->params, "retryable"))
		sql_run(
		    "UPDATE turn SET retryable = 1 WHERE key = ?", "i", l.turn);
	turn_end(req, l.turn,
	    done	 ? OUTCOME_COMPLETED :
		stopping ? OUTCOME_CANCELLED :
			   OUTCOME_FAILED,
	    done || stopping ? NULL : why);
	return 0;
}

struct engine_ending
engine_turn_ending(int64_t turn)
{
	stmt_auto *q = sql_bind(
	    "SELECT sound, stopping FROM engine_turn WHERE turn = ?", "i",
	    turn);

	if (!sql_row(q))
		return (struct engine_ending){ 0 };

	struct engine_ending ending = { true, sqlite3_column_int(q, 0),
		sqlite3_column_int(q, 1) };
	sql_resetp(&q);
	sql_run("DELETE FROM engine_turn WHERE turn = ?", "i", turn);
	sql_run("DELETE FROM engine_order WHERE turn = ?", "i", turn);
	due_clear(DUE_ENGINE_STOP, turn);
	return ending;
}
