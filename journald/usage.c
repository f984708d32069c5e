#include <string.h>

#include "common/alloc.h"
#include "common/decimal.h"
#include "common/sql.h"
#include "journald/budgets.h"
#include "journald/usage.h"

#define PAGE_ROWS 200

/* The ledger has a legacy conversation's id without its agent. */
#define BELOW                                                           \
	"WITH RECURSIVE below (key) AS (SELECT conversation FROM child" \
	" CROSS JOIN conversation p ON p.key = parent"                  \
	" WHERE substr(p.id, instr(p.id, '/') + 1) = ?4 UNION ALL"      \
	" SELECT conversation FROM below JOIN child ON parent = key)"   \
	" SELECT id FROM below JOIN conversation USING (key)"

#define REPORT(names, grouping)                                     \
	"SELECT " names " coalesce(sum(calls), 0) AS calls,"        \
	" coalesce(sum(estimated), 0) AS estimatedCalls,"           \
	" coalesce(sum(unpriced), 0) AS unpricedCalls,"             \
	" coalesce(sum(input), 0) AS inputTokens,"                  \
	" coalesce(sum(output), 0) AS outputTokens,"                \
	" coalesce(sum(cache_read), 0) AS cacheReadTokens,"         \
	" coalesce(sum(cache_write), 0) AS cacheWriteTokens,"       \
	" coalesce(sum(cost), 0) AS knownCost FROM spend"           \
	" WHERE day BETWEEN coalesce(?1, '') AND coalesce(?2, '9')" \
	" AND (?3 IS NULL OR agent = ?3)"                           \
	" AND (?4 IS NULL OR conversation = ?4"                     \
	" OR conversation IN (" BELOW "))"                          \
	" " grouping " LIMIT ?5 OFFSET ?6"

static const struct {
	const char *name, *sql;
} groupings[] = {
	{ "agent", REPORT("agent,", "GROUP BY agent ORDER BY agent") },
	{ "model", REPORT("model,", "GROUP BY model ORDER BY model") },
	{ "day", REPORT("day,", "GROUP BY day ORDER BY day DESC") },
	{ "day-agent",
	    REPORT("day, agent,",
		"GROUP BY day, agent ORDER BY day DESC, agent") },
	{ "day-model",
	    REPORT("day, model,",
		"GROUP BY day, model ORDER BY day DESC, model") },
	{ "conversation",
	    REPORT("agent, conversation AS conversationId, max(day) AS day,",
		"GROUP BY agent, conversation ORDER BY max(turn) DESC") },
	{ "turn",
	    REPORT("agent, conversation AS conversationId, turn_id AS turnId,"
		   " max(day) AS day,",
		"GROUP BY turn ORDER BY turn DESC") },
};

/* A cost is text, because most readers of JSON would round a number. */
static json_t *
describe_row(sqlite3_stmt *q)
{
	json_t *row = sql_row_json(q);
	char_auto *cost = decimal_text(
	    json_get_integer(row, "knownCost"), DOLLAR_PLACES, 2);

	json_object_set_new(row, "knownCost", json_string(cost));
	json_object_set_new(row, "cost",
	    json_get_integer(row, "unpricedCalls") == 0 ? json_string(cost) :
							  json_null());
	return row;
}

/* One row past the page shows that there are more. */
static json_t *
read_rows(const char *sql, const json_t *query, int64_t offset)
{
	json_t *rows = json_array();
	stmt_auto *q = sql_bind(sql, "ssssbi", json_get_string(query, "since"),
	    json_get_string(query, "until"), json_get_string(query, "agent"),
	    json_get_string(query, "conversation"), PAGE_ROWS + 1, offset);

	while (sql_row(q))
		json_array_append_new(rows, describe_row(q));
	return rows;
}

int
usage_report(struct request *req, struct error *err)
{
	const char *by = json_get_string(req->params, "by");
	size_t i = 0;

	while (by != NULL && strcmp(by, groupings[i].name) != 0)
		if (++i == nitems(groupings))
			return fail(err, ERR_INVALID,
			    "by must be agent, conversation, turn, model or "
			    "day, or else day-agent or day-model");

	json_auto_t *total = read_rows(REPORT("", ""), req->params, 0);
	json_t *rows = read_rows(groupings[i].sql, req->params,
	    json_get_integer(req->params, "offset"));
	bool more = json_array_remove(rows, PAGE_ROWS) == 0;
	return reply_take(req,
	    json_pack("{s:s,s:o,s:b,s:O?,s:o}", "by", groupings[i].name, "rows",
		rows, "hasMore", more, "total", json_array_get(total, 0),
		"today",
		budgets_describe(
		    json_get_string(req->params, "agent"), req->now)));
}
