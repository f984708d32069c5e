#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/conversations.h"
#include "journald/inbox.h"
#include "journald/notices.h"
#include "journald/teams/attachments.h"
#include "journald/teams/executors.h"
#include "journald/teams/records.h"
#include "journald/teams/reports.h"

#define REASON_CHARACTERS 500
#define GO_ON                                                            \
	"[Automated message: your last turn was cut short by a passing " \
	"fault. Go on with the task, and check what is already done first.]"

static bool
has_status(int64_t key, const char *status)
{
	return sql_number(
	    "SELECT status = ? FROM delegation WHERE conversation = ?", "si",
	    status, key);
}

bool
executor_is(int64_t key)
{
	return sql_number(
	    "SELECT 1 FROM delegation WHERE conversation = ?", "i", key);
}

bool
executor_is_queued(int64_t key)
{
	return has_status(key, "queued");
}

static void
announce(struct request *req)
{
	notice_take(req, json_pack("{s:s}", "type", "teams:changed"));
}

int
executor_check_slot(int64_t lead, int64_t executor, struct error *err)
{
	json_auto_t *team = team_of_lead(lead);
	long long slots = json_get_integer(team, "parallel") ?: 1;

	if (sql_number("SELECT count(*) FROM delegation WHERE lead = ?"
		       " AND ended_at IS NULL AND conversation != ?",
		"ii", lead, executor) < slots)
		return 0;
	return fail(err, ERR_CONFLICT,
	    "the team runs %lld delegation%s at a time, and has no free slot; "
	    "wait for a report, or stop one",
	    slots, slots == 1 ? "" : "s");
}

/* After a success, or a task that never started, the user only chats. */
int
executor_begin(struct request *req, int64_t key, struct error *err)
{
	if (has_status(key, "done") || has_status(key, "cancelled"))
		return 0;
	if (executor_check_slot(
		sql_number("SELECT lead FROM delegation WHERE conversation = ?",
		    "i", key),
		key, err) < 0)
		return -1;
	sql_run(
	    "UPDATE delegation SET supplemental = status != 'queued',"
	    " status = iif(status = 'queued', status, 'running'),"
	    " ended_at = NULL, reason = NULL, stopped_by = NULL, retries = 0"
	    " WHERE conversation = ?",
	    "i", key);
	announce(req);
	return 0;
}

static void
forget_retry(int64_t key)
{
	if (sql_run("UPDATE delegation SET retry_at = NULL"
		    " WHERE conversation = ? AND retry_at NOT NULL",
		"i", key))
		due_clear(DUE_CONTINUATION, key);
}

int
executor_admit(int64_t key, struct error *err)
{
	if (executor_is_queued(key))
		return fail(err, ERR_CONFLICT,
		    "its task starts when the lead's turn ends; write to it "
		    "then");
	forget_retry(key);
	return 0;
}

static int
send_task(struct request *req, int64_t lead, int64_t key, struct error *err)
{
	char_auto *text = sql_string(
	    "SELECT message FROM delegation WHERE conversation = ?", "i", key);
	json_auto_t *files = attachments_pass_on(lead, key, text);

	sql_run("UPDATE delegation SET status = 'running', message = NULL"
		" WHERE conversation = ?",
	    "i", key);
	announce(req);
	if (child_prepare(req, key, err) < 0)
		return -1;
	return message_post(req, key, text ?: "", NULL, files, err);
}

void
executors_dispatch(struct request *req, int64_t lead, bool done)
{
	for (int64_t key = 0;
	     (key = sql_number("SELECT min(conversation) FROM delegation"
			       " WHERE lead = ? AND ended_at IS NULL"
			       " AND status = 'queued' AND conversation > ?",
		  "ii", lead, key)) != 0;) {
		error_auto err = { 0 };

		if (!done)
			child_cancel(req, key,
			    "The lead's turn did not finish, so it never "
			    "started.");
		else if (send_task(req, lead, key, &err) < 0)
			children_turn_ended(req, key, OUTCOME_FAILED, err.msg);
	}
}

static bool
retries(struct request *req, int64_t key, const char *reason)
{
	int64_t delay = 1000 * settings.continuation_seconds;
	long long count = sql_number(
	    "UPDATE delegation SET retries = retries + 1, retry_at = ?"
	    " WHERE conversation = ? AND status = 'running' AND retries < ?"
	    " AND stopped_by IS NULL AND NOT supplemental"
	    " AND (SELECT retryable AND origin = 'parent' FROM turn"
	    "  WHERE conversation = ?2 ORDER BY key DESC LIMIT 1)"
	    " RETURNING retries",
	    "iib", req->now + delay, key, EXECUTOR_RETRIES);
	char_auto *why = text_preview(reason, REASON_CHARACTERS);

	if (count == 0)
		return false;
	due_set(req, DUE_CONTINUATION, key, delay);
	executor_note(req, key, "it will be continued (%lld/%d) after: %s",
	    count, EXECUTOR_RETRIES, why);
	announce(req);
	return true;
}

/* Its own sub-agents' reports are still to come, and belong to its task. */
bool
executor_goes_on(
    struct request *req, int64_t key, enum outcome outcome, const char *reason)
{
	if (outcome == OUTCOME_FAILED)
		return retries(req, key, reason);
	return outcome == OUTCOME_COMPLETED && has_status(key, "running") &&
	    sql_number("SELECT 1 FROM child WHERE parent = ?"
		       " AND (ended_at IS NULL OR unreported)",
		"i", key);
}

void
executor_continue(struct request *req, int64_t key)
{
	error_auto err = { 0 };

	forget_retry(key);
	announce(req);
	if (message_post(req, key, GO_ON, NULL, NULL, &err) < 0)
		child_cancel(req, key, err.msg);
}

void
executor_stop(struct request *req, int64_t key, const char *by)
{
	int64_t turn = conversation_live_turn(key);

	sql_run("UPDATE delegation SET stopped_by = ? WHERE conversation = ?"
		" AND ended_at IS NULL",
	    "si", by, key);
	if (turn != 0)
		turn_stop(req, turn);
	else
		child_cancel(req, key, "It was stopped.");
}

static bool
stop_is_unconfirmed(int64_t key)
{
	return sql_number("SELECT unconfirmed FROM turn WHERE conversation = ?"
			  " ORDER BY key DESC LIMIT 1",
	    "i", key);
}

const char *
executor_end(
    struct request *req, int64_t key, const char *child_status, const char *why)
{
	char_auto *by = sql_string(
	    "SELECT coalesce(stopped_by, 'user') FROM delegation"
	    " WHERE conversation = ? AND ended_at IS NULL",
	    "i", key);
	char_auto *stopped = xasprintf("interrupted-%s", by ?: "");
	const char *status = stopped, *reason = why;

	if (by == NULL)
		return why;
	if (executor_is_queued(key))
		status = "cancelled";
	else if (strcmp(child_status, "done") == 0)
		status = "done";
	else if (strcmp(child_status, "interrupted") == 0) {
		status = "unconfirmed";
		reason = "restart";
		why = "The server stopped while it ran, so it may have left "
		      "its work half done. Nothing is run again by itself.";
	} else if (strcmp(child_status, "cancelled") != 0)
		status = "failed";
	else if (stop_is_unconfirmed(key)) {
		status = "unconfirmed";
		reason = why = "It did not confirm its stop and was killed, so "
			       "it may have left its work half done.";
	}

	bool silent = status == stopped || strcmp(status, "cancelled") == 0;
	forget_retry(key);
	sql_run("UPDATE delegation SET status = ?, reason = substr(?, 1, ?),"
		" stopped_by = iif(?, ?, stopped_by), owed = ?, message = NULL,"
		" ended_at = ? WHERE conversation = ?",
	    "ssbbsbii", status, reason, REASON_CHARACTERS, status == stopped,
	    by, !silent, req->now, key);
	if (silent)
		executor_note(req, key, "%s. %s", status, why ?: "");
	announce(req);
	return why;
}
