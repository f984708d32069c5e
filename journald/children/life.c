#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/children/caps.h"
#include "journald/children/checkouts.h"
#include "journald/children/inherit.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/children/progress.h"
#include "journald/children/report.h"
#include "journald/conversations.h"
#include "journald/notifications.h"
#include "journald/server.h"
#include "journald/teams/delegations.h"
#include "journald/teams/executors.h"

#define STOPPED_WITH_PARENT "It was stopped with its parent."

/* How a run ends. */
struct ending {
	const char *status;
	const char *why; /* a sentence for the report, or NULL */
	bool quiet;	 /* its report does not wake the parent */
	bool at_once;	 /* nor does it wait for the checkout */
};

static int
begin(struct request *req, const struct child *c, const json_t *parent,
    const char *call, struct error *err)
{
	json_auto_t *config = inherit_config(c->key, parent, err);
	bool executor = executor_is(c->key);

	if (config == NULL)
		return -1;
	report_send(req, c->key);
	if (executor && executor_begin(req, c->key, err) < 0)
		return -1;

	char_auto *text = json_text(config);
	sql_run(
	    "UPDATE child SET status = 'running', started_at = ?,"
	    " ended_at = NULL, launcher = ?, call = ?, tool_calls = 0,"
	    " input_tokens = 0, output_tokens = 0, limited = 0, report = '',"
	    " config = ? WHERE conversation = ?",
	    "iissi", req->now, conversation_live_turn(c->parent), call, text,
	    c->key);
	if (!executor)
		due_set(req, DUE_CHILD_TIMEOUT, c->key,
		    1000 * child_cap(parent, CAP_RUN_SECONDS));
	if (!executor_is_queued(c->key))
		checkout_want(req, c->key, parent);
	child_changed(req, c->key);
	progress_begin(req, c->key, call == NULL);
	return 0;
}

int
child_begin(
    struct request *req, int64_t key, const char *call, struct error *err)
{
	struct child c;

	child_load(key, &c);
	if (server.closing)
		return fail(err, ERR_UNAVAILABLE, "the server is stopping");

	json_auto_t *parent = inherit_source(&c, err);
	if (parent == NULL ||
	    (!executor_is(key) &&
		caps_check_run(c.parent, parent, call != NULL, err) < 0))
		return -1;
	return begin(req, &c, parent, call, err);
}

int
child_prepare(struct request *req, int64_t key, struct error *err)
{
	struct child c;

	child_load(key, &c);

	json_auto_t *source = inherit_source(&c, err);
	if (source == NULL)
		return -1;
	checkout_want(req, key, source);
	return 0;
}

/* No cap applies: it takes the place of the child that reported. */
bool
child_wake(struct request *req, int64_t conversation, bool notification)
{
	error_auto err = { 0 };
	struct child c;

	if (!child_load(conversation, &c) || c.live)
		return true;
	if (!notification ||
	    sql_number(
		"SELECT status IN ('cancelled', 'interrupted') OR " IS_EXECUTOR
		" FROM child WHERE conversation = ?",
		"i", c.key))
		return false;

	json_auto_t *parent = inherit_source(&c, &err);
	return parent != NULL && begin(req, &c, parent, NULL, &err) == 0;
}

void
child_note_step(int64_t key, const json_t *step)
{
	const json_t *usage = json_object_get(step, "usage");

	sql_run("UPDATE child SET report = coalesce(?, report), limited = ?,"
		" input_tokens = input_tokens + min(max(?, 0), 1 << 40),"
		" output_tokens = output_tokens + min(max(?, 0), 1 << 40)"
		" WHERE conversation = ?",
	    "sbiii", json_get_string(step, "reply"),
	    json_get_bool(step, "limit"),
	    json_get_integer(usage, "inputTokens"),
	    json_get_integer(usage, "outputTokens"), key);
}

/* False if it was not live. */
static bool
end(struct request *req, int64_t key, const struct ending *e)
{
	bool cold = strcmp(e->status, "interrupted") == 0 && !server.closing;

	if (!sql_run("UPDATE child SET status = ?, unreported = 1, quiet = ?,"
		     " asking = NULL, question = NULL, ended_at = iif(?,"
		     " coalesce((SELECT at FROM event WHERE conversation = ?5"
		     " ORDER BY seq DESC LIMIT 1), ?4), ?4)"
		     " WHERE conversation = ?5 AND ended_at IS NULL",
		"sbbii", e->status, e->quiet, cold, req->now, key))
		return false;
	report_conclude(key, executor_end(req, key, e->status, e->why));
	due_clear(DUE_CHILD_TIMEOUT, key);
	due_clear(DUE_CHILD_PROGRESS, key);
	due_clear(DUE_CHILD_QUESTION, key);

	int64_t turn = conversation_live_turn(key);
	if (turn != 0)
		turn_end(req, turn,
		    cold ? OUTCOME_INTERRUPTED : OUTCOME_CANCELLED,
		    "the server stopped during this turn");
	/* An engine is left to save its session, and to shut down when idle. */
	if (!executor_is(key) || checkout_is_open(key))
		conversation_end_toolbox(req, key);
	child_changed(req, key);
	if (e->at_once || !checkout_is_open(key))
		report_send(req, key);
	checkouts_review(req);
	delegation_settle(req, key);
	return true;
}

static int
stop_tree(struct request *req, int64_t key, const struct ending *e)
{
	return children_cancel(req, key, STOPPED_WITH_PARENT) +
	    end(req, key, e);
}

int
children_cancel(struct request *req, int64_t parent, const char *why)
{
	const struct ending e = { "cancelled", why, true, true };
	int stopped = 0;

	for (int64_t key = 0; (key = child_next(parent, key)) != 0;)
		stopped += stop_tree(req, key, &e);
	sql_run("UPDATE child SET quiet = 1 WHERE parent = ? AND unreported",
	    "i", parent);
	notifications_hush(parent);
	return stopped;
}

void
child_cancel(struct request *req, int64_t key, const char *why)
{
	stop_tree(req, key, &(struct ending){ "cancelled", .why = why });
}

/* The deepest live one: only an agent's, unless that is NULL. */
static int64_t
deepest(const char *agent)
{
	return sql_number(
	    "SELECT key FROM child CROSS JOIN conversation"
	    " ON key = conversation WHERE ended_at IS NULL"
	    " AND coalesce(agent = ?, 1) ORDER BY depth DESC, key",
	    "s", agent);
}

void
children_cancel_agent(struct request *req, const char *agent)
{
	const struct ending e = { "cancelled",
		"Its agent was disabled or deleted.", true, true };

	while (end(req, deepest(agent), &e))
		continue;
}

void
children_interrupt(struct request *req)
{
	const struct ending e = { "interrupted",
		"The server stopped while it ran. It can be resumed: send it a "
		"message.",
		false, true };

	while (end(req, deepest(NULL), &e))
		continue;
}

void
children_turn_ending(struct request *req, int64_t conversation, int64_t turn,
    enum outcome outcome)
{
	const struct ending e = { "cancelled", STOPPED_WITH_PARENT, true,
		true };
	struct child c;

	if (child_next(conversation, 0) == 0)
		return;
	if (outcome == OUTCOME_CANCELLED && child_load(conversation, &c) &&
	    c.live)
		children_cancel(req, conversation, STOPPED_WITH_PARENT);
	for (int64_t key;
	     (key = sql_number("SELECT conversation FROM child WHERE parent = ?"
			       " AND launcher = ? AND call NOT NULL",
		  "ii", conversation, turn)) != 0;) {
		stop_tree(req, key, &e);
		report_send(req, key);
	}
	questions_close(req, conversation, turn);
	due_clear(DUE_WORKERS, turn);
}

void
children_turn_ended(struct request *req, int64_t conversation,
    enum outcome outcome, const char *reason)
{
	struct ending e = { .status = "done" };
	char_auto *failure = NULL;
	struct child c;

	/* If a message was waiting, the run goes on in its turn. */
	if (!child_load(conversation, &c) || !c.live ||
	    conversation_live_turn(conversation) != 0 ||
	    executor_goes_on(req, conversation, outcome, reason))
		return;
	if (outcome == OUTCOME_CANCELLED)
		e = (struct ending){ "cancelled", .why = "It was stopped." };
	else if (outcome != OUTCOME_COMPLETED) {
		failure = xasprintf("It failed: %s", reason);
		e = (struct ending){ "failed", .why = failure };
	} else if (sql_number(
		       "SELECT limited FROM child WHERE conversation = ?", "i",
		       c.key))
		e = (struct ending){ "max_turns",
			.why = "It was stopped at its limit of tool calls or "
			       "rounds." };
	end(req, c.key, &e);
}

void
child_time_out(struct request *req, int64_t key)
{
	child_cancel(req, key,
	    "It timed out: it was stopped at its limit of time "
	    "(maxRunSeconds).");
}
