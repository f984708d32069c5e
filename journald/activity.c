#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/activity.h"

#define REASON_CHARACTERS 300

static const int64_t bounds_ms[] = { 100, 500, 1000, 5000, 15000, 60000, 300000,
	1800000 };

static struct {
	json_int_t ended[OUTCOME_INTERRUPTED + 1];
	json_int_t within[nitems(bounds_ms)];
	json_int_t total_ms;
} turns;

static json_t *
describe(const struct request *req, int64_t turn)
{
	stmt_auto *q = sql_bind(
	    "SELECT l.agent, json_quote(a.name) AS name, c.kind,"
	    " json_quote(substr(c.id, instr(c.id, '/') + 1)) AS conversation,"
	    " json_quote(t.id) AS turn, t.origin, max(? - began_at, 0) AS ms"
	    " FROM lease l JOIN turn t ON t.key = l.turn"
	    " JOIN conversation c ON c.key = l.conversation"
	    " LEFT JOIN agent a ON a.id = l.agent WHERE l.turn = ?",
	    "ii", req->now, turn);

	return sql_row(q) ? sql_row_json(q) : NULL;
}

void
activity_began(struct request *req, int64_t turn)
{
	json_t *detail = describe(req, turn);

	if (detail != NULL)
		hint_take(req, HINT_ACTIVITY, detail);
}

void
activity_ended(
    struct request *req, int64_t turn, enum outcome outcome, const char *reason)
{
	char_auto *brief = reason != NULL ?
	    text_preview(reason, REASON_CHARACTERS) :
	    NULL;
	json_t *detail = describe(req, turn);

	if (detail == NULL)
		return;
	json_object_update_new(detail,
	    json_pack("{s:i,s:s*}", "outcome", outcome, "reason", brief));
	hint_take(req, HINT_ACTIVITY, detail);
}

static void
count(enum outcome outcome, json_int_t ms)
{
	turns.ended[outcome]++;
	turns.total_ms += ms;
	for (size_t i = 0; i < nitems(bounds_ms); i++)
		turns.within[i] += ms <= bounds_ms[i];
}

/*
 * api/log_pages.c finds the agent right after the verb. A legacy client may
 * name any text as its agent, so that is shown only if there is such an agent.
 */
void
activity_publish(const json_t *d)
{
	const char *name = json_get_string(d, "name");
	const char *reason = json_get_string(d, "reason");
	char_auto *which = xasprintf("agent=%s name=%s conversation=%s turn=%s",
	    strcmp(name, "null") != 0 ? json_get_string(d, "agent") : "-", name,
	    json_get_string(d, "conversation"), json_get_string(d, "turn"));

	if (json_object_get(d, "outcome") == NULL) {
		log_info("turn started %s kind=%s origin=%s", which,
		    json_get_string(d, "kind"), json_get_string(d, "origin"));
		return;
	}

	enum outcome outcome = (enum outcome)json_get_integer(d, "outcome");
	count(outcome, json_get_integer(d, "ms"));
	log_info("turn %s %s ms=%lld%s%s", outcome_name(outcome), which,
	    json_get_integer(d, "ms"), reason != NULL ? ": " : "",
	    reason ?: "");
}

static json_t *
turn_figures(void)
{
	json_t *ended = json_object(), *within = json_array();

	for (enum outcome o = 0; o < nitems(turns.ended); o++)
		json_object_set_new(
		    ended, outcome_name(o), json_integer(turns.ended[o]));
	for (size_t i = 0; i < nitems(bounds_ms); i++)
		json_array_append_new(within,
		    json_pack("{s:I,s:I}", "ms", (json_int_t)bounds_ms[i],
			"count", turns.within[i]));
	return json_pack("{s:o,s:o,s:I}", "ended", ended, "within", within,
	    "totalMs", turns.total_ms);
}

static json_t *
agent_figures(int64_t now)
{
	struct timestamp today = timestamp_of(now);
	stmt_auto *q = sql_bind(
	    "SELECT name, status, restarts, coalesce(running, 0) AS running,"
	    " coalesce(tokens, 0) AS tokens, coalesce(cost, 0) AS cost"
	    " FROM agent a LEFT JOIN budget ON day = substr(?, 1, 10)"
	    " AND owner = a.name LEFT JOIN (SELECT agent, count(*) AS running"
	    " FROM lease GROUP BY agent) l ON l.agent = a.id ORDER BY name",
	    "s", today.text);
	json_t *agents = json_array();

	while (sql_row(q))
		json_array_append_new(agents, sql_row_json(q));
	return agents;
}

int
activity_figures(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT (SELECT count(*) FROM request WHERE state = 'pending')"
	    " AS pendingRequests,"
	    " (SELECT page_count * page_size FROM pragma_page_count,"
	    " pragma_page_size) AS databaseBytes,"
	    " (SELECT value FROM meta WHERE key = 'refused login')"
	    " AS refusedLogins,"
	    " (SELECT value FROM meta WHERE key = 'refused host')"
	    " AS refusedHosts",
	    "");

	if (sql_row(q))
		reply_take(req, sql_row_json(q));
	return reply_take(req,
	    json_pack("{s:o,s:o}", "turns", turn_figures(), "agents",
		agent_figures(req->now)));
}
