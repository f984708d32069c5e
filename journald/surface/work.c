#include "journald/surface/work.h"
#include "common/clock.h"
#include "common/json.h"
#include "common/sql.h"

#define EVENTS_BACK 256

/* An engine's calls have no rows. Its last call runs until something else is
 * said. */
static json_t *
engine_tool(int64_t conversation)
{
	stmt_auto *q = sql_bind(
	    "SELECT type, iif(type = 'tool_use_start', text ->> 'name', NULL)"
	    " FROM (SELECT CAST(body AS TEXT) AS text,"
	    " CAST(body AS TEXT) ->> 'type' AS type FROM event"
	    " WHERE conversation = ? ORDER BY seq DESC LIMIT ?)"
	    " WHERE type IS NULL OR type NOT IN ('tool_use_delta', 'question',"
	    " 'activity', 'engine_silent') LIMIT 1",
	    "ib", conversation, EVENTS_BACK);

	return sql_row(q) ? json_string(sql_text(q, 1)) : NULL;
}

static json_t *
time_or_null(int64_t ms)
{
	return ms != 0 ? json_string(timestamp_of(ms).text) : json_null();
}

json_t *
work_describe(void)
{
	stmt_auto *q = sql_bind(
	    "SELECT c.id, c.key, l.began_at, e.turn, suspect, stopping,"
	    " (SELECT name FROM open_call o WHERE o.turn = l.turn"
	    "  AND (started OR waiting)),"
	    " (SELECT count(*) FROM input i WHERE i.conversation = c.key"
	    "  AND waiting AND NOT quiet),"
	    " (SELECT count(*) FROM request r WHERE r.turn = l.turn"
	    "  AND state = 'pending'), retry_at NOT NULL"
	    " FROM (SELECT conversation AS busy FROM lease"
	    "  UNION SELECT conversation FROM input INDEXED BY input_waiting"
	    "  WHERE waiting AND NOT quiet"
	    "  UNION SELECT conversation FROM delegation WHERE retry_at)"
	    " CROSS JOIN conversation c ON c.key = busy"
	    " LEFT JOIN lease l ON l.conversation = busy"
	    " LEFT JOIN delegation d ON d.conversation = busy"
	    " LEFT JOIN engine_turn e ON e.turn = l.turn"
	    " WHERE kind IN ('user', 'subagent') AND deleted_at IS NULL"
	    " LIMIT ?",
	    "b", WORK_MAX);
	json_t *work = json_object();

	while (sql_row(q)) {
		int64_t since = sqlite3_column_int64(q, 2);

		json_object_set_new(work, sql_text(q, 0),
		    json_pack("{s:b,s:b,s:b,s:o?,s:o,s:i,s:i,s:b}", "active",
			since != 0, "suspect", sqlite3_column_int(q, 4),
			"stopping", sqlite3_column_int(q, 5), "tool",
			sqlite3_column_int64(q, 3) != 0 ?
			    engine_tool(sqlite3_column_int64(q, 1)) :
			    json_string(sql_text(q, 6)),
			"since", time_or_null(since), "queued",
			sqlite3_column_int(q, 7), "pending",
			sqlite3_column_int(q, 8), "retryWaiting",
			sqlite3_column_int(q, 9)));
	}
	return work;
}
