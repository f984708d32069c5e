#include "journald/projects/archive.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/conversations.h"
#include "journald/inbox.h"
#include "journald/projects/settings.h"
#include "journald/projects/views.h"
#include "journald/schedules/records.h"

static bool
is_archived(int64_t key)
{
	return sql_number(
	    "SELECT status = 'archived' FROM conversation WHERE key = ?", "i",
	    key);
}

/* "agent" or "project", if it can no longer run for the lack of that. */
static char *
lost_part(int64_t key)
{
	return sql_string(
	    "SELECT CASE WHEN agent NOT IN (SELECT id FROM agent) THEN 'agent'"
	    " WHEN (SELECT deleted_at FROM project WHERE key = place)"
	    " THEN 'project' END FROM conversation WHERE key = ?",
	    "i", key);
}

int
archive_refuse(int64_t key, struct error *err)
{
	if (!is_archived(key))
		return 0;

	char_auto *lost = lost_part(key);
	if (lost != NULL)
		return fail(err, ERR_CONFLICT,
		    "the conversation is archived, as its %s was deleted",
		    lost);
	return fail(err, ERR_CONFLICT,
	    "the conversation is archived; `muster conversation unarchive` "
	    "brings it back");
}

int
archive_require_rest(int64_t key, struct error *err)
{
	char_auto *busy = sql_string(
	    "WITH RECURSIVE tree (key) AS (SELECT ? UNION"
	    " SELECT conversation FROM child JOIN tree ON parent = key)"
	    " SELECT id FROM tree JOIN conversation USING (key)"
	    " WHERE key IN (SELECT conversation FROM lease) OR EXISTS (SELECT 1"
	    " FROM child WHERE conversation = key"
	    " AND (ended_at IS NULL OR unreported))",
	    "i", key);

	if (busy != NULL)
		return fail(err, ERR_BUSY,
		    "conversation %s is at work; wait for it, or cancel it",
		    busy);
	return 0;
}

/* What clients are shown of its agent and project outlasts both. */
void
archive_put(struct request *req, int64_t key)
{
	char_auto *config = settings_config(key);

	if (!sql_run(
		"UPDATE conversation SET archived_at = ?, kept = json_object("
		" 'engine', ?2 ->> 'engine', 'model', ?2 ->> 'model',"
		" 'thinking', ?2 ->> 'thinking', 'tier', ?2 ->> 'tier',"
		" 'workspace', ?2 ->> 'workspace')"
		" WHERE key = ? AND status != 'archived'",
		"isi", req->now, config, key))
		return;
	schedules_archive(req, key);
	conversation_end_toolbox(req, key);
	conversation_touch(req, key, "archived");
}

int
archive_conversation(struct request *req, struct error *err)
{
	struct conversation c;

	if (conversation_find_live(
		json_get_string(req->params, "id") ?: "", &c, err) < 0 ||
	    archive_require_rest(c.key, err) < 0)
		return -1;
	archive_put(req, c.key);
	return reply_take(req, conversation_describe(c.key));
}

int
archive_restore(struct request *req, struct error *err)
{
	struct conversation c;

	if (conversation_find_live(
		json_get_string(req->params, "id") ?: "", &c, err) < 0)
		return -1;

	char_auto *lost = lost_part(c.key);
	if (lost != NULL)
		return fail(err, ERR_CONFLICT,
		    "the conversation stays archived, as its %s was deleted",
		    lost);
	if (c.archived) {
		sql_run(
		    "UPDATE conversation SET archived_at = NULL, kept = NULL"
		    " WHERE key = ?",
		    "i", c.key);
		conversation_touch(req, c.key, "idle");
		inbox_advance(req, c.key);
	}
	return reply_take(req, conversation_describe(c.key));
}
