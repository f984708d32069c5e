#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/blobs.h"
#include "journald/channels/arrivals.h"
#include "journald/channels/chats.h"
#include "journald/channels/dispatch.h"
#include "journald/channels/outbox.h"
#include "journald/channels/questions.h"
#include "journald/channels/replies.h"

#define DRAFT_MS 1000
#define DRAFT_FAILED_MS 10000
#define DRAFT_BYTES 8192 /* by when its first piece no longer changes */
#define NEVER ((int64_t)1 << 60)

#define BACK_OFF_MS 1000
#define BACK_OFF_DOUBLINGS 8
#define WAIT_MAX_MS ((int64_t)24 * 3600 * 1000)

/* A message is given up after both; an attachment or a press after these. */
#define PATIENCE_MS ((int64_t)24 * 3600 * 1000)
#define ATTEMPTS_MAX 12
#define ATTEMPTS_BRIEF 5

/* A group's topics are one chat to its platform. */
#define SAME_CHAT " s.channel = c.channel AND s.id = c.id"

/* Drafts yield to all else, and a message in pieces is not broken up. */
#define SELECT_NEXT                                                           \
	"SELECT o.key, max(?1, o.next_at, h.not_before, iif(o.kind IN"        \
	" ('ack', 'fetch'), 0, (SELECT max(not_before) FROM chat s "          \
	"WHERE" SAME_CHAT                                                     \
	"))) AS due FROM (SELECT DISTINCT chat FROM outbox) w"                \
	" CROSS JOIN chat c ON c.key = w.chat"                                \
	" CROSS JOIN channel h ON h.key = c.channel AND holder = ?2"          \
	" CROSS JOIN outbox o ON o.key = (SELECT key FROM outbox"             \
	"  WHERE chat = c.key ORDER BY kind != 'ack', turn NOT NULL,"         \
	"  iif(turn, next_at, 0), piece = 0, key LIMIT 1)"                    \
	" WHERE NOT EXISTS (SELECT 1 FROM chat s JOIN outbox ON chat = s.key" \
	"  WHERE sending AND" SAME_CHAT ")"                                   \
	" ORDER BY due, o.turn NOT NULL, o.next_at, o.key LIMIT 1"

struct row {
	int64_t key, chat, conversation, turn, attempts, created_at;
	int64_t shown, typed_at, arrival;
	bool group, edit, out;
	char *kind, *chat_id;
	struct channel channel;
};

#define row_auto __attribute__((cleanup(row_clear))) struct row

static void
row_clear(struct row *r)
{
	free(r->kind);
	free(r->chat_id);
	channel_clear(&r->channel);
}

static bool
load(struct request *req, int64_t key, struct row *r)
{
	stmt_auto *q = sql_bind(
	    "SELECT chat, conversation, turn, attempts, created_at, shown,"
	    " typed_at, detail ->> 'arrival', is_group, message NOT NULL,"
	    " sending, kind, id, channel FROM outbox o JOIN chat c"
	    " ON c.key = chat JOIN channel h ON h.key = channel"
	    " WHERE o.key = ? AND holder = ?",
	    "ii", key, req->from->instance);
	int64_t *const numbers[] = { &r->chat, &r->conversation, &r->turn,
		&r->attempts, &r->created_at, &r->shown, &r->typed_at,
		&r->arrival };

	if (!sql_row(q))
		return false;
	r->key = key;
	for (size_t i = 0; i < nitems(numbers); i++)
		*numbers[i] = sqlite3_column_int64(q, (int)i);
	r->group = sqlite3_column_int(q, 8);
	r->edit = sqlite3_column_int(q, 9);
	r->out = sqlite3_column_int(q, 10);
	r->kind = xstrdup(sql_text(q, 11));
	r->chat_id = xstrdup(sql_text(q, 12));
	return channel_load(sqlite3_column_int64(q, 13), &r->channel);
}

static bool
is(const struct row *r, const char *kind)
{
	return strcmp(r->kind, kind) == 0;
}

/* The next row's key and its time, or 0. */
static int64_t
find_next(struct request *req, int64_t *due)
{
	stmt_auto *q = sql_bind(
	    SELECT_NEXT, "ii", req->now, req->from->instance);

	if (!sql_row(q))
		return 0;
	*due = sqlite3_column_int64(q, 1);
	return sqlite3_column_int64(q, 0);
}

static int
reply_wait(struct request *req)
{
	int64_t due;

	if (find_next(req, &due) == 0 || due >= NEVER)
		return 0;
	return reply_take(req, json_pack("{s:I}", "waitMs", due - req->now));
}

static void
hold_channel(const struct row *r, int64_t until)
{
	sql_run(
	    "UPDATE channel SET not_before = max(not_before, ?) WHERE key = ?",
	    "ii", until, r->channel.key);
}

static void
hold_chat(const struct row *r, int64_t until)
{
	sql_run("UPDATE chat SET not_before = max(not_before, ?) WHERE key = ?",
	    "ii", until, r->chat);
}

static void
hold_row(const struct row *r, int64_t until)
{
	sql_run(
	    "UPDATE outbox SET next_at = ? WHERE key = ?", "ii", until, r->key);
}

/* text, unless it is NULL, goes in place of the row's own body. */
static void
hand_over(struct request *req, const struct row *r, const char *kind,
    const char *text, int sending)
{
	stmt_auto *q = sql_bind(
	    "SELECT detail, body, blob, piece, message, doubt, topic"
	    " FROM outbox o JOIN chat c ON c.key = chat WHERE o.key = ?",
	    "i", r->key);

	if (!sql_row(q))
		return;

	json_t *job = sql_json(q, 0);
	struct part body = text != NULL ? part_of_string(text) : sql_part(q, 1);
	json_object_update_new(job,
	    json_pack("{s:I,s:s,s:s,s:s,s:s,s:I,s:s*,s:b}", "key", r->key,
		"kind", kind, "channel", r->channel.name, "chat", r->chat_id,
		"topic", sql_text(q, 6), "piece", sqlite3_column_int64(q, 3),
		"message", sql_text(q, 4), "doubt", sqlite3_column_int(q, 5)));
	reply_take(req, json_pack("{s:o}", "job", job));
	reply_part(req, &body);
	sql_resetp(&q);
	sql_run("UPDATE outbox SET sending = ? WHERE key = ?", "bi", sending,
	    r->key);
	hold_channel(r, req->now + r->channel.platform->gap_ms);
}

/* A quick reply is never seen as a draft, as typing comes first. */
static void
offer_draft(struct request *req, const struct row *r)
{
	const struct platform *p = r->channel.platform;
	char_auto *text = p->edits ? reply_text(r->key) : xstrdup("");
	int64_t size = (int64_t)strlen(text);

	if (question_is_pending(r->conversation)) {
		hold_row(r, NEVER);
		return;
	}
	hold_row(r, req->now + (p->edits ? DRAFT_MS : p->typing_ms));
	if (r->typed_at != 0 && size != r->shown && r->shown < DRAFT_BYTES &&
	    !text_blank(text)) {
		sql_run(
		    "UPDATE outbox SET shown = ?, typed_at = 1 WHERE key = ?",
		    "ii", size, r->key);
		hand_over(req, r, "draft", text,
		    r->edit ? SENDING_SAFELY : SENDING_ANEW);
	} else if (req->now - r->typed_at >= p->typing_ms) {
		sql_run("UPDATE outbox SET typed_at = ? WHERE key = ?", "ii",
		    req->now, r->key);
		hand_over(req, r, "typing", "", SENDING_SAFELY);
	}
}

int
dispatch_take(struct request *req, struct error *err)
{
	int64_t due, key = find_next(req, &due);
	row_auto r = { 0 };

	if (key == 0 || due > req->now || !load(req, key, &r))
		return reply_wait(req);
	if (r.turn != 0)
		offer_draft(req, &r);
	else
		hand_over(req, &r, r.kind, NULL,
		    r.edit || is(&r, "fetch") ? SENDING_SAFELY : SENDING_ANEW);
	return reply_wait(req);
}

static void
discard(const struct row *r)
{
	char_auto *blob = sql_string(
	    "DELETE FROM outbox WHERE key = ? RETURNING blob", "i", r->key);

	blob_drop(blob);
}

static void
give_up(struct request *req, const struct row *r, const char *why)
{
	discard(r);
	if (is(r, "fetch"))
		arrival_unfetched(req, r->arrival, why);
	else if (!is(r, "ack"))
		outbox_note_undelivered(
		    req, r->channel.key, r->chat_id, r->conversation, why);
	if (is(r, "file"))
		outbox_notice(
		    req, r->chat, "A file could not be sent: %s", why);
}

static bool
is_exhausted(struct request *req, const struct row *r)
{
	if (is(r, "ack") || is(r, "fetch"))
		return r->attempts >= ATTEMPTS_BRIEF;
	return r->attempts >= ATTEMPTS_MAX &&
	    req->now - r->created_at > PATIENCE_MS;
}

static void
fail_row(struct request *req, struct row *r, const char *why)
{
	const json_t *p = req->params;
	const char *moved = json_get_string(p, "movedTo");
	int64_t wait = MIN(json_get_integer(p, "waitMs"), WAIT_MAX_MS) ?:
	    BACK_OFF_MS << MIN(r->attempts, BACK_OFF_DOUBLINGS);

	sql_run("UPDATE outbox SET attempts = attempts + 1, problem = ?,"
		" doubt = doubt OR (? AND message IS NULL), shown = 0,"
		" message = iif(?, NULL, message) WHERE key = ?",
	    "sbbi", why, json_get_bool(p, "doubt"), json_get_bool(p, "lost"),
	    r->key);
	if (json_get_equals(p, "hold", "channel"))
		hold_channel(r, req->now + wait);
	else if (json_get_equals(p, "hold", "chat"))
		hold_chat(r, req->now + wait);
	if (moved != NULL)
		chat_move(req, &r->channel, r->chat_id, moved);

	/* A draft is only a courtesy, and the reply is tried for itself. */
	if (json_get_bool(p, "draft")) {
		if (r->turn != 0)
			hold_row(r, req->now + DRAFT_FAILED_MS);
	} else if (json_get_bool(p, "final") || is_exhausted(req, r))
		give_up(req, r, why);
	else if (!json_get_equals(p, "hold", "channel"))
		hold_row(r, req->now + wait);
}

static int
advance_row(struct request *req, const struct row *r, struct error *err)
{
	if (json_get_bool(req->params, "draft"))
		sql_run("UPDATE outbox SET message = coalesce(message, ?),"
			" problem = NULL WHERE key = ?",
		    "si", json_get_string(req->params, "message"), r->key);
	else if (json_get_bool(req->params, "more"))
		sql_run(
		    "UPDATE outbox SET piece = piece + 1, message = NULL,"
		    " doubt = 0, attempts = 0, problem = NULL WHERE key = ?",
		    "i", r->key);
	else {
		discard(r);
		if (is(r, "fetch"))
			return arrival_fetched(req, r->arrival, err);
	}
	return 0;
}

static int64_t
chat_gap(const struct row *r)
{
	const json_t *own = json_object_get(r->channel.config, "messageGapMs");

	if (own != NULL)
		return json_integer_value(own);
	return r->group ? r->channel.platform->group_gap_ms :
			  r->channel.platform->chat_gap_ms;
}

int
dispatch_report(struct request *req, struct error *err)
{
	const char *problem = json_get_string(req->params, "problem");
	row_auto r = { 0 };

	if (!load(req, json_get_integer(req->params, "key"), &r) || !r.out)
		return reply_wait(req);
	sql_run("UPDATE outbox SET sending = 0 WHERE key = ?", "i", r.key);
	if (json_get_bool(req->params, "spoke"))
		hold_chat(&r, req->now + chat_gap(&r));
	if (problem != NULL)
		fail_row(req, &r, problem);
	else if (advance_row(req, &r, err) < 0)
		return -1;
	return reply_wait(req);
}
