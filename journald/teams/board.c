#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/calls.h"
#include "journald/conversations.h"
#include "journald/teams/board.h"
#include "journald/teams/delegations.h"
#include "journald/teams/executors.h"
#include "journald/teams/records.h"
#include "journald/teams/reports.h"
#include "journald/teams/routing.h"

#define OTHERS_SHOWN 10
#define CELL_CHARACTERS 1000

/* Of a delegation that is running. */
static json_t *
condition_of(int64_t key)
{
	char_auto *condition = sql_string(
	    "SELECT CASE WHEN stopped_by NOT NULL OR stopping THEN 'stopping'"
	    " WHEN retry_at NOT NULL"
	    "  THEN 'awaiting continuation ' || retries || '/' || ?2"
	    " WHEN suspect THEN 'suspected stuck'"
	    " WHEN (SELECT CAST(body AS TEXT) ->> 'type' FROM event"
	    "  WHERE conversation = ?1 ORDER BY seq DESC LIMIT 1)"
	    "  = 'agent_retry' THEN 'engine retrying'"
	    " WHEN EXISTS (SELECT 1 FROM request r WHERE r.turn = l.turn"
	    "  AND state = 'pending') THEN 'waiting for the user' END"
	    " FROM delegation d LEFT JOIN lease l USING (conversation)"
	    " LEFT JOIN engine_turn e ON e.turn = l.turn"
	    " WHERE conversation = ?1",
	    "ib", key, EXECUTOR_RETRIES);

	return condition != NULL ? json_string(condition) : json_null();
}

json_t *
board_entry(int64_t key, int64_t now)
{
	static const char *const flags[] = { "hard", "supplemental",
		"reportWaiting" };
	stmt_auto *q = sql_bind(
	    "SELECT c.id AS session, c.agent AS agentId, c.agent_name AS role,"
	    " l.id AS leadSessionId, l.agent AS leadProfileId, task, type, "
	    "hard,"
	    " d.status, reason, stopped_by AS stoppedBy, continued,"
	    " supplemental, " REPORT_WAITS " AS reportWaiting,"
	    " accepted_at AS acceptedAt, d.ended_at AS endedAt,"
	    " max(coalesce(d.ended_at, ?2) - accepted_at, 0) AS elapsedMs"
	    " FROM delegation d JOIN conversation c ON c.key = conversation"
	    " JOIN conversation l ON l.key = lead WHERE conversation = ?1",
	    "ii", key, now);

	if (!sql_row(q))
		return NULL;

	json_t *entry = sql_row_json(q);
	for (size_t i = 0; i < nitems(flags); i++)
		json_object_set(entry, flags[i],
		    json_boolean(json_get_integer(entry, flags[i])));
	json_object_set_new(entry, "condition",
	    json_get_equals(entry, "status", "running") ? condition_of(key) :
							  json_null());
	return entry;
}

json_t *
board_source(int64_t key)
{
	json_t *entry = board_entry(key, 0);

	json_object_del(entry, "elapsedMs");
	return entry;
}

#define OF_LEADS                                                             \
	" (?1 = 0 OR lead = ?1) AND (?2 IS NULL OR lead IN (SELECT key FROM" \
	" conversation JOIN team t ON t.lead = agent WHERE body ->> 'id' = " \
	"?2))"

/* What is open, and so many of the latest others; with -1, all of them. */
static sqlite3_stmt *
select_shown(int64_t lead, const char *team, int others, int64_t after)
{
	return sql_bind(
	    "SELECT conversation FROM delegation d WHERE conversation > ?4 "
	    "AND" OF_LEADS " AND (ended_at IS NULL OR " REPORT_WAITS
	    " OR conversation IN (SELECT conversation FROM delegation d "
	    "WHERE" OF_LEADS " AND ended_at NOT NULL AND NOT " REPORT_WAITS
	    " ORDER BY ended_at DESC LIMIT ?3)) ORDER BY conversation",
	    "isbi", lead, team, others, after);
}

int
board_list(struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "conversationId");
	struct conversation lead = { 0 };

	if (id != NULL && conversation_find_live(id, &lead, err) < 0)
		return -1;

	stmt_auto *q = select_shown(lead.key,
	    json_get_string(req->params, "teamId"), id ? -1 : OTHERS_SHOWN,
	    json_get_integer(req->params, "after"));
	while (sql_row(q)) {
		int64_t key = sqlite3_column_int64(q, 0);
		json_auto_t *entry = board_entry(key, req->now);
		char_auto *text = json_text(entry);
		struct part part = part_of_string(text);

		if (reply_part(req, &part))
			return reply_take(req, json_pack("{s:I}", "next", key));
	}
	return 0;
}

/* No cell's text can begin another cell or row. */
static void
add_row(struct evbuffer *out, const char *const *cells)
{
	for (; *cells != NULL; cells++) {
		char_auto *line = text_preview(*cells, CELL_CHARACTERS);

		buffer_add_string(out, "| ");
		for (const char *c = line; *c != '\0'; c++)
			evbuffer_add_printf(
			    out, *c == '|' || *c == '\\' ? "\\%c" : "%c", *c);
		buffer_add_string(out, " ");
	}
	buffer_add_string(out, "|\n");
}

#define ROW(out, ...) add_row(out, (const char *[]){ __VA_ARGS__, NULL })

static void
add_delegation(struct evbuffer *out, int64_t key, int64_t now)
{
	json_auto_t *d = board_entry(key, now);
	const char *condition = json_get_string(d, "condition");
	buffer_auto *state = evbuffer_new();

	buffer_add_string(state, json_get_string(d, "status"));
	if (json_get_equals(d, "status", "running"))
		evbuffer_add_printf(state, ", %lld s%s%s",
		    json_get_integer(d, "elapsedMs") / 1000,
		    condition != NULL ? ", " : "", condition ?: "");
	if (json_get_bool(d, "reportWaiting"))
		buffer_add_string(state, ", report waiting");

	char_auto *status = buffer_string(state);
	char_auto *kind = xasprintf("%s, %s", json_get_string(d, "type"),
	    json_get_bool(d, "hard") ? "hard" : "routine");
	char_auto *reused = xasprintf("%lld", json_get_integer(d, "continued"));
	ROW(out, json_get_string(d, "session"), json_get_string(d, "role"),
	    json_get_string(d, "task"), kind, status, reused);
}

static void
add_delegations(struct evbuffer *out, int64_t lead, int64_t only, int64_t now)
{
	stmt_auto *q = select_shown(lead, NULL, OTHERS_SHOWN, 0);

	ROW(out, "Session", "Role", "Task", "Type", "Status", "Reused");
	ROW(out, "-", "-", "-", "-", "-", "-");
	if (only != 0)
		add_delegation(out, only, now);
	while (only == 0 && sql_row(q))
		add_delegation(out, sqlite3_column_int64(q, 0), now);
}

static char *
describe_pick(const json_t *team, const char *type, bool hard)
{
	const json_t *pick = routing_pick(team, type, hard);

	return sql_string("SELECT name || coalesce(' on ' || ?, '')"
			  " || coalesce(', thinking ' || ?, '')"
			  " FROM agent WHERE id = ?",
	    "sss", json_get_string(pick, "model"),
	    json_get_string(pick, "thinking"),
	    json_get_string(pick, "profile"));
}

static void
add_roles(struct evbuffer *out, const json_t *team)
{
	const json_t *each;
	size_t i;

	ROW(out, "Member", "Role", "Engine", "Model");
	ROW(out, "-", "-", "-", "-");
	json_array_foreach (json_object_get(team, "members"), i, each) {
		stmt_auto *q = sql_bind(
		    "SELECT name, coalesce(config ->> 'role', ''),"
		    " coalesce(config ->> 'engine', 'native'),"
		    " coalesce(config ->> 'model', '') FROM agent WHERE id = ?",
		    "s", json_string_value(each));

		if (sql_row(q))
			ROW(out, sql_text(q, 0), sql_text(q, 1), sql_text(q, 2),
			    sql_text(q, 3));
	}
	buffer_add_string(out, "\n");
	ROW(out, "Type", "Name", "When", "Routine", "Hard");
	ROW(out, "-", "-", "-", "-", "-");
	json_array_foreach (json_object_get(team, "types"), i, each) {
		const char *id = json_get_string(each, "id");
		char_auto *routine = describe_pick(team, id, false);
		char_auto *hard = describe_pick(team, id, true);

		ROW(out, id, json_get_string(each, "name"),
		    json_get_string(each, "when"), routine ?: "nobody",
		    hard ?: "nobody");
	}
	evbuffer_add_printf(out, "\nDelegations that can run at once: %lld\n",
	    json_get_integer(team, "parallel"));
}

json_t *
board_tool(struct request *req, const struct tool_use *use, struct error *err)
{
	const char *table = "delegations", *session = NULL;
	int64_t lead = use->lease.conversation, only = 0;
	json_auto_t *team = team_of_lead(lead);
	buffer_auto *out = evbuffer_new();

	if (json_read(tool_input(use), err, "{s?s,s?s!}", "table", &table,
		"session", &session) < 0 ||
	    (session != NULL &&
		(only = delegation_find(lead, session, err)) < 0))
		return NULL;
	if (strcmp(table, "delegations") == 0)
		add_delegations(out, lead, only, req->now);
	else if (strcmp(table, "roles") != 0)
		fail(err, ERR_INVALID, "table must be delegations or roles");
	else if (session != NULL)
		fail(err, ERR_INVALID, "session goes only with delegations");
	else if (team == NULL)
		fail(err, ERR_CONFLICT, "you no longer lead a team");
	else
		add_roles(out, team);

	char_auto *text = buffer_string(out);
	return err->code == ERR_NONE ? call_result(false, "%s", text) : NULL;
}
