#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agents.h"
#include "journald/blobs.h"
#include "journald/events.h"
#include "journald/history.h"

int
history_reply_follow(
    struct request *req, int64_t conversation, int64_t after, int64_t attach)
{
	return reply_take(req,
	    json_pack("{s:I,s:I,s:I,s:I,s:I}", "conversation", conversation,
		"after", after, "through", events_last_seq(conversation),
		"attach", attach, "live",
		sql_number("SELECT turn FROM lease WHERE conversation = ?", "i",
		    conversation)));
}

/* A restore or a power cut can leave a client ahead of the journal. */
static int
check_since(int64_t conversation, int64_t since, struct error *err)
{
	long long last = events_last_seq(conversation);

	if (since > last)
		return fail(err, ERR_INVALID,
		    "sinceSeq is beyond the last entry, %lld; fetch the "
		    "conversation again",
		    last);
	return 0;
}

static int
check_owner(const struct conversation *c, const char *agent, struct error *err)
{
	if (strcmp(c->agent, agent) != 0)
		return fail(err, ERR_NOT_FOUND,
		    "agent %s has no such conversation", agent);
	return 0;
}

/* Without sinceSeq, it is a subscription alone. */
int
history_resume(struct request *req, struct error *err)
{
	const char *agent, *id, *turn;
	struct conversation c;
	json_int_t since = -1;

	if (json_read(req->params, err, "{s:s,s:s,s:s,s?I!}", "agentId", &agent,
		"conversationId", &id, "id", &turn, "sinceSeq", &since) < 0 ||
	    conversation_find_live(id, &c, err) < 0 ||
	    check_owner(&c, agent, err) < 0 ||
	    check_since(c.key, since, err) < 0)
		return -1;
	/* Either way the socket subscribes, and so gets a turn that no user
	 * began. */
	int64_t named = sql_number(
	    "SELECT key FROM turn WHERE key = ? AND id = ? AND ?", "isb",
	    c.live_turn, turn, since >= 0);
	int64_t subscribed = sql_number(
	    "SELECT key FROM turn WHERE key = ? AND origin != 'user'", "i",
	    c.live_turn);
	reply_take(req, json_pack("{s:b}", "subscription", named == 0));
	return history_reply_follow(req, c.key,
	    since >= 0 ? since : events_last_seq(c.key),
	    named != 0 ? named : subscribed);
}

int
history_replay(struct request *req, struct error *err)
{
	error_auto absent = { 0 };
	const char *agent, *id;
	struct conversation c, twin;
	json_int_t since;

	if (json_read(req->params, err, "{s:s,s:s,s:I!}", "agentId", &agent,
		"conversationId", &id, "sinceSeq", &since) < 0)
		return -1;
	if (conversation_find(id, &c, &absent) < 0 &&
	    !conversation_find_legacy(NULL, agent, id, &c))
		return agent_require(agent, err);
	if (check_owner(&c, agent, err) < 0)
		return -1;
	if (c.deleted)
		return 0;
	if (events_last_seq(c.key) == 0 &&
	    conversation_find_legacy(NULL, agent, id, &twin))
		c = twin;
	if (check_since(c.key, since, err) < 0)
		return -1;
	return history_reply_follow(req, c.key, since, 0);
}

/* The reason is in the turn's last entry, which is not an event. */
static void
add_error(int64_t conversation, json_t *message)
{
	if (!json_get_equals(message, "status", "failed") &&
	    !json_get_equals(message, "status", "interrupted"))
		return;

	char_auto *error = sql_string(
	    "SELECT " BLOB_TEXT("e") " ->> 'error'"
				     " FROM event e WHERE conversation = ? AND "
				     "seq = ? AND kind = 'error'",
	    "ii", conversation, json_get_integer(message, "lastSeq"));
	if (error != NULL)
		json_object_set_new(message, "error", json_string(error));
}

/*
 * A page of messages, newest first and without content. An assistant's is the
 * events from firstSeq to lastSeq, and a user's comes from history_content.
 */
int
history_messages(struct request *req, struct error *err)
{
	json_int_t before = INT64_MAX, limit;
	struct conversation c;
	const char *id;
	int errors = false;

	if (json_read(req->params, err, "{s:s,s:I,s?I,s?b!}", "id", &id,
		"limit", &limit, "before", &before, "errors", &errors) < 0 ||
	    conversation_find_live(id, &c, err) < 0)
		return -1;

	int64_t through = events_last_seq(c.key);
	stmt_auto *q = sql_bind(
	    "SELECT m.id, ? AS conversationId, t.id AS turnId, ordinal, role,"
	    " status, origin, created_at AS createdAt, updated_at AS updatedAt,"
	    " first_seq AS firstSeq, coalesce(last_seq, ?) AS lastSeq"
	    " FROM message m CROSS JOIN turn t ON t.key = m.turn"
	    " WHERE m.conversation = ? AND ordinal < ? ORDER BY ordinal DESC",
	    "siii", id, through, c.key, before);
	json_t *items = json_array();
	bool more;
	while (
	    (more = sql_row(q)) && (json_int_t)json_array_size(items) < limit)
		json_array_append_new(items, sql_row_json(q));
	for (size_t i = 0; errors && i < json_array_size(items); i++)
		add_error(c.key, json_array_get(items, i));
	return reply_take(req,
	    json_pack("{s:I,s:o,s:b,s:I}", "conversation", c.key, "items",
		items, "more", more, "throughSeq", through));
}

int
history_content(struct request *req, struct error *err)
{
	json_int_t conversation, ordinal;

	if (json_read(req->params, err, "{s:I,s:I!}", "conversation",
		&conversation, "ordinal", &ordinal) < 0)
		return -1;

	stmt_auto *q = sql_bind("SELECT body, blob FROM message"
				" WHERE conversation = ? AND ordinal = ?",
	    "ii", conversation, ordinal);
	if (!sql_row(q))
		return fail(err, ERR_GONE, "the conversation was deleted");

	struct part content = sql_part(q, 0);
	reply_part(req, &content);
	return 0;
}

void
history_reply_announcement(struct request *req, int64_t turn)
{
	stmt_auto *q = sql_bind(
	    "SELECT origin, kind, t.request_id FROM turn t"
	    " JOIN conversation c ON c.key = conversation WHERE t.key = ?"
	    " AND (origin != 'user' OR kind = 'subagent')",
	    "i", turn);

	if (sql_row(q))
		reply_take(req,
		    json_pack("{s:{s:s,s:s,s:s*}}", "announcement", "origin",
			sql_text(q, 0), "kind", sql_text(q, 1), "requestId",
			sql_text(q, 2)));
}

int
history_unasked(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT key, conversation, first_seq - 1 AS after,"
	    " coalesce(last_seq, first_seq) AS through, iif(last_seq, 0, key) "
	    "AS attach,"
	    " iif(last_seq, 0, key) AS live FROM turn WHERE conversation = ?"
	    " AND origin != 'user' AND first_seq > ? ORDER BY first_seq",
	    "ii", json_get_integer(req->params, "conversation"),
	    json_get_integer(req->params, "after"));

	if (!sql_row(q))
		return 0;
	history_reply_announcement(req, sqlite3_column_int64(q, 0));
	reply_take(req, json_pack("{s:b}", "subscription", true));
	return reply_take(req, sql_row_json(q));
}
