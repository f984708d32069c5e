#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agents.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/children/runs.h"
#include "journald/children/views.h"
#include "journald/conversations.h"
#include "journald/notices.h"

#define RUNS_MAX 100
#define NOTICE_PAUSE_MS 1000

#define SELECT_RUNS                                                       \
	"SELECT t.id AS runId, p.agent AS agentId,"                       \
	" substr(p.id, instr(p.id, '/') + 1) AS conversationId,"          \
	" min(started_at) AS startedAt, max(ended_at) AS endedAt,"        \
	" count(*) AS workerCount, sum(ended_at IS NULL) AS activeCount," \
	" t.last_seq NOT NULL AS finalized FROM child"                    \
	" CROSS JOIN turn t ON t.key = run"                               \
	" CROSS JOIN conversation p ON p.key = parent"

static json_t *
run_of_row(sqlite3_stmt *q)
{
	json_t *run = sql_row_json(q);
	bool finalized = json_get_integer(run, "finalized") &&
	    json_get_integer(run, "activeCount") == 0;

	json_object_set_new(run, "finalized", json_boolean(finalized));
	if (!finalized)
		json_object_del(run, "endedAt");
	return run;
}

static const char *
named_agent(struct request *req, struct error *err)
{
	const char *agent = json_get_string(req->params, "agentId") ?: "";

	return agent_require(agent, err) < 0 ? NULL : agent;
}

int
run_list(struct request *req, struct error *err)
{
	const char *agent = named_agent(req, err);

	if (agent == NULL)
		return -1;

	stmt_auto *q = sql_bind(SELECT_RUNS
	    " WHERE p.agent = ? GROUP BY run ORDER BY run DESC LIMIT ?",
	    "sb", agent, RUNS_MAX);
	json_t *runs = json_array();
	while (sql_row(q))
		json_array_append_new(runs, run_of_row(q));
	return reply_take(req, json_pack("{s:o}", "runs", runs));
}

/* The key of its turn, or -1. */
static int64_t
named_run(struct request *req, struct error *err)
{
	const char *agent = named_agent(req, err);

	if (agent == NULL)
		return -1;
	return sql_number("SELECT run FROM child CROSS JOIN turn t ON t.key = run"
			  " CROSS JOIN conversation p ON p.key = parent"
			  " WHERE t.id = ? AND p.agent = ? ORDER BY run DESC",
		   "ss", json_get_string(req->params, "runId"), agent) ?:
	    fail(err, ERR_NOT_FOUND, "the agent has no such run");
}

int
run_get(struct request *req, struct error *err)
{
	int64_t run = named_run(req, err);

	if (run < 0)
		return -1;

	stmt_auto *q = sql_bind(SELECT_RUNS " WHERE run = ?", "i", run);
	stmt_auto *keys = sql_bind(
	    "SELECT conversation FROM child WHERE run = ?"
	    " AND conversation > ? ORDER BY conversation",
	    "ii", run, json_get_integer(req->params, "after"));
	if (sql_row(q))
		reply_take(req, run_of_row(q));
	return views_reply_page(req, keys,
	    (const char *[]){ "workerId", "role", "status", "model", "report",
		"question", "usage", "startedAt", "endedAt", NULL });
}

int
run_cancel_all(struct request *req, struct error *err)
{
	const char *agent = named_agent(req, err);
	const char *id = json_get_string(req->params, "conversationId") ?: "";
	error_auto absent = { 0 };
	struct conversation c;
	int stopped = 0;

	if (agent == NULL)
		return -1;
	if (conversation_find(id, &c, &absent) == 0 &&
	    strcmp(c.agent, agent) == 0)
		stopped += children_cancel(req, c.key, STOPPED_BY_USER);
	if (conversation_find_legacy(NULL, agent, id, &c))
		stopped += children_cancel(req, c.key, STOPPED_BY_USER);
	return reply_take(req, json_pack("{s:b}", "cancelled", stopped > 0));
}

int
run_command(struct request *req, struct error *err)
{
	const char *text = json_get_string(req->params, "message");
	int64_t run = named_run(req, err);
	struct child c;

	if (run < 0 ||
	    child_find(
		json_get_string(req->params, "workerId") ?: "", &c, err) < 0)
		return -1;
	if (!sql_number("SELECT run = ? FROM child WHERE conversation = ?",
		"ii", run, c.key))
		return fail(err, ERR_NOT_FOUND, "the run has no such worker");
	if (text != NULL)
		return message_send(req, &c, text, NULL, err) != NULL ? 0 : -1;
	if (!c.live)
		return fail(err, ERR_CONFLICT, "that worker has already ended");
	child_cancel(req, c.key, STOPPED_BY_USER);
	return 0;
}

void
run_changed(struct request *req, int64_t turn)
{
	due_set(req, DUE_RUN_NOTICE, turn, NOTICE_PAUSE_MS);
}

void
run_announce(struct request *req, int64_t turn)
{
	stmt_auto *q = sql_bind(
	    "SELECT 'swarm:run-changed' AS type, agent AS agentId, t.id AS "
	    "runId"
	    " FROM turn t JOIN conversation c ON c.key = conversation"
	    " WHERE t.key = ?",
	    "i", turn);

	if (sql_row(q))
		notice_take(req, sql_row_json(q));
}
