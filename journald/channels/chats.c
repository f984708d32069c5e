#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/blobs.h"
#include "journald/channels/chats.h"
#include "journald/conversations.h"
#include "journald/schedules/records.h"

#define ID_BYTES 256
#define TITLE_CHARACTERS 100
#define OF_CHANNEL " WHERE chat IN (SELECT key FROM chat WHERE channel = ?)"

static int64_t
find_or_make(int64_t channel, const char *id, const char *topic)
{
	sql_run("INSERT OR IGNORE INTO chat (channel, id, topic)"
		" VALUES (?, ?, ?)",
	    "iss", channel, id, topic ?: "");
	return sql_number(
	    "SELECT key FROM chat WHERE channel = ? AND id = ? AND topic = ?",
	    "iss", channel, id, topic ?: "");
}

int64_t
chat_of_arrival(const struct channel *c, const json_t *arrival)
{
	int64_t chat = find_or_make(c->key, json_get_string(arrival, "chat"),
	    json_get_string(arrival, "topic"));
	char_auto *title = text_preview(
	    json_get_string(arrival, "title") ?: "", TITLE_CHARACTERS);

	sql_run("UPDATE chat SET is_group = ?,"
		" title = coalesce(nullif(?, ''), title) WHERE key = ?",
	    "bsi", json_get_bool(arrival, "group"), title, chat);
	return chat;
}

int64_t
chat_current(int64_t chat, const char *agent)
{
	return sql_number("SELECT key FROM chat_conversation"
			  " JOIN conversation ON key = conversation"
			  " WHERE chat = ? AND current AND agent = ?"
			  " AND deleted_at IS NULL",
	    "is", chat, agent);
}

int64_t
chat_of_conversation(int64_t conversation)
{
	return sql_number(
	    "SELECT chat FROM chat_conversation WHERE conversation = ?", "i",
	    conversation);
}

int64_t
chat_at_work(int64_t chat, const char *agent)
{
	return sql_number("SELECT conversation FROM chat_conversation"
		" JOIN lease USING (conversation) WHERE chat = ? AND agent = ?"
		" ORDER BY current DESC", "is", chat, agent) ?: chat_current(chat, agent);
}

static void
leave_current(int64_t chat, const char *agent)
{
	sql_run(
	    "UPDATE chat_conversation SET current = 0 WHERE conversation = ?",
	    "i", chat_current(chat, agent));
}

static void
bind_conversation(int64_t chat, int64_t conversation)
{
	sql_run("INSERT INTO chat_conversation (conversation, chat)"
		" VALUES (?, ?2) ON CONFLICT DO UPDATE SET chat = ?2,"
		" current = 1",
	    "ii", conversation, chat);
}

int64_t
chat_converse(struct request *req, int64_t chat, const char *agent)
{
	int64_t conversation = chat_current(chat, agent);

	if (!sql_number("SELECT 1 FROM agent WHERE id = ?", "s", agent))
		return 0;
	if (conversation != 0)
		return conversation;

	char_auto *title = sql_string(
	    "SELECT name || ': ' || coalesce(title, id) FROM chat"
	    " JOIN channel ON channel.key = channel WHERE chat.key = ?",
	    "i", chat);
	conversation = conversation_open(req, agent, title);
	bind_conversation(chat, conversation);
	return conversation;
}

void
chat_start_over(struct request *req, int64_t chat, const char *agent)
{
	int64_t old = chat_current(chat, agent);

	leave_current(chat, agent);
	if (sql_number(
		"SELECT 1 FROM schedule WHERE conversation = ?", "i", old))
		schedules_move(old, chat_converse(req, chat, agent));
}

int
chat_bind(struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "chat") ?: "";
	const char *named, *topic = "";
	channel_auto channel = { 0 };
	struct conversation c;

	if (channel_find(req, &channel, err) < 0 ||
	    json_read(json_object_get(req->params, "body"), err, "{s:s,s?s!}",
		"conversationId", &named, "topic", &topic) < 0 ||
	    conversation_find_live(named, &c, err) < 0)
		return -1;
	if (strlen(id) > ID_BYTES || strlen(topic) > ID_BYTES)
		return fail(err, ERR_INVALID,
		    "the id of a chat or a topic has at most %d bytes",
		    ID_BYTES);
	if (!sql_number("SELECT kind = 'user' FROM conversation WHERE key = ?",
		"i", c.key))
		return fail(err, ERR_CONFLICT,
		    "a sub-agent's conversation cannot be a chat's");

	int64_t chat = find_or_make(channel.key, id, topic);
	leave_current(chat, c.agent);
	bind_conversation(chat, c.key);
	return 0;
}

void
chat_move(
    struct request *req, struct channel *c, const char *from, const char *to)
{
	int64_t old = sql_number(
	    "SELECT key FROM chat WHERE channel = ? AND id = ? AND topic = ''",
	    "is", c->key, from);

	channel_follow_group(req, c, from, to);
	if (old == 0 ||
	    sql_run("UPDATE OR IGNORE chat SET id = ? WHERE key = ?", "si", to,
		old))
		return;

	/* The group has already spoken under its new id. */
	int64_t new = find_or_make(c->key, to, NULL);
	sql_run("UPDATE chat_conversation SET chat = ?, current = 0"
		" WHERE chat = ?",
	    "ii", new, old);
	sql_run("UPDATE arrival SET chat = ? WHERE chat = ?", "ii", new, old);
	sql_run("UPDATE outbox SET chat = ? WHERE chat = ?", "ii", new, old);
}

void
chats_sweep(int64_t channel)
{
	sql_run("DELETE FROM chat WHERE channel = ?1 AND key NOT IN"
		" (SELECT chat FROM chat_conversation UNION"
		" SELECT chat FROM outbox UNION"
		" SELECT chat FROM arrival WHERE body NOT NULL UNION"
		" SELECT chat FROM chat_sender WHERE channel = ?1)",
	    "i", channel);
}

void
chats_forget_channel(int64_t channel)
{
	static const char *const deletions[] = {
		"DELETE FROM outbox" OF_CHANNEL,
		"DELETE FROM chat_conversation" OF_CHANNEL,
		"DELETE FROM arrival WHERE channel = ?",
		"DELETE FROM chat_sender WHERE channel = ?",
		"DELETE FROM undelivered WHERE channel = ?",
		"DELETE FROM chat WHERE channel = ?",
	};
	stmt_auto *files = sql_bind("SELECT blob FROM outbox" OF_CHANNEL
				    " AND blob NOT NULL",
	    "i", channel);

	while (sql_row(files))
		blob_drop(sql_text(files, 0));
	for (size_t i = 0; i < nitems(deletions); i++)
		sql_run(deletions[i], "i", channel);
}
