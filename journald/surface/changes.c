#include "journald/surface/changes.h"
#include "common/clock.h"
#include "common/sql.h"
#include "journald/conversations.h"
#include "journald/events.h"
#include "journald/surface/sites.h"

int
changes_turn(struct request *req, struct error *err)
{
	const char *id, *turn = NULL;
	error_auto agent_gone = { 0 };
	struct conversation c;
	site_auto s = { 0 };
	json_int_t before;

	if (json_read(req->params, err, "{s:s,s?s,s:I}", "conversationId", &id,
		"turnId", &turn, "before", &before) < 0 ||
	    conversation_find_live(id, &c, err) < 0)
		return -1;

	stmt_auto *q = sql_bind(
	    "SELECT id, first_seq, last_seq, (SELECT at FROM event"
	    " WHERE conversation = ?1 AND seq = first_seq) FROM turn"
	    " WHERE conversation = ?1 AND first_seq < ?2 AND coalesce(id = ?3, "
	    "1)"
	    " ORDER BY key DESC",
	    "iis", c.key, (int64_t)before, turn);
	if (!sql_row(q))
		return turn == NULL ?
		    0 :
		    fail(err, ERR_NOT_FOUND,
			"the conversation has no turn %.128s", turn);

	int64_t last = sqlite3_column_int64(q, 2);
	site_find(req->params, &s, &agent_gone);
	reply_take(req,
	    json_pack("{s:{s:s,s:s,s:b},s:I,s:I,s:I,s:s*}", "turn", "turnId",
		sql_text(q, 0), "startedAt",
		timestamp_of(sqlite3_column_int64(q, 3)).text, "running",
		last == 0, "conversation", c.key, "first",
		sqlite3_column_int64(q, 1), "through",
		last ?: events_last_seq(c.key), "directory", s.directory));
	return reply_take(req, json_pack("{s:b}", "more", sql_row(q)));
}
