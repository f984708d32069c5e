#include "journald/sessions.h"
#include "common/clock.h"
#include "common/sql.h"

#define LINK_MS ((int64_t)15 * 60 * 1000)
#define SESSION_MS ((int64_t)30 * 24 * 60 * 60 * 1000)
#define KEPT_MAX 256 /* of links, and of sessions; the oldest make room */

static int
reply_expiry(struct request *req, int64_t expires)
{
	if (sql_run("DELETE FROM session WHERE expires_at <= ? OR key IN "
		    "(SELECT key FROM (SELECT key,"
		    " row_number() OVER (PARTITION BY begun ORDER BY key DESC) "
		    "AS age FROM session) WHERE age > ?)",
		"ib", req->now, KEPT_MAX))
		hint_take(
		    req, HINT_FRONTS, json_pack("{s:s}", "push", "devices"));
	return reply_take(
	    req, json_pack("{s:s}", "expiresAt", timestamp_of(expires).text));
}

int
session_invite(struct request *req, struct error *err)
{
	sql_run(
	    "INSERT INTO session (digest, begun, expires_at) VALUES (?, 0, ?)",
	    "si", json_get_string(req->params, "link"), req->now + LINK_MS);
	return reply_expiry(req, req->now + LINK_MS);
}

int
session_begin(struct request *req, struct error *err)
{
	if (!sql_run("UPDATE session SET digest = ?, begun = 1, expires_at = ?"
		     " WHERE digest = ? AND NOT begun AND expires_at > ?",
		"sisi", json_get_string(req->params, "session"),
		req->now + SESSION_MS, json_get_string(req->params, "link"),
		req->now))
		return 0;
	return reply_expiry(req, req->now + SESSION_MS);
}

int
session_admit(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind("SELECT -key AS key FROM session WHERE digest "
				"= ? AND begun AND expires_at > ?",
	    "si", json_get_string(req->params, "session"), req->now);

	return sql_row(q) ?
	    reply_take(req, json_pack("{s:o}", "pass", sql_row_json(q))) :
	    0;
}

int
session_end(struct request *req, struct error *err)
{
	int64_t key = -json_get_integer(req->params, "key");
	json_int_t ended = sql_number("SELECT count(*) FROM session WHERE ? IN "
				      "(0, key) AND begun AND expires_at > ?",
	    "ii", key, req->now);

	sql_run("DELETE FROM session WHERE ? IN (0, key)", "i", key);
	hint_take(req, HINT_FRONTS, json_pack("{s:s}", "push", "devices"));
	return reply_take(req, json_pack("{s:I}", "ended", ended));
}

void
sessions_add_keys(json_t *keys, int64_t now)
{
	stmt_auto *q = sql_bind(
	    "SELECT -key FROM session WHERE begun AND expires_at > ?", "i",
	    now);

	while (sql_row(q))
		json_array_append_new(
		    keys, json_integer(sqlite3_column_int64(q, 0)));
}
