#include <string.h>

#include "common/alloc.h"
#include "common/attached.h"
#include "common/clock.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/children/messages.h"
#include "journald/conversations.h"
#include "journald/files.h"
#include "journald/inbox.h"
#include "journald/projects/archive.h"
#include "journald/projects/references.h"
#include "journald/queue.h"
#include "journald/server.h"

#define SELECT_ITEM                                                     \
	"SELECT id, iif(steer, 'steered', 'queued') AS mode, origin,"   \
	" coalesce(preview, '') AS preview, created_at AS createdAt,"   \
	" (SELECT json_group_array(value ->> 'name') FROM"              \
	" json_each(extras) WHERE value ->> 'type' = 'file') AS files," \
	" body, blob FROM input"

static int
find_conversation(
    struct request *req, struct conversation *c, struct error *err)
{
	return conversation_find_live(
	    json_get_string(req->params, "conversationId") ?: "", c, err);
}

static int
reply_placement(struct request *req, const char *id)
{
	stmt_auto *q = sql_bind(
	    "SELECT 'turn', id FROM turn WHERE id = ?1 AND NOT legacy UNION ALL"
	    " SELECT CASE WHEN turn OR (waiting AND steer) THEN 'steered'"
	    " WHEN waiting THEN 'queued' ELSE 'removed' END,"
	    " (SELECT id FROM turn WHERE key = coalesce(i.turn, (SELECT turn"
	    "  FROM lease WHERE conversation = i.conversation AND waiting AND "
	    "steer)))"
	    " FROM input i WHERE id = ?1",
	    "s", id);

	if (!sql_row(q))
		return 0;
	return reply_take(req,
	    json_pack("{s:s,s:s,s:s*}", "id", id, "mode", sql_text(q, 0),
		"turnId", sql_text(q, 1)));
}

static int
check_sendable(
    struct request *req, const struct conversation *c, struct error *err)
{
	if (server.closing)
		return fail(err, ERR_UNAVAILABLE, "the server is stopping");
	if (archive_refuse(c->key, err) < 0)
		return -1;
	if (sql_number("SELECT status = 'disabled' FROM agent WHERE id = ?",
		"s", c->agent))
		return fail(err, ERR_STOPPED,
		    "the agent is disabled; run `muster agent enable`");
	if (c->live_turn != 0 &&
	    json_get_equals(req->params, "whenBusy", "refuse"))
		return conversation_refuse_busy(req, c, err);
	return 0;
}

static int
post(struct request *req, int64_t conversation, const char *id,
    struct error *err)
{
	json_t *files = json_object_get(req->params, "files");
	json_t *references = json_object_get(req->params, "references");
	json_auto_t *entries = json_array(); /* owns the parts' text */
	struct part parts[1 + MESSAGE_FILES_MAX + MESSAGE_REFERENCES_MAX] = {
		req->parts[0]
	};
	size_t nfiles = json_array_size(files);
	size_t count = nfiles + json_array_size(references);

	if (nfiles > MESSAGE_FILES_MAX ||
	    count - nfiles > MESSAGE_REFERENCES_MAX)
		return fail(err, ERR_INVALID,
		    "a message can have %d files and %d references",
		    MESSAGE_FILES_MAX, MESSAGE_REFERENCES_MAX);
	for (size_t i = 0; i < count; i++) {
		char_auto *entry = i < nfiles ?
		    file_entry(conversation,
			json_string_value(json_array_get(files, i)), err) :
		    reference_entry(conversation,
			json_string_value(
			    json_array_get(references, i - nfiles)),
			id, err);

		if (entry == NULL)
			return -1;
		json_array_append_new(entries, json_string(entry));
		parts[1 + i] = part_of_string(
		    json_string_value(json_array_get(entries, i)));
	}
	return inbox_post(req, conversation,
	    &(struct message){ id, .origin = "user",
		.preview = json_get_string(req->params, "preview"),
		.parts = parts, .nparts = 1 + count },
	    json_get_equals(req->params, "whenBusy", "queue") ?
		WHEN_BUSY_QUEUE :
		WHEN_BUSY_STEER,
	    err);
}

int
queue_send(struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "id");
	struct conversation c;

	if (id == NULL || req->nparts != 1)
		return fail(err, ERR_INVALID, "the message has no content");
	if (find_conversation(req, &c, err) < 0)
		return -1;
	if (inbox_find(id) != c.key &&
	    (check_sendable(req, &c, err) < 0 ||
		blobs_keep(req, c.key, err) < 0 ||
		message_admit(req, c.key, err) < 0 ||
		post(req, c.key, id, err) < 0))
		return -1;
	return reply_placement(req, id);
}

static json_t *
item_of_row(sqlite3_stmt *q)
{
	return json_pack("{s:s,s:s,s:s,s:s,s:s,s:o}", "id", sql_text(q, 0),
	    "mode", sql_text(q, 1), "origin", sql_text(q, 2), "preview",
	    sql_text(q, 3), "createdAt",
	    timestamp_of(sqlite3_column_int64(q, 4)).text, "files",
	    sql_json(q, 5));
}

int
queue_list(struct request *req, struct error *err)
{
	struct conversation c;

	if (find_conversation(req, &c, err) < 0)
		return -1;

	stmt_auto *q = sql_bind(SELECT_ITEM
	    " WHERE conversation = ? AND waiting ORDER BY " INBOX_ORDER,
	    "i", c.key);
	json_t *items = json_array();
	while (sql_row(q))
		json_array_append_new(items, item_of_row(q));
	return reply_take(req, json_pack("{s:o}", "items", items));
}

/* The key of the message that the request names, if it still waits; or -1. */
static int64_t
find_waiting(struct request *req, struct conversation *c, struct error *err)
{
	const char *id = json_get_string(req->params, "id") ?: "";

	if (find_conversation(req, c, err) < 0)
		return -1;
	if (inbox_find(id) != c->key)
		return fail(
		    err, ERR_NOT_FOUND, "the conversation has no such message");
	return sql_number("SELECT key FROM input WHERE id = ? AND waiting", "s", id) ?:
	    fail(err, ERR_CONFLICT,
		"that message no longer waits: it was delivered or removed");
}

static int
reply_item(struct request *req, int64_t key, bool with_entry)
{
	stmt_auto *q = sql_bind(SELECT_ITEM " WHERE key = ?", "i", key);

	if (!sql_row(q))
		return 0;

	struct part entry = sql_part(q, 6);
	if (with_entry)
		reply_part(req, &entry);
	return reply_take(req, item_of_row(q));
}

int
queue_get(struct request *req, struct error *err)
{
	struct conversation c;
	int64_t key = find_waiting(req, &c, err);

	return key < 0 ? -1 : reply_item(req, key, true);
}

int
queue_replace(struct request *req, struct error *err)
{
	struct conversation c;
	int64_t key = find_waiting(req, &c, err);

	if (key < 0 || blobs_keep(req, c.key, err) < 0)
		return -1;
	if (req->nparts != 1)
		return fail(err, ERR_INVALID, "the message has no content");

	char_auto *blob = sql_string(
	    "SELECT blob FROM input WHERE key = ?", "i", key);
	blob_drop(blob);
	sql_run("UPDATE input SET steer = steer AND ?, preview = ?, body = ?,"
		" blob = ? WHERE key = ?",
	    "bspi", inbox_can_steer(c.key, &req->parts[0]),
	    json_get_string(req->params, "preview"), &req->parts[0], key);
	inbox_announce(req, c.key);
	return reply_item(req, key, false);
}

int
queue_remove(struct request *req, struct error *err)
{
	struct conversation c;
	int64_t key = find_waiting(req, &c, err);

	if (key < 0)
		return -1;
	inbox_remove(req, c.key, key);
	return 0;
}

static bool
could_steer(int64_t conversation, int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT body, blob FROM input WHERE key = ?", "i", key);

	if (!sql_row(q))
		return false;

	struct part entry = sql_part(q, 0);
	return inbox_can_steer(conversation, &entry);
}

int
queue_steer(struct request *req, struct error *err)
{
	struct conversation c;
	int64_t key = find_waiting(req, &c, err);

	if (key < 0)
		return -1;
	if (!could_steer(c.key, key))
		return fail(err, ERR_CONFLICT,
		    "that message needs a turn of its own: it has images or is "
		    "very long, or the agent's settings have changed");
	sql_run("UPDATE input SET steer = 1 WHERE key = ?", "i", key);
	inbox_announce(req, c.key);
	return reply_placement(req, json_get_string(req->params, "id"));
}
