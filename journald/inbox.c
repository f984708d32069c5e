#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/channels/replies.h"
#include "journald/children/life.h"
#include "journald/context.h"
#include "journald/engines/turns.h"
#include "journald/events.h"
#include "journald/inbox.h"
#include "journald/notices.h"
#include "journald/notifications.h"
#include "journald/projects/archive.h"
#include "journald/projects/references.h"
#include "journald/projects/settings.h"
#include "journald/server.h"
#include "journald/teams/leads.h"

#define WAITING_MAX 100

/* An event repeats a steering message, and must fit a record. */
#define STEERING_MAX (RECORD_MAX / 2)

#define OF_CONVERSATION " WHERE conversation = ? AND waiting"

/* A message that was read from its row. */
struct stored {
	char *id, *origin, *preview, *request_id;
	struct part *parts;
	size_t nparts;
};

#define stored_auto __attribute__((cleanup(stored_clear))) struct stored

static void
stored_clear(struct stored *s)
{
	for (size_t i = 0; i < s->nparts; i++)
		free((char *)s->parts[i].data);
	free(s->parts);
	free(s->id);
	free(s->origin);
	free(s->preview);
	free(s->request_id);
}

static char *
copy_column(sqlite3_stmt *q, int column)
{
	return sql_text(q, column) ? xstrdup(sql_text(q, column)) : NULL;
}

static bool
load(int64_t key, struct stored *s)
{
	stmt_auto *q = sql_bind("SELECT id, origin, preview,"
				" iif(origin = 'notification', '[]', extras), "
				"body, blob, request_id"
				" FROM input WHERE key = ?",
	    "i", key);

	if (!sql_row(q))
		return false;

	json_auto_t *extras = sql_json(q, 3);
	struct part entry = sql_part(q, 4);
	*s = (struct stored){ copy_column(q, 0), copy_column(q, 1),
		copy_column(q, 2), copy_column(q, 6),
		.nparts = 1 + json_array_size(extras) };
	s->parts = xcalloc(s->nparts, sizeof(*s->parts));
	entry.data = xstrndup(entry.data, entry.size);
	s->parts[0] = entry;
	for (size_t i = 1; i < s->nparts; i++)
		s->parts[i] = part_of_string(
		    json_text(json_array_get(extras, i - 1)));
	return true;
}

bool
inbox_is_full(int64_t conversation)
{
	return sql_number("SELECT count(*) FROM input" OF_CONVERSATION
			  " AND origin != 'notification'",
		   "i", conversation) >= WAITING_MAX;
}

static int
store(struct request *req, int64_t conversation, const struct message *m,
    bool steer, struct error *err)
{
	json_auto_t *extras = json_array();

	if (inbox_is_full(conversation))
		return fail(err, ERR_BUSY,
		    "%d messages already wait in this conversation",
		    WAITING_MAX);
	for (size_t i = 1; i < m->nparts; i++)
		json_array_append_new(extras,
		    json_loadb(m->parts[i].data, m->parts[i].size, 0, NULL));

	char_auto *text = json_text(extras);
	sql_run("INSERT INTO input (conversation, id, origin, steer, preview,"
		" created_at, extras, body, blob, request_id)"
		" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	    "issbsisps", conversation, m->id, m->origin, steer, m->preview,
	    req->now, text, &m->parts[0], m->request_id);
	return 0;
}

void
inbox_announce(struct request *req, int64_t conversation)
{
	char_auto *id = sql_string(
	    "SELECT id FROM conversation WHERE key = ? AND kind = 'user'", "i",
	    conversation);

	engine_wake(req, conversation);
	if (id != NULL)
		notice_take(req,
		    json_pack("{s:s,s:s}", "type", "queue:changed",
			"conversationId", id));
}

int64_t
inbox_find(const char *id)
{
	return sql_number(
	    "SELECT conversation FROM input WHERE id = ?1 UNION ALL"
	    " SELECT conversation FROM turn WHERE id = ?1 AND NOT legacy",
	    "s", id);
}

/* A turn keeps the settings that it began with, which a sender would not
 * expect. */
bool
inbox_can_steer(int64_t conversation, const struct part *entry)
{
	char_auto *next = settings_config(conversation);

	return !entry->blob && entry->size <= STEERING_MAX &&
	    sql_number(
		"SELECT CAST(coalesce(?, ?) AS TEXT) -> 'images' IS NULL", "p",
		entry) &&
	    sql_number("SELECT json_extract(l.config, '$.model', '$.thinking', "
		       "'$.tier')"
		       " = json_extract(?, '$.model', '$.thinking', '$.tier')"
		       " FROM lease l WHERE conversation = ?",
		"si", next, conversation);
}

int
inbox_post(struct request *req, int64_t conversation,
    const struct message *given, enum when_busy when, struct error *err)
{
	struct uuid id = uuid_new();
	struct message m = *given;
	int64_t seen_in = inbox_find(m.id);

	if (seen_in == conversation)
		return 0;
	if (seen_in != 0)
		return fail(err, ERR_INVALID,
		    "this id was used in another conversation");
	if (archive_refuse(conversation, err) < 0)
		return -1;
	m.id = m.id ?: id.text;
	if (store(req, conversation, &m,
		when == WHEN_BUSY_STEER &&
		    inbox_can_steer(conversation, &m.parts[0]),
		err) < 0)
		return -1;
	inbox_announce(req, conversation);
	inbox_advance(req, conversation);
	return 0;
}

int
inbox_post_legacy(
    struct request *req, int64_t conversation, bool steer, struct error *err)
{
	return store(req, conversation,
	    &(struct message){
		.origin = "user", .parts = req->parts, .nparts = 1 },
	    steer, err);
}

/* A turn has one user message in Dash's history, so the others are events. */
static void
show(struct request *req, int64_t conversation, int64_t turn,
    const struct stored *s)
{
	json_auto_t *entry = json_loads(s->parts[0].data, 0, NULL);

	events_append_take(req, conversation, turn, "event",
	    json_pack("{s:s,s:s,s:s,s:s}", "type", "steered", "id", s->id,
		"origin", s->origin, "text",
		json_get_string(entry, "text") ?: ""));
	inbox_announce(req, conversation);
}

/* The row stays, emptied, so that a retry of its id is known. */
static bool
join(struct request *req, int64_t conversation, int64_t turn, int64_t key,
    bool reply)
{
	stored_auto s = { 0 };

	if (key == 0 || !load(key, &s))
		return false;
	for (int ahead = 1; ahead >= 0; ahead--)
		for (size_t i = 0; i < s.nparts; i++) {
			if (reference_is_entry(&s.parts[i]) != ahead)
				continue;
			context_append(conversation, &s.parts[i]);
			if (reply)
				reply_part(req, &s.parts[i]);
		}
	if (s.id == NULL) {
		sql_run("DELETE FROM input WHERE key = ?", "i", key);
		return true;
	}

	char_auto *status = lead_hear(req, conversation, s.origin, &s.parts[0]);
	if (reply && status != NULL)
		reply_part(
		    req, &(struct part){ status, strlen(status), false });
	show(req, conversation, turn, &s);
	if (reply)
		reply_begin(req, conversation, turn, s.id);
	sql_run("UPDATE input SET waiting = 0, turn = ?, preview = NULL,"
		" body = NULL WHERE key = ?",
	    "ii", turn, key);
	return true;
}

static int64_t
next_steering(int64_t conversation)
{
	return sql_number("SELECT key FROM input" OF_CONVERSATION
			  " AND steer ORDER BY key",
	    "i", conversation);
}

bool
inbox_take_steering(struct request *req, const struct lease *l)
{
	bool taken = false;

	while (join(req, l->conversation, l->turn,
	    next_steering(l->conversation), true))
		taken = true;
	return taken;
}

void
inbox_join(struct request *req, const struct lease *l, int64_t key)
{
	if (sql_number("SELECT 1 FROM input" OF_CONVERSATION " AND key = ?",
		"ii", l->conversation, key) &&
	    join(req, l->conversation, l->turn, key, false)) {
		char_auto *id = sql_string(
		    "SELECT id FROM input WHERE key = ?", "i", key);

		if (id != NULL)
			reply_begin(req, l->conversation, l->turn, id);
	}
}

void
inbox_unsteer(struct request *req, int64_t conversation, int64_t key)
{
	if (sql_run("UPDATE input SET steer = 0" OF_CONVERSATION " AND key = ?",
		"ii", conversation, key))
		inbox_announce(req, conversation);
}

bool
inbox_take_next(struct request *req, const struct lease *l)
{
	return inbox_take_steering(req, l) ||
	    join(req, l->conversation, l->turn,
		sql_number("SELECT key FROM input" OF_CONVERSATION
			   " AND id IS NULL ORDER BY key",
		    "i", l->conversation),
		true);
}

void
inbox_remove(struct request *req, int64_t conversation, int64_t key)
{
	char_auto *blob = sql_string(
	    "SELECT blob FROM input WHERE key = ?", "i", key);

	blob_drop(blob);
	sql_run("UPDATE input SET waiting = 0, preview = NULL, body = NULL,"
		" blob = NULL WHERE key = ?",
	    "i", key);
	inbox_announce(req, conversation);
}

void
inbox_forget_agent(struct request *req, const char *agent)
{
	stmt_auto *q = sql_bind(
	    "SELECT conversation, i.key FROM input i"
	    " CROSS JOIN conversation c ON c.key = conversation"
	    " WHERE waiting AND agent = ? ORDER BY +i.key",
	    "s", agent);

	while (sql_row(q))
		inbox_remove(req, sqlite3_column_int64(q, 0),
		    sqlite3_column_int64(q, 1));
}

/* Only a legacy turn's messages have no id, and they end with it. */
static void
drop_legacy(int64_t conversation)
{
	sql_run("DELETE FROM input" OF_CONVERSATION " AND id IS NULL", "i",
	    conversation);
}

int
inbox_drop_queue(struct request *req, int64_t conversation)
{
	int dropped = 0;

	for (int64_t key;
	     (key = sql_number("SELECT key FROM input" OF_CONVERSATION
			       " AND origin != 'notification'",
		  "i", conversation)) != 0;
	     dropped++)
		inbox_remove(req, conversation, key);
	return dropped;
}

void
inbox_stop(struct request *req, int64_t conversation, int64_t turn)
{
	drop_legacy(conversation);
	while (
	    join(req, conversation, turn, next_steering(conversation), false))
		continue;
	inbox_drop_queue(req, conversation);
}

static bool
may_start(int64_t conversation)
{
	return !server.closing &&
	    sql_number("SELECT 1 FROM conversation c"
		       " JOIN agent a ON a.id = c.agent WHERE key = ?"
		       " AND deleted_at IS NULL AND a.status != 'disabled'"
		       " AND c.status != 'archived'"
		       " AND a.id NOT IN (SELECT id FROM stopped_agent)",
		"i", conversation);
}

static int64_t
next_waiting(int64_t conversation)
{
	return sql_number("SELECT key FROM input" OF_CONVERSATION
			  " AND NOT quiet ORDER BY " INBOX_ORDER,
	    "i", conversation);
}

void
inbox_advance(struct request *req, int64_t conversation)
{
	int64_t key = next_waiting(conversation);
	stored_auto s = { 0 };

	if (key == 0 ||
	    sql_number("SELECT 1 FROM lease WHERE conversation = ?", "i",
		conversation))
		return;
	drop_legacy(conversation);
	if (!may_start(conversation) || !load(key, &s))
		return;

	bool notification = strcmp(s.origin ?: "", "notification") == 0;
	if (!child_wake(req, conversation, notification))
		return;
	if (notification)
		notifications_deliver(req, conversation);
	else {
		sql_run("DELETE FROM input WHERE key = ?", "i", key);
		turn_open(req, conversation,
		    &(struct message){ s.id, .origin = s.origin,
			.preview = s.preview, .parts = s.parts,
			.nparts = s.nparts, .request_id = s.request_id });
	}
	inbox_announce(req, conversation);
}

void
inbox_advance_all(struct request *req)
{
	for (int64_t conversation = 0;
	     (conversation = sql_number("SELECT min(conversation) FROM input"
					" WHERE waiting AND conversation > ?",
		  "i", conversation)) != 0;)
		inbox_advance(req, conversation);
}
