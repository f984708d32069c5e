#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/audit.h"

#define KEPT 10000
#define FIELD_CHARACTERS 300

/* Within a window, like refusals share a row; past so many, all subjects do. */
#define WINDOW_MS 600000
#define WINDOW_ROWS 100

struct row {
	const char *kind, *actor, *action, *subject, *detail, *outcome, *ref;
	char *agent, *conversation;
	int64_t count;
};
#define row_auto __attribute__((cleanup(row_clear))) struct row

static void
row_clear(struct row *r)
{
	free(r->agent);
	free(r->conversation);
}

static void
place_in_conversation(struct row *r, int64_t conversation)
{
	r->agent = sql_string("SELECT a.name FROM conversation c"
			      " JOIN agent a ON a.id = c.agent WHERE key = ?",
	    "i", conversation);
	r->conversation = sql_string("SELECT substr(id, instr(id, '/') + 1)"
				     " FROM conversation WHERE key = ?",
	    "i", conversation);
}

static void
insert(const struct request *req, const struct row *r)
{
	sql_run("INSERT INTO audit (at, last_at, count, kind, actor, action,"
		" subject, detail, outcome, agent, conversation, ref)"
		" VALUES (?1, ?1, ?3, ?4, ?5, substr(?6, 1, ?2),"
		" substr(?7, 1, ?2), substr(?8, 1, ?2), ?9, substr(?10, 1, ?2),"
		" ?11, ?12)",
	    "ibisssssssss", req->now, FIELD_CHARACTERS, r->count, r->kind,
	    r->actor, r->action, r->subject, r->detail, r->outcome, r->agent,
	    r->conversation, r->ref);
	sql_run("DELETE FROM audit WHERE kind = ?1 AND actor = ?2 AND id <="
		" (SELECT id FROM audit WHERE kind = ?1 AND actor = ?2"
		" ORDER BY id DESC LIMIT 1 OFFSET ?3)",
	    "ssb", r->kind, r->actor, KEPT);
}

int
audit_begin(struct request *req, struct error *err)
{
	row_auto r = { .kind = "admin", .outcome = "unknown", .count = 1 };

	if (json_read(req->params, err, "{s:s,s:s,s:s,s?s,s?s}", "ref", &r.ref,
		"actor", &r.actor, "action", &r.action, "subject", &r.subject,
		"detail", &r.detail) < 0)
		return -1;
	r.agent = sql_string(
	    "SELECT coalesce(?, (SELECT name FROM agent WHERE id = ?))", "ss",
	    json_get_string(req->params, "agent"),
	    json_get_string(req->params, "agentId"));
	insert(req, &r);
	return 0;
}

int
audit_end(struct request *req, struct error *err)
{
	const char *ref, *outcome;

	if (json_read(req->params, err, "{s:s,s:s!}", "ref", &ref, "outcome",
		&outcome) < 0)
		return -1;
	sql_run("UPDATE audit SET outcome = ?, ref = NULL WHERE ref = ?", "ss",
	    outcome, ref);
	return 0;
}

static bool
add_to_like(const struct request *req, const struct row *r)
{
	return sql_run("UPDATE audit SET count = count + ?, last_at = ?2"
		       " WHERE id = (SELECT id FROM audit INDEXED BY audit_time"
		       " WHERE outcome = 'refused' AND at > ?2 - ?3"
		       " AND kind = ?4 AND action = ?5"
		       " AND subject IS ?6 AND detail = ?7 AND agent IS ?8"
		       " AND conversation IS ?9)",
	    "iibssssss", r->count, req->now, WINDOW_MS, r->kind, r->action,
	    r->subject, r->detail, r->agent, r->conversation);
}

static bool
is_flooded(const struct request *req, const struct row *r)
{
	return sql_number("SELECT count(*) FROM audit INDEXED BY audit_time"
			  " WHERE outcome = 'refused' AND at > ?"
			  " AND kind = ? AND agent IS ?",
		   "iss", req->now - WINDOW_MS, r->kind,
		   r->agent) >= WINDOW_ROWS;
}

int
audit_refuse(struct request *req, struct error *err)
{
	bool host = req->from->role == ROLE_PROXY;
	row_auto r = { .kind = host ? "host" : "login",
		.actor = host ? "tool" : "stranger",
		.outcome = "refused" };
	json_int_t count;

	if (json_read(req->params, err, "{s:s,s?s,s:s,s:I}", "action",
		&r.action, "subject", &r.subject, "detail", &r.detail, "count",
		&count) < 0)
		return -1;
	if (count < 1 || count > INT32_MAX)
		return fail(err, ERR_INVALID, "a refusal's count is wrong");
	r.count = count;
	if (host)
		place_in_conversation(
		    &r, json_get_integer(req->params, "conversation"));
	sql_run("INSERT INTO meta VALUES ('refused ' || ?, ?2)"
		" ON CONFLICT DO UPDATE SET value = value + ?2",
	    "si", r.kind, r.count);
	if (add_to_like(req, &r))
		return 0;
	if (is_flooded(req, &r)) {
		free(char_steal(&r.conversation));
		r.subject = NULL;
		if (add_to_like(req, &r))
			return 0;
	}
	insert(req, &r);
	return 0;
}

void
audit_approval(struct request *req, int64_t conversation, const char *kind,
    const char *subject, const char *outcome)
{
	row_auto r = { .kind = "approval",
		.actor = req->from->role == ROLE_MGMTD	  ? "admin" :
		    json_get_string(req->params, "actor") ?:
							    "chat",
		.action = kind,
		.subject = subject,
		.outcome = outcome,
		.count = 1 };

	place_in_conversation(&r, conversation);
	insert(req, &r);
}

int
audit_list(struct request *req, struct error *err)
{
	const char *kind = NULL, *agent = NULL;
	json_int_t since = 0, before = INT64_MAX, limit;

	if (json_read(req->params, err, "{s?s,s?s,s?I,s?I,s:I!}", "kind", &kind,
		"agent", &agent, "since", &since, "before", &before, "limit",
		&limit) < 0)
		return -1;

	stmt_auto *q = sql_bind(
	    "SELECT id, at AS firstAt, last_at AS lastAt, count, kind, actor,"
	    " action, subject, detail, outcome, agent,"
	    " conversation AS conversationId FROM audit"
	    " WHERE id < ? AND last_at >= ? AND (?3 IS NULL OR kind = ?3)"
	    " AND (?4 IS NULL OR agent = ?4) ORDER BY id DESC",
	    "iiss", (int64_t)before, (int64_t)since, kind, agent);
	json_t *items = json_array();
	bool more;

	while (
	    (more = sql_row(q)) && (json_int_t)json_array_size(items) < limit) {
		before = sqlite3_column_int64(q, 0);
		json_array_append_new(items, sql_row_json(q));
	}
	return reply_take(req,
	    json_pack("{s:o,s:o*}", "items", items, "next",
		more ? json_integer(before) : NULL));
}
