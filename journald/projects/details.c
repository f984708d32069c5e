#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/conversations.h"
#include "journald/projects/details.h"

static bool
is_delta(const struct part *body)
{
	static const char *const starts[] = { "{\"type\":\"text_delta\"",
		"{\"type\":\"thinking_delta\"",
		"{\"type\":\"tool_use_delta\"" };

	for (size_t i = 0; i < nitems(starts); i++)
		if (body->size > strlen(starts[i]) &&
		    memcmp(body->data, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

/* Nobody has checked that a blob is JSON. */
void
details_index(int64_t conversation, int64_t seq, const struct part *body)
{
	if (is_delta(body))
		return;
	sql_run("INSERT INTO tool_event SELECT ?1, ?2, json ->> 'id',"
		" json ->> 'type' = 'tool_result' FROM (SELECT " BLOB_TEXT(
		    "e") " AS json FROM event e WHERE conversation = ?1 AND "
			 "seq = ?2)"
			 " WHERE iif(json_valid(json), json ->> 'type', '')"
			 " IN ('tool_use_start', 'tool_result')",
	    "ii", conversation, seq);
}

static void
reply_event(
    struct request *req, int64_t conversation, int64_t seq, const char *time)
{
	stmt_auto *q = sql_bind("SELECT body, blob, at FROM event WHERE "
				"conversation = ? AND seq = ?",
	    "ii", conversation, seq);

	if (!sql_row(q))
		return;

	struct part body = sql_part(q, 0);
	reply_part(req, &body);
	reply_take(req,
	    json_pack(
		"{s:s}", time, timestamp_of(sqlite3_column_int64(q, 2)).text));
}

/* The number that a result has at that path, if that is still kept. */
static json_int_t
kept_number(int64_t conversation, int64_t result, const char *path)
{
	return sql_number(
	    "SELECT number FROM event e JOIN output USING (conversation)"
	    " WHERE conversation = ? AND seq = ? AND number = " BLOB_TEXT(
		"e") " ->> ?",
	    "iis", conversation, result, path);
}

int
details_get(struct request *req, struct error *err)
{
	const char *id, *call, *turn = NULL;
	struct conversation c;

	if (json_read(req->params, err, "{s:s,s:s,s?s!}", "id", &id, "call",
		&call, "turnId", &turn) < 0 ||
	    conversation_find_live(id, &c, err) < 0)
		return -1;

	/* A call that never started has only its result. */
	stmt_auto *q = sql_bind(
	    "SELECT t.id, max(seq) FILTER (WHERE NOT ends),"
	    " max(seq) FILTER (WHERE ends) FROM tool_event i"
	    " JOIN event USING (conversation, seq) JOIN turn t ON key = turn"
	    " WHERE i.conversation = ? AND call = ? AND coalesce(t.id = ?, 1)"
	    " GROUP BY turn ORDER BY turn DESC",
	    "iss", c.key, call, turn);
	if (!sql_row(q))
		return fail(err, ERR_NOT_FOUND,
		    "the conversation has no tool call with that id");

	int64_t start = sqlite3_column_int64(q, 1);
	int64_t end = sqlite3_column_int64(q, 2);
	if (end < start)
		end = 0;
	reply_event(req, c.key, start, "startedAt");
	reply_event(req, c.key, end, "endedAt");
	return reply_take(req,
	    json_pack("{s:s,s:I,s:I}", "turnId", sql_text(q, 0), "input",
		kept_number(c.key, end, "$.details.keptInput"), "output",
		kept_number(c.key, end, "$.details.output")));
}
