#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/blobs.h"
#include "journald/channels/arrivals.h"
#include "journald/channels/chats.h"
#include "journald/channels/outbox.h"
#include "journald/channels/replies.h"
#include "journald/events.h"
#include "journald/leases.h"
#include "journald/server.h"

#define REPLY_BYTES (RECORD_MAX * 3 / 4)
#define CUT_NOTE "\n\n[The rest is too long for a chat.]"
#define FILES_MAX 20 /* that wait for one chat */

#define EVENT BLOB_TEXT("e")

static int64_t
draft_of(int64_t turn)
{
	return sql_number("SELECT key FROM outbox WHERE turn = ?", "i", turn);
}

bool
reply_is_open(int64_t turn)
{
	return draft_of(turn) != 0;
}

static void
add_delta(struct evbuffer *text, const char *delta, bool apart)
{
	size_t size = evbuffer_get_length(text);

	if (size >= REPLY_BYTES)
		return;
	if (apart && size > 0 && *delta != '\n')
		buffer_add_string(text, "\n\n");
	if (size + strlen(delta) < REPLY_BYTES)
		buffer_add_string(text, delta);
	else {
		evbuffer_add(text, delta,
		    text_fit(delta, strlen(delta), REPLY_BYTES - size));
		buffer_add_string(text, CUT_NOTE);
	}
}

/*
 * A draft keeps the text of the model's finished replies, and how far that
 * goes. What has streamed since may yet be taken back by a retry.
 */
char *
reply_text(int64_t draft)
{
	char_auto *settled = sql_string(
	    "SELECT body FROM outbox WHERE key = ?", "i", draft);
	buffer_auto *text = evbuffer_new();
	int64_t through = 0;
	bool streaming = false;

	buffer_add_string(text, settled ?: "");
	stmt_auto *q = sql_bind(
	    "SELECT e.seq, coalesce(" EVENT " ->> 'type', ''), " EVENT
	    " ->> 'text'"
	    " FROM outbox o JOIN event e"
	    " ON e.conversation = o.conversation AND e.seq > o.seq"
	    " WHERE o.key = ? ORDER BY e.seq",
	    "i", draft);
	while (sql_row(q)) {
		const char *type = sql_text(q, 1);

		if (strcmp(type, "text_delta") == 0) {
			add_delta(text, sql_text(q, 2) ?: "", !streaming);
			streaming = true;
		} else if (strcmp(type, "response") == 0) {
			free(settled);
			settled = buffer_string(text);
			streaming = false;
		} else if (strcmp(type, "agent_retry") == 0) {
			buffer_clear(text);
			buffer_add_string(text, settled ?: "");
			streaming = false;
		}
		if (!streaming)
			through = sqlite3_column_int64(q, 0);
	}
	sql_resetp(&q);
	if (through != 0)
		sql_run("UPDATE outbox SET body = ?, seq = ? WHERE key = ?",
		    "sii", settled, through, draft);
	return buffer_string(text);
}

/* Has its turn use the chat's choice of model, and tell the model where it is.
 */
static void
configure(int64_t conversation, int64_t turn)
{
	sql_run("UPDATE lease SET config = json_set(lease.config, '$.chat',"
		" h.config ->> 'adapter') FROM chat_conversation b"
		" JOIN chat c ON c.key = b.chat JOIN channel h ON h.key ="
		" c.channel WHERE b.conversation = ? AND turn = ?",
	    "ii", conversation, turn);
	sql_run(
	    "UPDATE lease SET config = json_remove(json_set(config,"
	    " '$.model', model), '$.contextTokens') FROM chat_conversation b"
	    " WHERE b.conversation = ? AND turn = ? AND model IN"
	    " (SELECT value FROM json_each(config, '$.fallbackModels'))",
	    "ii", conversation, turn);
}

void
reply_begin(struct request *req, int64_t conversation, int64_t turn,
    const char *message)
{
	int64_t chat = chat_of_conversation(conversation);

	if (chat == 0 || reply_is_open(turn))
		return;

	char_auto *cause = sql_string(
	    "SELECT id FROM arrival WHERE input = ?", "s", message);
	if (cause == NULL &&
	    sql_number(
		"SELECT origin = 'user' FROM turn WHERE key = ?", "i", turn))
		return;
	if (sql_number(
		"SELECT id = ? FROM turn WHERE key = ?", "si", message, turn))
		configure(conversation, turn);

	/* A schedule would go on spending for someone whom nobody has chosen.
	 */
	sql_run(
	    "UPDATE lease SET config = json_insert(json_insert(config,"
	    " '$.denyTools', json_array()), '$.denyTools[#]', 'schedule')"
	    " WHERE turn = ? AND (SELECT guest FROM arrival WHERE input = ?)",
	    "is", turn, message);
	sql_run("INSERT INTO outbox (chat, conversation, kind, turn, seq,"
		" detail, owed, created_at) VALUES (?, ?, 'reply', ?, ?,"
		" json_object('cause', ?5), ?5 NOT NULL, ?)",
	    "iiiisi", chat, conversation, turn, events_last_seq(conversation),
	    cause, req->now);
	outbox_announce(req);
}

/* Gives whether anything is said. A message that is out must be completed. */
static bool
complete(struct request *req, int64_t draft, const char *text)
{
	bool said = !text_blank(text);

	sql_run("UPDATE outbox SET turn = NULL, body = ?, next_at = 0,"
		" attempts = 0, problem = NULL WHERE key = ?",
	    "si", said ? text : "…", draft);
	if (!said)
		sql_run("DELETE FROM outbox WHERE key = ? AND message IS NULL"
			" AND sending != ?",
		    "ib", draft, SENDING_ANEW);
	outbox_announce(req);
	return said;
}

void
reply_break(struct request *req, int64_t turn)
{
	int64_t draft = draft_of(turn);

	if (draft == 0)
		return;
	free(reply_text(draft));

	char_auto *settled = sql_string(
	    "SELECT body FROM outbox WHERE key = ?", "i", draft);
	sql_run("INSERT INTO outbox (chat, conversation, kind, turn, seq,"
		" detail, created_at) SELECT chat, conversation, kind, turn,"
		" seq, detail, ? FROM outbox WHERE key = ?",
	    "ii", req->now, draft);
	complete(req, draft, settled ?: "");
}

void
reply_resume(struct request *req, int64_t turn)
{
	if (sql_run(
		"UPDATE outbox SET next_at = 0, typed_at = 0 WHERE turn = ?",
		"i", turn))
		outbox_announce(req);
}

static void
tell_stopped(struct request *req, int64_t chat, int64_t conversation, bool ours)
{
	int64_t dropped = sql_number(
	    "SELECT count(*) FROM input i JOIN arrival a ON a.input = i.id"
	    " WHERE conversation = ? AND waiting",
	    "i", conversation);

	if (dropped > 0)
		outbox_notice(req, chat,
		    "Stopped. Queued messages that are dropped with it: %lld.",
		    (long long)dropped);
	else if (ours)
		outbox_notice(req, chat, "Stopped.");
}

void
reply_end(struct request *req, int64_t conversation, int64_t turn,
    enum outcome outcome, const char *reason)
{
	int64_t chat = chat_of_conversation(conversation);

	if (chat == 0)
		return;

	int64_t draft = draft_of(turn);
	bool owed = sql_number(
	    "SELECT owed FROM outbox WHERE key = ?", "i", draft);
	char_auto *text = reply_text(draft);
	bool said = draft != 0 && complete(req, draft, text);

	arrivals_advance_soon(req, chat);
	if (outcome == OUTCOME_CANCELLED && !server_is_shutting_down(req))
		tell_stopped(req, chat, conversation, draft != 0);
	else if (draft == 0)
		return;
	else if (outcome == OUTCOME_FAILED)
		outbox_notice(req, chat, "The turn failed: %s", reason);
	else if (outcome != OUTCOME_COMPLETED)
		outbox_notice(req, chat,
		    "The server stopped during this turn. If no more follows, "
		    "write again.");
	else if (owed && !said)
		outbox_notice(req, chat, "The agent finished without a reply.");
}

/* A call's number rises, and comes again if its agentd dies. */
int
reply_send_file(struct request *req, struct error *err)
{
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;
	if (req->nparts != 1 || !reply_is_open(l.turn))
		return fail(err, ERR_CONFLICT, "this turn is not a chat's");
	if (!sql_run("UPDATE chat_conversation SET last_file = ?1"
		     " WHERE conversation = ? AND last_file < ?1",
		"ii", json_get_integer(req->params, "number"), l.conversation))
		return 0;

	int64_t chat = chat_of_conversation(l.conversation);
	if (sql_number("SELECT count(*) >= ? FROM outbox"
		       " WHERE chat = ? AND kind = 'file'",
		"bi", FILES_MAX, chat))
		return fail(err, ERR_CONFLICT,
		    "%d files already wait to be sent to this chat", FILES_MAX);
	if (blobs_keep(req, l.conversation, err) < 0)
		return -1;

	json_auto_t *detail = json_pack("{s:s,s:s*}", "name",
	    json_get_string(req->params, "name") ?: "file", "caption",
	    json_get_string(req->params, "caption"));
	outbox_add(req,
	    &(struct outgoing){
		chat, l.conversation, "file", req->parts[0], detail });
	reply_break(req, l.turn);
	return 0;
}
