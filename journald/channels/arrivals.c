#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/blobs.h"
#include "journald/channels/arrivals.h"
#include "journald/channels/chats.h"
#include "journald/channels/commands.h"
#include "journald/channels/outbox.h"
#include "journald/channels/questions.h"
#include "journald/channels/routing.h"
#include "journald/channels/senders.h"
#include "journald/files.h"
#include "journald/inbox.h"

#define WAITING_MAX 1000
#define PREVIEW_CHARACTERS 120

/* Twice as long as any platform repeats itself. */
#define REMEMBER_MS ((int64_t)14 * 24 * 3600 * 1000)

/* A message this late is of a backlog, whose rest is awaited for a moment. */
#define LATE_MS 10000
#define SETTLE_MS 2000

#define WAITING " FROM arrival WHERE chat = ? AND body NOT NULL"

static json_t *
load(int64_t key, int64_t *chat)
{
	stmt_auto *q = sql_bind(
	    "SELECT body, chat FROM arrival WHERE key = ? AND body NOT NULL",
	    "i", key);

	if (!sql_row(q))
		return NULL;
	*chat = sqlite3_column_int64(q, 1);
	return sql_json(q, 0);
}

static void
retire(int64_t key)
{
	sql_run("UPDATE arrival SET body = NULL WHERE key = ?", "i", key);
}

static void
refuse(struct request *req, int64_t key, int64_t chat, const char *why)
{
	retire(key);
	outbox_notice(req, chat, "Your message was not passed on: %s.", why);
}

/* Several people speak in a group, so the model is told who. */
static char *
spoken_text(const json_t *a)
{
	const char *text = json_get_string(a, "text") ?: "";

	if (!json_get_bool(a, "group"))
		return xstrdup(text);
	return xasprintf("%s: %s",
	    json_get_string(a, "senderName") ?: json_get_string(a, "sender"),
	    text);
}

static void
post(struct request *req, int64_t key, int64_t conversation, const json_t *a,
    const struct part *parts, size_t nparts)
{
	char_auto *text = spoken_text(a);
	char_auto *preview = text_preview(text, PREVIEW_CHARACTERS);
	int64_t chat = chat_of_conversation(conversation);
	struct uuid id = uuid_new();
	error_auto err = { 0 };

	sql_run("UPDATE arrival SET body = NULL, input = ?, guest = ? WHERE "
		"key = ?",
	    "sbi", id.text, json_get_bool(a, "guest"), key);
	if (inbox_post(req, conversation,
		&(struct message){ id.text, .origin = "user",
		    .preview = preview, .parts = parts, .nparts = nparts },
		WHEN_BUSY_QUEUE, &err) < 0)
		refuse(req, key, chat, err.msg);
	else if (sql_number(
		     "SELECT status = 'disabled' FROM agent WHERE id = ?", "s",
		     json_get_string(a, "agent")))
		outbox_notice(req, chat,
		    "The agent is disabled. Your message waits until it is "
		    "enabled.");
	else if (question_is_pending(conversation))
		outbox_notice(req, chat,
		    "Your message is queued. The agent first "
		    "needs an answer from the buttons above, or /stop.");
}

int
arrival_fetched(struct request *req, int64_t key, struct error *err)
{
	const char *name = json_get_string(req->params, "fileName");
	int64_t chat = 0;
	json_auto_t *a = load(key, &chat);
	int64_t conversation = chat_converse(
	    req, chat, json_get_string(a, "agent"));
	char_auto *file = NULL;

	arrivals_advance_soon(req, chat);
	if (conversation == 0)
		return 0;
	if (req->nparts != (name != NULL ? 2 : 1))
		return fail(err, ERR_INVALID, "the message has no content");
	if (blobs_keep(req, conversation, err) < 0 ||
	    (name != NULL &&
		(file = file_attach(conversation, name,
		     json_get_integer(req->params, "fileSize"), &req->parts[1],
		     err)) == NULL))
		return -1;

	struct part parts[] = { req->parts[0], part_of_string(file ?: "") };
	post(req, key, conversation, a, parts, req->nparts);
	return 0;
}

void
arrival_unfetched(struct request *req, int64_t key, const char *why)
{
	char_auto *cause = xasprintf(
	    "its attachment could not be had (%s)", why);
	int64_t chat = 0;
	json_auto_t *a = load(key, &chat);

	if (a == NULL)
		return;
	refuse(req, key, chat, cause);
	arrivals_advance_soon(req, chat);
}

/* Each of these two gives false if the arrival has to wait. */
static bool
pass_message(struct request *req, int64_t key, int64_t chat, const json_t *a)
{
	int64_t conversation = chat_converse(
	    req, chat, json_get_string(a, "agent"));
	json_t *attachment = json_object_get(a, "attachment");
	char_auto *text = spoken_text(a);

	if (conversation == 0) {
		refuse(req, key, chat, "its agent has been deleted");
		return true;
	}
	if (attachment == NULL &&
	    question_take_words(
		req, chat_at_work(chat, json_get_string(a, "agent")), a)) {
		retire(key);
		return true;
	}
	if (inbox_is_full(conversation))
		return false;
	if (attachment != NULL) {
		outbox_fetch(req, chat, key, text, attachment);
		return false;
	}

	json_auto_t *entry = json_pack(
	    "{s:s,s:s}", "type", "user", "text", text);
	char_auto *body = json_text(entry);
	struct part part = part_of_string(body);
	post(req, key, conversation, a, &part, 1);
	return true;
}

static bool
pass(struct request *req, int64_t key)
{
	int64_t chat = 0;
	json_auto_t *a = load(key, &chat);

	if (a == NULL)
		return true;
	if (json_object_get(a, "press") != NULL)
		question_take_press(req, chat, a);
	else if (!command_is_known(a))
		return pass_message(req, key, chat, a);
	else if (!command_run(req, key, chat, a))
		return false;
	retire(key);
	return true;
}

/* What is urgent goes in its turn too, unless something ahead of it waits. */
void
arrivals_advance(struct request *req, int64_t chat)
{
	int64_t ready = sql_number("SELECT max(ready_at)" WAITING, "i", chat);
	int64_t key;

	if (ready > req->now) {
		due_set(req, DUE_CHAT, chat, MIN(ready - req->now, SETTLE_MS));
		return;
	}
	while ((key = sql_number(
		    "SELECT key" WAITING " ORDER BY at, key", "i", chat)) != 0)
		if (!pass(req, key) &&
		    ((key = sql_number("SELECT key" WAITING
				       " AND urgent ORDER BY at, key",
			  "i", chat)) == 0 ||
			!pass(req, key)))
			break;
}

void
arrivals_advance_soon(struct request *req, int64_t chat)
{
	if (sql_number("SELECT 1" WAITING, "i", chat))
		due_set(req, DUE_CHAT, chat, 0);
}

int
arrivals_drop_before(int64_t key)
{
	return sql_run("UPDATE arrival SET body = NULL WHERE body NOT NULL"
		       " AND (chat, body ->> 'agent') = (SELECT chat,"
		       " body ->> 'agent' FROM arrival WHERE key = ?1)"
		       " AND (at, key) < (SELECT at, key FROM arrival"
		       " WHERE key = ?1)",
	    "i", key);
}

/* Gives its key, or 0 if it has been seen before. */
static int64_t
remember(
    struct request *req, const struct channel *c, int64_t chat, const json_t *a)
{
	return sql_number(
	    "INSERT OR IGNORE INTO arrival (channel, id, chat, at,"
	    " stored_at) VALUES (?, ?, ?, ?, ?) RETURNING key",
	    "isiii", c->key, json_get_string(a, "id"), chat,
	    json_get_integer(a, "at") ?: req->now, req->now);
}

/* Gives the chat that it waits in, or 0. */
static int64_t
store(struct request *req, const struct channel *c, const json_t *a)
{
	int64_t chat = chat_of_arrival(c, a), key = remember(req, c, chat, a);
	int64_t at = json_get_integer(a, "at") ?: req->now;
	bool urgent = json_object_get(a, "press") || command_is_urgent(a);
	char_auto *body = json_text(a);

	if (key == 0)
		return 0;
	sql_run("UPDATE chat SET username = ? WHERE key = ?", "si",
	    json_get_string(a, "username") ?: "", chat);
	if (!urgent &&
	    sql_number("SELECT count(*)" WAITING, "i", chat) >= WAITING_MAX) {
		refuse(req, key, chat, "too many others wait");
		return 0;
	}
	sql_run("UPDATE arrival SET body = ?, urgent = ?, ready_at = ?"
		" WHERE key = ?",
	    "sbii", body, urgent,
	    c->platform->unordered && at < req->now - LATE_MS ?
		req->now + SETTLE_MS :
		0,
	    key);
	return chat;
}

static int64_t
admit(struct request *req, const struct channel *c, json_t *a)
{
	const char *sender = json_get_string(a, "sender"), *agent = NULL;
	enum standing standing = routing_judge(c->config,
	    &(struct caller){ sender, json_get_string(a, "username"),
		json_get_string(a, "chat"), sender_is_accepted(c, sender) },
	    &agent);

	if (standing >= STANDING_GUEST) {
		json_object_update_new(a,
		    json_pack("{s:s,s:b,s:I}", "agent", agent, "guest",
			standing == STANDING_GUEST, "storedAt", req->now));
		return store(req, c, a);
	}
	if (json_object_get(a, "press") != NULL) {
		if (remember(req, c, 0, a) != 0)
			question_refuse_press(req, chat_of_arrival(c, a), a);
	} else if (standing == STANDING_STRANGER)
		sender_challenge(req, c, a);
	return 0;
}

static int
receive(struct request *req, struct channel *c, json_t *a, json_t *chats,
    struct error *err)
{
	const char *id, *chat, *sender, *moved = NULL, *failure = NULL;

	if (json_read(a, err, "{s:s,s:s,s?s,s?s}", "id", &id, "chat", &chat,
		"movedTo", &moved, "failure", &failure) < 0)
		return -1;
	if (moved != NULL)
		chat_move(req, c, chat, moved);
	else if (failure != NULL) {
		if (remember(req, c, 0, a) != 0)
			outbox_note_undelivered(req, c->key, chat, 0, failure);
	} else if (json_read(a, err, "{s:s}", "sender", &sender) < 0)
		return -1;
	else
		json_array_append_new(chats, json_integer(admit(req, c, a)));
	return 0;
}

int
arrivals_receive(struct request *req, struct error *err)
{
	json_auto_t *chats = json_array();
	channel_auto c = { 0 };
	json_t *item;
	size_t i;

	if (channel_find(req, &c, err) < 0)
		return -1;
	json_array_foreach (json_object_get(req->params, "arrivals"), i, item)
		if (receive(req, &c, item, chats, err) < 0)
			return -1;
	json_array_foreach (chats, i, item)
		arrivals_advance(req, json_integer_value(item));
	sql_run("DELETE FROM arrival WHERE key IN (SELECT key FROM arrival a"
		" WHERE stored_at < ? AND body IS NULL AND NOT EXISTS (SELECT 1"
		" FROM input WHERE id = a.input AND waiting) LIMIT 1000)",
	    "i", req->now - REMEMBER_MS);
	return 0;
}
