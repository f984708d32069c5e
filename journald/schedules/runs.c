#include "journald/schedules/runs.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/inbox.h"
#include "journald/notifications.h"
#include "journald/schedules/timing.h"

#define RUNS_KEPT 10
#define REASON_CHARACTERS 500

#define OF_RUN                                                       \
	" FROM schedule s JOIN schedule_run r ON r.schedule = s.key" \
	" WHERE r.id = ?"

#define BY_OPERATOR                                                           \
	"[Scheduled run %s, due %s. The operator wrote this instruction for " \
	"you beforehand. Carry it out now; the user reads your reply, but "   \
	"may be away.]\n\n%s"

/* What a model wrote to itself must not come back with a user's authority. */
#define BY_AGENT                                                             \
	NOTIFICATION_BANNER                                                  \
	"\n\n[Scheduled run %s, due %s. You left yourself this instruction " \
	"with the schedule tool. Carry it out now; the user reads your "     \
	"reply, but may be away.]\n\n%s"

/* Returns the conversation. */
static int64_t
notify(struct request *req, int64_t key, const char *id, int64_t due)
{
	stmt_auto *q = sql_bind("SELECT conversation, author = 'agent', id,"
				" zone, preview, prompt FROM schedule"
				" WHERE key = ?",
	    "i", key);

	if (!sql_row(q))
		return 0;

	char_auto *when = timing_show(sql_text(q, 3), due);
	char_auto *text = xasprintf(
	    sqlite3_column_int(q, 1) ? BY_AGENT : BY_OPERATOR, sql_text(q, 2),
	    when, sql_text(q, 5));
	notification_add(req,
	    &(struct notification){ sqlite3_column_int64(q, 0),
		.preview = sql_text(q, 4), .text = text, .run = id });
	return sqlite3_column_int64(q, 0);
}

bool
schedule_run_post(struct request *req, int64_t key, int64_t due)
{
	struct uuid id = uuid_new();

	if (!sql_run("INSERT INTO schedule_run (schedule, id, due_at)"
		     " SELECT key, ?, ? FROM schedule s WHERE key = ?"
		     " AND NOT " SCHEDULE_IS_BUSY,
		"sii", id.text, due, key))
		return false;
	sql_run("DELETE FROM schedule_run WHERE key IN (SELECT key"
		" FROM schedule_run WHERE schedule = ? ORDER BY key DESC"
		" LIMIT -1 OFFSET ?)",
	    "ib", key, RUNS_KEPT);
	inbox_advance(req, notify(req, key, id.text, due));
	return true;
}

void
schedule_run_skip(int64_t key)
{
	sql_run("UPDATE schedule_run SET skipped = skipped + 1 WHERE key ="
		" (SELECT max(key) FROM schedule_run WHERE schedule = ?)",
	    "i", key);
}

void
schedule_run_withdraw(struct request *req, int64_t key)
{
	int64_t input = sql_number(
	    "SELECT i.key FROM schedule_run r JOIN input i ON i.id = r.id"
	    " WHERE schedule = ? AND waiting",
	    "i", key);

	if (input != 0)
		inbox_remove(req,
		    sql_number("SELECT conversation FROM input WHERE key = ?",
			"i", input),
		    input);
}

/* Whether all that earlier turns set going has come to an end. */
static bool
is_at_rest(int64_t conversation)
{
	return notifications_count(conversation) == 0 &&
	    !sql_number("SELECT 1 FROM child WHERE root = ?1"
			" AND (ended_at IS NULL OR unreported) UNION ALL"
			" SELECT 1 FROM schedule s WHERE conversation = ?1"
			" AND unasked AND " SCHEDULE_IS_LIVE,
		"i", conversation);
}

/*
 * The count of turns in a row that no user began, with this run. The operator's
 * is as a user's message. One that an agent set up for a user is not counted,
 * but it neither lengthens nor revives a chain that would not end by itself.
 */
static int64_t
chain_with(int64_t conversation, const char *id)
{
	int64_t chain = sql_number(
	    "SELECT chain FROM conversation WHERE key = ?", "i", conversation);

	if (sql_number("SELECT author = 'operator'" OF_RUN, "s", id))
		return 0;
	if (sql_number("SELECT unasked" OF_RUN, "s", id))
		return chain + 1;
	return chain <= settings.max_chain && is_at_rest(conversation) ? 0 :
									 chain;
}

/* A run can be late, and a model has no clock. */
static char *
time_note(const char *id, int64_t now)
{
	char_auto *zone = sql_string("SELECT zone" OF_RUN, "s", id);
	char_auto *time = timing_show(zone, now);
	json_auto_t *note = json_pack(
	    "{s:s,s:s++}", "type", "note", "text", "[It is now ", time, ".]");

	return json_text(note);
}

int64_t
schedule_run_open(struct request *req, int64_t conversation, const char *id,
    const struct part *entry)
{
	char_auto *preview = sql_string("SELECT preview" OF_RUN, "s", id);
	char_auto *note = time_note(id, req->now);
	const struct part parts[] = { *entry, part_of_string(note) };
	int64_t chain = chain_with(conversation, id);

	sql_run("UPDATE schedule_run SET status = 'running', started_at = ?"
		" WHERE id = ?",
	    "is", req->now, id);

	int64_t turn = turn_open(req, conversation,
	    &(struct message){ id, .origin = "notification", .preview = preview,
		.parts = parts, .nparts = nitems(parts) });
	sql_run("UPDATE conversation SET chain = ? WHERE key = ?", "ii", chain,
	    conversation);
	return turn;
}

void
schedule_turn_ended(
    struct request *req, int64_t turn, enum outcome outcome, const char *reason)
{
	bool failed = outcome == OUTCOME_FAILED ||
	    outcome == OUTCOME_INTERRUPTED;
	char_auto *brief = failed ? text_preview(reason, REASON_CHARACTERS) :
				    NULL;

	sql_run("UPDATE schedule_run SET status = ?, reason = ?, ended_at = ?"
		" WHERE id = (SELECT id FROM turn WHERE key = ?"
		" AND origin = 'notification')",
	    "ssii", outcome_name(outcome), brief, req->now, turn);
}

json_t *
schedule_runs(int64_t key, size_t max)
{
	stmt_auto *q = sql_bind(
	    "SELECT r.id AS turnId, " RUN_STATUS " AS status, due_at AS dueAt,"
	    " started_at AS startedAt, ended_at AS endedAt, skipped,"
	    " iif(" RUN_STATUS " = 'waiting' AND a.status = 'disabled',"
	    " 'the agent is disabled; run `muster agent enable`', reason)"
	    " AS reason FROM schedule_run r JOIN schedule s ON s.key = schedule"
	    " JOIN conversation c ON c.key = conversation"
	    " JOIN agent a ON a.id = c.agent"
	    " WHERE schedule = ? ORDER BY r.key DESC",
	    "i", key);
	json_t *runs = json_array();

	while (json_array_size(runs) < max && sql_row(q))
		json_array_append_new(runs, sql_row_json(q));
	return runs;
}
