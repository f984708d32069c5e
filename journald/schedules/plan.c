#include "journald/schedules/plan.h"
#include "common/sql.h"
#include "journald/schedules/runs.h"
#include "journald/schedules/timing.h"

void
plan_stop(int64_t key, const char *state)
{
	due_clear(DUE_SCHEDULE, key);
	sql_run("UPDATE schedule SET state = ?, next_at = NULL,"
		" holds_from = NULL, problem = NULL WHERE key = ?",
	    "si", state, key);
}

/* -1 on failure. The plan holds for as long as the clock reads holds_from. */
static int64_t
find_next(int64_t key, int64_t now, int64_t *holds_from, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT at, every, cron, zone FROM schedule WHERE key = ?", "i",
	    key);

	if (!sql_row(q))
		return -1;

	struct timing t = { sqlite3_column_int64(q, 0), sql_text(q, 1),
		sql_text(q, 2), sql_text(q, 3) };
	if (timing_repeats(&t))
		*holds_from = now - timing_tolerance(&t);
	return timing_next(&t, now, err);
}

void
plan_next(struct request *req, int64_t key)
{
	error_auto err = { 0 };
	int64_t holds_from = 0;
	int64_t next = find_next(key, req->now, &holds_from, &err);

	plan_stop(key, "paused");
	if (next < 0) {
		sql_run("UPDATE schedule SET problem = ? WHERE key = ?", "si",
		    err.msg, key);
		return;
	}
	sql_run("UPDATE schedule SET state = 'active', next_at = ?,"
		" holds_from = ? WHERE key = ?",
	    "iii", next, holds_from, key);
	due_set(req, DUE_SCHEDULE, key, next - req->now);
}

void
plan_fire(struct request *req, int64_t key)
{
	int64_t due = sql_number(
	    "SELECT next_at FROM schedule WHERE key = ?", "i", key);

	if (sql_number("SELECT " SCHEDULE_REPEATS
		       " FROM schedule WHERE key = ?",
		"i", key))
		plan_next(req, key);
	else
		plan_stop(key, "finished");
	if (!schedule_run_post(req, key, due))
		schedule_run_skip(key);
}

void
plans_mind_clock(struct request *req)
{
	for (int64_t key;
	     (key = sql_number("SELECT key FROM schedule WHERE holds_from > ?",
		  "i", req->now)) != 0;)
		plan_next(req, key);
}
