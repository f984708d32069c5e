#include "journald/due.h"
#include "common/sql.h"
#include "journald/channels/arrivals.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/children/progress.h"
#include "journald/children/runs.h"
#include "journald/children/workers.h"
#include "journald/engines/turns.h"
#include "journald/schedules/plan.h"
#include "journald/teams/executors.h"

#define PER_COMMIT 64

static due_fn *const actions[] = {
	[DUE_CHILD_TIMEOUT] = child_time_out,
	[DUE_CHILD_PROGRESS] = progress_repeat,
	[DUE_CHILD_QUESTION] = question_time_out,
	[DUE_WORKERS] = workers_time_out,
	[DUE_RUN_NOTICE] = run_announce,
	[DUE_CHAT] = arrivals_advance,
	[DUE_SCHEDULE] = plan_fire,
	[DUE_ENGINE_STOP] = engine_stop_unconfirmed,
	[DUE_CONTINUATION] = executor_continue,
};

void
due_set(struct request *req, enum due kind, int64_t subject, int64_t delay_ms)
{
	if (sql_run("INSERT OR IGNORE INTO due VALUES (?, ?, ?)", "bii", kind,
		subject, req->now + delay_ms))
		hint_take(req, HINT_DUE, NULL);
}

void
due_clear(enum due kind, int64_t subject)
{
	sql_run("DELETE FROM due WHERE kind = ? AND subject = ?", "bi", kind,
	    subject);
}

int64_t
due_next(void)
{
	return sql_number("SELECT min(at) FROM due", "");
}

static bool
find_first(int64_t now, enum due *kind, int64_t *subject)
{
	stmt_auto *q = sql_bind(
	    "SELECT kind, subject FROM due WHERE at <= ? ORDER BY at", "i",
	    now);

	if (!sql_row(q))
		return false;
	*kind = (enum due)sqlite3_column_int(q, 0);
	*subject = sqlite3_column_int64(q, 1);
	return true;
}

int
due_run(struct request *req, struct error *err)
{
	enum due kind;
	int64_t subject;

	plans_mind_clock(req);
	for (int i = 0; i < PER_COMMIT && find_first(req->now, &kind, &subject);
	     i++) {
		due_clear(kind, subject);
		actions[kind](req, subject);
	}
	hint_take(req, HINT_DUE, NULL);
	return 0;
}
