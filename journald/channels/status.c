#include "journald/channels/status.h"
#include "common/sql.h"
#include "journald/channels/registry.h"
#include "journald/channels/senders.h"

#define LISTED " LIMIT 1000"

#define OWED                                                                   \
	" FROM outbox JOIN chat c ON c.key = chat WHERE c.channel = h.key AND" \
	" turn IS NULL AND kind NOT IN ('ack', 'fetch')"

#define SELECT_BRIEF                                                          \
	"SELECT name, adapter, account, CASE WHEN problem NOT NULL THEN"      \
	" 'failing' WHEN holder THEN 'running' ELSE 'starting' END AS state," \
	" problem, waiting, undelivered FROM (SELECT key, name, holder,"      \
	" config ->> 'adapter' AS adapter, account, coalesce(problem,"        \
	" (SELECT problem" OWED " AND problem NOT NULL)) AS problem,"         \
	" (SELECT count(*)" OWED ") AS waiting, (SELECT count(*) FROM"        \
	" undelivered WHERE channel = h.key) AS undelivered FROM channel h)"

/* Resets the statement. */
static json_t *
rows_take(sqlite3_stmt *given)
{
	stmt_auto *q = given;
	json_t *rows = json_array();

	while (sql_row(q))
		json_array_append_new(rows, sql_row_json(q));
	return rows;
}

int
channel_status_list(struct request *req, struct error *err)
{
	return reply_take(req,
	    json_pack("{s:o}", "channels",
		rows_take(sql_bind(SELECT_BRIEF " ORDER BY key", ""))));
}

int
channel_status_get(struct request *req, struct error *err)
{
	channel_auto c = { 0 };

	if (channel_find(req, &c, err) < 0)
		return -1;

	stmt_auto *q = sql_bind(SELECT_BRIEF " WHERE key = ?", "i", c.key);
	if (sql_row(q))
		reply_take(req, sql_row_json(q));
	return reply_take(req,
	    json_pack("{s:o,s:o,s:o,s:o}", "strangers",
		rows_take(sql_bind(
		    "SELECT code, id, name, username, at AS askedAt FROM"
		    " chat_sender WHERE channel = ? AND code NOT NULL"
		    " AND at >= ? ORDER BY at",
		    "ii", c.key, req->now - CODE_LIFE_MS)),
		"senders",
		rows_take(
		    sql_bind("SELECT id, name, username, at AS acceptedAt FROM"
			     " chat_sender WHERE channel = ? AND code IS NULL"
			     " ORDER BY at DESC" LISTED,
			"i", c.key)),
		"chats",
		rows_take(sql_bind(
		    "SELECT h.id, nullif(topic, '') AS topic, h.title, agent AS"
		    " agentId, c.id AS conversationId, updated_at AS updatedAt"
		    " FROM chat h JOIN chat_conversation ON chat = h.key AND"
		    " current JOIN conversation c ON c.key = conversation"
		    " WHERE channel = ? AND deleted_at IS NULL"
		    " ORDER BY updated_at DESC" LISTED,
		    "i", c.key)),
		"failures",
		rows_take(
		    sql_bind("SELECT at AS failedAt, chat, conversation AS"
			     " conversationId, problem FROM undelivered"
			     " WHERE channel = ? ORDER BY rowid DESC",
			"i", c.key))));
}
