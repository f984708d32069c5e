#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/id.h"
#include "common/sql.h"
#include "journald/context.h"
#include "journald/inbox.h"
#include "journald/notices.h"
#include "journald/notifications.h"
#include "journald/schedules/runs.h"

/* Of text in one turn. What does not fit follows in the next. */
#define BATCH_BYTES (RECORD_MAX * 3 / 4)

#define ALL_WAITING \
	" WHERE conversation = ? AND waiting AND origin = 'notification'"
#define IS_RUN "id IN (SELECT id FROM schedule_run)"
#define WAITING ALL_WAITING " AND NOT " IS_RUN
#define SELECT_TEXT                                          \
	"SELECT CAST(body AS TEXT) ->> 'text', key, extras," \
	" sender IN (SELECT conversation FROM delegation) FROM input"

void
notification_add(struct request *req, const struct notification *n)
{
	json_auto_t *entry = json_pack(
	    "{s:s,s:s}", "type", "user", "text", n->text);
	json_auto_t *events = json_pack("[O*,O*]", n->event, n->note);
	char_auto *body = json_text(entry);
	char_auto *extras = json_text(events);
	struct uuid fresh = uuid_new();

	/* A hidden conversation has nobody to show a turn of the server's to.
	 */
	sql_run("INSERT INTO input (conversation, origin, steer, quiet, id,"
		" sender, preview, created_at, extras, body)"
		" SELECT key, 'notification', 0,"
		" ? OR kind NOT IN ('user', 'subagent'), ?, ?, ?, ?, ?, ?"
		" FROM conversation WHERE key = ? AND deleted_at IS NULL",
	    "bsisissi", n->quiet, n->run ?: fresh.text, n->sender, n->preview,
	    req->now, extras, body, n->conversation);
	inbox_announce(req, n->conversation);
}

int64_t
notifications_count(int64_t conversation)
{
	return sql_number(
	    "SELECT count(*) FROM input" WAITING, "i", conversation);
}

void
notification_withdraw(int64_t conversation, int64_t sender)
{
	sql_run(
	    "DELETE FROM input WHERE key = (SELECT max(key) FROM input" WAITING
	    " AND sender = ?)",
	    "ii", conversation, sender);
}

void
notifications_hush(int64_t conversation)
{
	sql_run("UPDATE input SET quiet = 1" WAITING, "i", conversation);
}

json_t *
notifications_quiet_notes(int64_t conversation)
{
	stmt_auto *q = sql_bind(
	    "SELECT extras -> 0 FROM input" WAITING " AND quiet"
	    " AND extras -> 0 ->> 'type' = 'delegation_note' ORDER BY key",
	    "i", conversation);
	json_t *notes = json_array();

	while (sql_row(q))
		json_array_append_new(notes, sql_json(q, 0));
	return notes;
}

void
notifications_take_quiet(int64_t conversation)
{
	stmt_auto *q = sql_bind(
	    SELECT_TEXT WAITING " AND quiet ORDER BY key", "i", conversation);
	bool found = false;

	for (; sql_row(q); found = true)
		context_append_take(conversation,
		    json_pack("{s:s,s:s+}", "type", "note", "text",
			NOTIFICATION_BANNER "\n\n", sql_text(q, 0)));
	if (found)
		sql_run("DELETE FROM input" WAITING " AND quiet", "i",
		    conversation);
}

/* Returns the key of the last that it took. */
static int64_t
gather(int64_t conversation, struct evbuffer *text, json_t *events)
{
	stmt_auto *q = sql_bind(SELECT_TEXT WAITING
	    " AND NOT quiet ORDER BY key",
	    "i", conversation);
	int64_t last = 0;
	bool alone = false;

	buffer_add_string(text, NOTIFICATION_BANNER);
	while (!alone && sql_row(q)) {
		json_auto_t *own = sql_json(q, 2);

		alone = sqlite3_column_int(q, 3);
		if (last != 0 &&
		    (alone ||
			evbuffer_get_length(text) + strlen(sql_text(q, 0)) >
			    BATCH_BYTES))
			break;
		evbuffer_add_printf(text, "\n\n%s", sql_text(q, 0));
		json_array_extend(events, own);
		last = sqlite3_column_int64(q, 1);
	}
	return last;
}

/* The turn was accepted, so its reports are in the context for the next one. */
static void
end_long_chain(struct request *req, int64_t turn)
{
	char_auto *why = xasprintf(
	    "stopped after %ld turns in a row that no user began; the reports "
	    "are kept, so send a message to go on, or raise "
	    "subagents.max_chain",
	    settings.max_chain);

	if (sql_number("SELECT chain > ? FROM lease JOIN conversation"
		       " ON key = conversation WHERE turn = ?",
		"ii", (int64_t)settings.max_chain, turn))
		turn_end(req, turn, OUTCOME_FAILED, why);
}

static int64_t
open_reports(struct request *req, int64_t conversation)
{
	buffer_auto *text = evbuffer_new();
	json_auto_t *events = json_array();

	sql_run("DELETE FROM input" WAITING " AND NOT quiet AND key <= ?", "ii",
	    conversation, gather(conversation, text, events));
	/* A delegation's report no longer waits. */
	if (json_get_equals(json_array_get(events, 1), "type", "report"))
		notice_take(req, json_pack("{s:s}", "type", "teams:changed"));

	json_auto_t *entry = json_pack("{s:s,s:s%}", "type", "user", "text",
	    buffer_bytes(text), evbuffer_get_length(text));
	char_auto *body = json_text(entry);
	struct part part = part_of_string(body);
	return turn_open(req, conversation,
	    &(struct message){ .origin = "notification",
		.events = events,
		.parts = &part,
		.nparts = 1 });
}

static int64_t
open_run(struct request *req, int64_t conversation, const char *id)
{
	stmt_auto *q = sql_bind(
	    "DELETE FROM input WHERE id = ? RETURNING body, blob", "s", id);

	if (!sql_row(q))
		return 0;

	struct part entry = sql_part(q, 0);
	char_auto *copy = xstrndup(entry.data, entry.size);
	entry.data = copy;
	sql_resetp(&q);
	return schedule_run_open(req, conversation, id, &entry);
}

void
notifications_deliver(struct request *req, int64_t conversation)
{
	char_auto *run = sql_string("SELECT iif(" IS_RUN
				    ", id, NULL) FROM input" ALL_WAITING
				    " AND NOT quiet ORDER BY key",
	    "i", conversation);

	end_long_chain(req,
	    run != NULL ? open_run(req, conversation, run) :
			  open_reports(req, conversation));
}
