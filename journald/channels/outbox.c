#include <stdarg.h>
#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/channels/outbox.h"

/* Of each that wait for one chat, so that no sender can fill the outbox. */
#define NOTICES_MAX 100

#define NOTICE_BYTES 65536
#define UNDELIVERED_KEPT 100

/* The rate is unknown after a holder's death, so its chats get a rest. */
#define REST_MS 1000

void
outbox_announce(struct request *req)
{
	hint_take(req, HINT_CHATS, json_pack("{s:s}", "push", "outbox"));
}

void
outbox_add(struct request *req, const struct outgoing *o)
{
	char_auto *detail = o->detail != NULL ? json_text(o->detail) : NULL;

	sql_run("INSERT INTO outbox (chat, conversation, kind, detail,"
		" created_at, body, blob) VALUES (?, nullif(?, 0), ?,"
		" coalesce(?, '{}'), ?, ?, ?)",
	    "iissip", o->chat, o->conversation, o->kind, detail, req->now,
	    &o->body);
	outbox_announce(req);
}

static void
add_if_room(struct request *req, const struct outgoing *o)
{
	if (sql_number(
		"SELECT count(*) FROM outbox WHERE chat = ? AND kind = ?", "is",
		o->chat, o->kind) < NOTICES_MAX)
		outbox_add(req, o);
}

void
outbox_notice(struct request *req, int64_t chat, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	char_auto *text = xvasprintf(fmt, ap);
	va_end(ap);
	text[text_fit(text, strlen(text), NOTICE_BYTES)] = '\0';
	add_if_room(req,
	    &(struct outgoing){
		chat, 0, "notice", part_of_string(text), NULL });
}

void
outbox_ask(struct request *req, int64_t chat, int64_t conversation,
    const char *text, json_t *buttons)
{
	json_auto_t *detail = json_pack("{s:O}", "buttons", buttons);

	outbox_add(req,
	    &(struct outgoing){
		chat, conversation, "question", part_of_string(text), detail });
}

void
outbox_acknowledge(
    struct request *req, int64_t chat, const char *text, const json_t *detail)
{
	add_if_room(req,
	    &(struct outgoing){
		chat, 0, "ack", part_of_string(text ?: ""), detail });
}

void
outbox_fetch(struct request *req, int64_t chat, int64_t arrival,
    const char *text, json_t *attachment)
{
	json_auto_t *detail = json_pack(
	    "{s:I,s:O}", "arrival", arrival, "attachment", attachment);

	if (!sql_number("SELECT 1 FROM outbox WHERE chat = ? AND kind = 'fetch'"
			" AND detail ->> 'arrival' = ?",
		"ii", chat, arrival))
		outbox_add(req,
		    &(struct outgoing){
			chat, 0, "fetch", part_of_string(text), detail });
}

void
outbox_note_undelivered(struct request *req, int64_t channel,
    const char *chat_id, int64_t conversation, const char *why)
{
	sql_run("INSERT INTO undelivered VALUES (?, ?, ?, (SELECT id FROM"
		" conversation WHERE key = ?), ?)",
	    "iisis", channel, req->now, chat_id, conversation, why);
	sql_run("DELETE FROM undelivered WHERE channel = ?1 AND rowid <="
		" (SELECT rowid FROM undelivered WHERE channel = ?1"
		" ORDER BY rowid DESC LIMIT 1 OFFSET ?2)",
	    "ib", channel, UNDELIVERED_KEPT);
}

bool
outbox_cut_short(int64_t chat)
{
	return sql_run("DELETE FROM outbox WHERE chat = ? AND kind = 'reply' "
		       "AND piece > 0",
	    "i", chat);
}

void
outbox_forget_conversation(struct request *req, int64_t conversation)
{
	stmt_auto *q = sql_bind(
	    "SELECT channel, id FROM outbox JOIN chat c ON c.key = chat"
	    " WHERE conversation = ?",
	    "i", conversation);

	while (sql_row(q))
		outbox_note_undelivered(req, sqlite3_column_int64(q, 0),
		    sql_text(q, 1), conversation,
		    "its conversation was deleted first");
	sql_run("DELETE FROM outbox WHERE conversation = ?", "i", conversation);
	sql_run("DELETE FROM chat_conversation WHERE conversation = ?", "i",
	    conversation);
}

void
outbox_abandon(struct request *req, int64_t channel)
{
	sql_run("UPDATE outbox SET doubt = doubt OR sending = ?, sending = 0,"
		" next_at = ? + iif(is_group, 3, 1) * ? FROM chat"
		" WHERE chat.key = chat AND channel = ? AND sending",
	    "bibi", SENDING_ANEW, req->now, REST_MS, channel);
}

void
outbox_doubt_all(void)
{
	sql_run("UPDATE outbox SET doubt = 1", "");
}
