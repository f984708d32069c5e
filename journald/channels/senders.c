#include <sodium.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/channels/chats.h"
#include "journald/channels/outbox.h"
#include "journald/channels/replies.h"
#include "journald/channels/routing.h"
#include "journald/channels/senders.h"
#include "journald/conversations.h"
#include "journald/inbox.h"
#include "journald/schedules/records.h"

#define CODE_LENGTH 8
#define CODE_LETTERS \
	"ABCDEFGHJKMNPQRSTUVWXYZ23456789" /* none that look alike */
#define NAME_CHARACTERS 100
#define REMIND_MS ((int64_t)10 * 60 * 1000)

/* Past this many the oldest code goes, but none that was told so lately. */
#define STRANGERS_MAX 100

bool
sender_is_accepted(const struct channel *c, const char *id)
{
	return sql_number("SELECT 1 FROM chat_sender"
			  " WHERE channel = ? AND id = ? AND code IS NULL",
	    "is", c->key, id);
}

static bool
make_room(struct request *req, const struct channel *c)
{
	if (sql_run("DELETE FROM chat_sender WHERE channel = ?1 AND code NOT"
		    " NULL AND at < ?2 AND (at < ?3 OR id IN (SELECT id FROM"
		    " chat_sender WHERE channel = ?1 AND code NOT NULL"
		    " ORDER BY at DESC LIMIT -1 OFFSET ?4))",
		"iiib", c->key, req->now - REMIND_MS, req->now - CODE_LIFE_MS,
		STRANGERS_MAX - 1))
		chats_sweep(c->key);
	return sql_number("SELECT count(*) FROM chat_sender"
			  " WHERE channel = ? AND code NOT NULL",
		   "i", c->key) < STRANGERS_MAX;
}

void
sender_challenge(
    struct request *req, const struct channel *c, const json_t *arrival)
{
	const char *id = json_get_string(arrival, "sender");
	char fresh[CODE_LENGTH + 1] = "";

	if (sql_number("SELECT at > ? FROM chat_sender"
		       " WHERE channel = ? AND id = ?",
		"iis", req->now - REMIND_MS, c->key, id) ||
	    !make_room(req, c))
		return;
	for (int i = 0; i < CODE_LENGTH; i++)
		fresh[i] =
		    CODE_LETTERS[randombytes_uniform(sizeof(CODE_LETTERS) - 1)];

	int64_t chat = chat_of_arrival(c, arrival);
	char_auto *name = text_preview(
	    json_get_string(arrival, "senderName") ?: "", NAME_CHARACTERS);
	char_auto *code = sql_string(
	    "INSERT INTO chat_sender VALUES (?, ?, ?3, ?4, ?5, ?6, ?7)"
	    " ON CONFLICT DO UPDATE SET name = ?3, username = ?4, chat = ?5,"
	    " at = ?6 RETURNING code",
	    "isssiis", c->key, id, name, json_get_string(arrival, "username"),
	    chat, req->now, fresh);
	outbox_notice(req, chat,
	    "This assistant answers only people whom its operator has "
	    "accepted. Give them this code: `%s`",
	    code ?: "");
}

int
sender_accept(struct request *req, struct error *err)
{
	channel_auto c = { 0 };
	const char *code;

	if (channel_find(req, &c, err) < 0 ||
	    json_read(json_object_get(req->params, "body"), err, "{s:s!}",
		"code", &code) < 0)
		return -1;

	stmt_auto *q = sql_bind(
	    "UPDATE chat_sender SET code = NULL, at = ? WHERE channel = ?"
	    " AND code = upper(trim(?)) AND at >= ?"
	    " RETURNING chat, id, name, username, at AS acceptedAt",
	    "iisi", req->now, c.key, code, req->now - CODE_LIFE_MS);
	if (!sql_row(q))
		return fail(err, ERR_NOT_FOUND,
		    "nobody waits with that code; one lasts a day, and `muster "
		    "channel show` lists them");

	json_t *sender = sql_row_json(q);
	json_object_del(sender, "chat");
	outbox_notice(req, sqlite3_column_int64(q, 0),
	    "You have been accepted. Please send your message again.");
	return reply_take(req, json_pack("{s:o}", "sender", sender));
}

static void
end_work(struct request *req, int64_t chat)
{
	sql_run(
	    "UPDATE arrival SET body = NULL WHERE chat = ? AND body NOT NULL",
	    "i", chat);
	sql_run("UPDATE chat SET username = NULL WHERE key = ?", "i", chat);
	for (int64_t conversation = 0;
	     (conversation = sql_number(
		  "SELECT min(conversation) FROM chat_conversation"
		  " WHERE chat = ? AND conversation > ?",
		  "ii", chat, conversation)) != 0;) {
		int64_t turn = conversation_live_turn(conversation);

		inbox_drop_queue(req, conversation);
		schedules_suspend(
		    conversation, "its chat's sender is no longer answered");
		if (reply_is_open(turn))
			turn_end(req, turn, OUTCOME_CANCELLED, NULL);
	}
}

/* A private chat has its sender's id. A group's work is not one member's. */
void
senders_review(struct request *req, const struct channel *c)
{
	stmt_auto *q = sql_bind(
	    "SELECT key, id, nullif(username, '') FROM chat"
	    " WHERE channel = ? AND NOT is_group AND username NOT NULL",
	    "i", c->key);
	const char *agent;

	while (sql_row(q))
		if (routing_judge(c->config,
			&(struct caller){ sql_text(q, 1), sql_text(q, 2),
			    sql_text(q, 1),
			    sender_is_accepted(c, sql_text(q, 1)) },
			&agent) < STANDING_GUEST)
			end_work(req, sqlite3_column_int64(q, 0));
}

int
sender_revoke(struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "id") ?: "";
	channel_auto c = { 0 };

	if (channel_find(req, &c, err) < 0)
		return -1;
	if (!sql_run("DELETE FROM chat_sender WHERE channel = ? AND id = ?",
		"is", c.key, id))
		return fail(err, ERR_NOT_FOUND,
		    "no sender %s was accepted by code; `muster channel show` "
		    "lists those who were",
		    id);
	senders_review(req, &c);
	return 0;
}
