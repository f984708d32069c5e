#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/conversations.h"
#include "journald/events.h"
#include "journald/projects/records.h"
#include "journald/projects/settings.h"
#include "journald/projects/statistics.h"
#include "journald/projects/views.h"
#include "journald/teams/board.h"

#define PAGE_BYTES (RECORD_MAX / 2)

/* A child runs with what its last run was given. */
static json_t *
shown_config(int64_t key)
{
	char_auto *text = sql_string(
	    "SELECT coalesce(kept, (SELECT config FROM child"
	    " WHERE conversation = key AND (ended_at IS NULL OR c.agent ="
	    " (SELECT agent FROM conversation WHERE key = parent))))"
	    " FROM conversation c WHERE key = ?",
	    "i", key);

	if (text == NULL)
		text = settings_config(key);
	return agent_config_load(text ?: "{}");
}

json_t *
conversation_describe(int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT json_remove(coalesce(settings, '{}'), '$.workspace') AS "
	    "own,"
	    " c.id, title, status, revision, agent AS agentId,"
	    " agent_name AS agentName, p.id AS projectId, p.name AS "
	    "projectName,"
	    " (SELECT substr(id, instr(id, '/') + 1) FROM child"
	    "  JOIN conversation ON key = parent WHERE conversation = c.key)"
	    " AS parentId, (SELECT t.id FROM lease l JOIN turn t"
	    "  ON t.key = l.turn WHERE l.conversation = c.key) AS activeTurnId,"
	    " (SELECT count(*) FROM input WHERE conversation = c.key"
	    "  AND waiting AND NOT quiet) AS queued, preview, c.created_at AS "
	    "createdAt,"
	    " updated_at AS updatedAt, iif(status = 'archived',"
	    "  coalesce(archived_at, updated_at), NULL) AS archivedAt"
	    " FROM conversation c LEFT JOIN project p ON p.key = place"
	    " WHERE c.key = ?",
	    "i", key);

	if (!sql_row(q))
		return json_object();

	json_t *view = sql_row_json(q), *own = sql_json(q, 0);
	json_auto_t *config = shown_config(key);
	json_object_update_new(view,
	    json_pack("{s:s,s:s?,s:s?,s:s?,s:s,s:b,s:o,s:I,s:o,s:o?}", "engine",
		json_get_string(config, "engine") ?: "native", "cwd",
		json_get_string(config, "workspace"), "model",
		json_get_string(config, "model"), "thinking",
		json_get_string(config, "thinking"), "tier",
		json_get_string(config, "tier") ?: "workspace", "leadMode",
		!json_is_false(json_object_get(own, "leadMode")), "own", own,
		"lastSeq", events_last_seq(key), "statistics",
		statistics_load(key), "source", board_source(key)));
	return view;
}

int
view_get(struct request *req, struct error *err)
{
	struct conversation c;

	if (conversation_find_live(
		json_get_string(req->params, "id") ?: "", &c, err) < 0)
		return -1;
	return reply_take(req, conversation_describe(c.key));
}

/* A removed project is still known by its id, for its archives. */
static int64_t
find_place(const char *name, struct error *err)
{
	if (name == NULL)
		return 0;
	return sql_number("SELECT key FROM project WHERE id = ?", "s", name) ?:
	    project_find(name, err);
}

static bool
is_choice(const char *word)
{
	return strcmp(word, "true") == 0 || strcmp(word, "false") == 0 ||
	    strcmp(word, "any") == 0;
}

int
view_list(struct request *req, struct error *err)
{
	const char *project = NULL, *agent = NULL, *text = NULL, *id = "";
	const char *archived = "false", *executor = "any";
	json_int_t limit, before = INT64_MAX;
	int64_t place;

	if (json_read(req->params, err, "{s:I,s?s,s?s,s?s,s?s,s?s,s?I,s?s!}",
		"limit", &limit, "project", &project, "agentId", &agent,
		"archived", &archived, "executor", &executor, "text", &text,
		"updatedAt", &before, "id", &id) < 0 ||
	    (place = find_place(project, err)) < 0)
		return -1;
	if (!is_choice(archived) || !is_choice(executor))
		return fail(err, ERR_INVALID,
		    "archived and executor must be true, false or any");

	stmt_auto *q = sql_bind(
	    "SELECT key, updated_at, id FROM conversation c"
	    " WHERE (?1 = 0 OR place = ?1) AND coalesce(agent = ?2, 1)"
	    " AND ?3 != iif(status = 'archived', 'false', 'true')"
	    " AND ?8 != iif(kind = 'user', 'true', 'false')"
	    " AND (?4 IS NULL OR instr(lower(title), lower(?4))"
	    "  OR instr(lower(preview), lower(?4)))"
	    " AND (updated_at, id) < (?5, ?6) AND " CONVERSATION_IS_LISTED
	    " ORDER BY updated_at DESC, id DESC LIMIT ?7 + 1",
	    "isssisis", place, agent, archived, text, before, id, limit,
	    executor);
	json_t *items = json_array();
	json_auto_t *last = NULL;
	size_t size = 0;
	bool more;
	while ((more = sql_row(q)) && size < PAGE_BYTES &&
	    (json_int_t)json_array_size(items) < limit) {
		json_t *view = conversation_describe(
		    sqlite3_column_int64(q, 0));

		size += json_dumpb(view, NULL, 0, JSON_COMPACT);
		json_array_append_new(items, view);
		json_decref(last);
		last = json_pack("{s:I,s:s}", "updatedAt",
		    sqlite3_column_int64(q, 1), "id", sql_text(q, 2));
	}
	return reply_take(req,
	    json_pack(
		"{s:o,s:O*}", "items", items, "next", more ? last : NULL));
}
