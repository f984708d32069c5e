#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/channels/outbox.h"
#include "journald/children/life.h"
#include "journald/conversations.h"
#include "journald/events.h"
#include "journald/notices.h"
#include "journald/projects/archive.h"
#include "journald/purge.h"
#include "journald/schedules/records.h"

#define DEFAULT_TITLE "New Conversation"

#define SELECT_SUMMARY                                                       \
	"SELECT id, agent AS agentId, agent_name AS agentName, title,"       \
	" revision, status, (SELECT t.id FROM lease l JOIN turn t"           \
	"  ON t.key = l.turn WHERE l.conversation = c.key) AS activeTurnId," \
	" owning_issue AS owningIssueId, project AS projectId,"              \
	" coalesce(deleted_seq, (SELECT max(seq) FROM event"                 \
	"  WHERE conversation = c.key), 0) AS lastSeq,"                      \
	" preview AS lastMessagePreview, created_at AS createdAt,"           \
	" updated_at AS updatedAt, kind, deleted_at AS deletedAt"            \
	" FROM conversation c"
#define SHOWN "kind IN ('user', 'subagent')"
#define LISTED "kind = 'user' AND deleted_at IS NULL"
#define PAGE " AND (updated_at, id) < (?, ?) ORDER BY updated_at DESC, id DESC"

static json_t *
summary_of_row(sqlite3_stmt *q)
{
	json_t *summary = sql_row_json(q);

	if (json_is_null(json_object_get(summary, "deletedAt")))
		json_object_del(summary, "deletedAt");
	return summary;
}

static json_t *
summary(int64_t key)
{
	stmt_auto *q = sql_bind(SELECT_SUMMARY " WHERE key = ?", "i", key);
	stmt_auto *lineage = sql_bind(
	    "SELECT substr(p.id, instr(p.id, '/') + 1) AS parentConversationId,"
	    " t.id AS parentTurnId FROM child JOIN conversation p ON p.key = "
	    "parent"
	    " JOIN turn t ON t.key = run WHERE child.conversation = ?",
	    "i", key);
	json_t *found = sql_row(q) ? summary_of_row(q) : json_null();

	if (sql_row(lineage)) {
		json_object_update_new(found, sql_row_json(lineage));
		json_object_set_new(found, "subagent", child_info(key));
	}
	return found;
}

static int
reply_summary(struct request *req, int64_t key)
{
	return reply_take(
	    req, json_pack("{s:o}", "conversation", summary(key)));
}

static bool
load(const char *id, bool legacy, struct conversation *c)
{
	stmt_auto *q = sql_bind(
	    "SELECT key, revision, status, agent,"
	    " (SELECT turn FROM lease WHERE conversation = key)"
	    " FROM conversation WHERE id = ?"
	    " AND iif(?, kind = 'legacy', " SHOWN ")",
	    "sb", id, legacy);

	*c = (struct conversation){ 0 };
	if (!sql_row(q))
		return false;
	c->key = sqlite3_column_int64(q, 0);
	c->revision = sqlite3_column_int64(q, 1);
	c->archived = strcmp(sql_text(q, 2), "archived") == 0;
	c->deleted = strcmp(sql_text(q, 2), "deleted") == 0;
	snprintf(c->agent, sizeof(c->agent), "%s", sql_text(q, 3));
	c->live_turn = sqlite3_column_int64(q, 4);
	return true;
}

int
conversation_find(const char *id, struct conversation *c, struct error *err)
{
	if (!load(id, false, c))
		return fail(
		    err, ERR_NOT_FOUND, "there is no conversation %s", id);
	return 0;
}

int
conversation_find_live(
    const char *id, struct conversation *c, struct error *err)
{
	if (conversation_find(id, c, err) < 0)
		return -1;
	if (c->deleted)
		return fail(
		    err, ERR_NOT_FOUND, "conversation %s was deleted", id);
	return 0;
}

bool
conversation_find_legacy(struct request *req, const char *agent, const char *id,
    struct conversation *c)
{
	/* A client's id holds no slash, so this one is no other's. */
	char_auto *hidden = xasprintf("%s/%s", agent, id);

	if (load(hidden, true, c))
		return true;
	if (req != NULL)
		sql_run("INSERT INTO conversation"
			" (id, kind, agent, created_at, updated_at)"
			" VALUES (?, 'legacy', ?, ?3, ?3)",
		    "ssi", hidden, agent, req->now);
	return load(hidden, true, c);
}

int64_t
conversation_announce(struct request *req, int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT id, revision, deleted_at FROM conversation"
	    " WHERE key = ? AND " SHOWN,
	    "i", key);

	if (!sql_row(q))
		return 0;
	notice_take(req,
	    json_pack("{s:s,s:s,s:I}", "type",
		sqlite3_column_int64(q, 2) ? "conversation:deleted" :
					     "conversation:changed",
		"conversationId", sql_text(q, 0), "revision",
		sqlite3_column_int64(q, 1)));
	return sqlite3_column_int64(q, 1);
}

int64_t
conversation_touch(struct request *req, int64_t key, const char *status)
{
	sql_run("UPDATE conversation SET revision = revision + 1,"
		" updated_at = ?, status = coalesce(?, status) WHERE key = ?",
	    "isi", req->now, status, key);
	return conversation_announce(req, key);
}

int64_t
conversation_live_turn(int64_t key)
{
	return sql_number(
	    "SELECT turn FROM lease WHERE conversation = ?", "i", key);
}

bool
conversation_is_untitled(int64_t key)
{
	return sql_number(
	    "SELECT 1 FROM conversation WHERE key = ? AND title = ?"
	    " AND status != 'archived' AND " LISTED,
	    "is", key, DEFAULT_TITLE);
}

void
conversation_entitle(struct request *req, int64_t key, const char *title)
{
	if (!conversation_is_untitled(key))
		return;
	sql_run("UPDATE conversation SET title = ? WHERE key = ?", "si", title,
	    key);
	conversation_touch(req, key, NULL);
}

void
conversation_end_toolbox(struct request *req, int64_t key)
{
	if (sql_run("UPDATE conversation SET toolbox = toolbox + 1,"
		    " grants = NULL WHERE key = ? AND grants IS NOT NULL",
		"i", key))
		hint_take(req, HINT_PROCESSES, NULL);
}

int
conversation_refuse_busy(
    struct request *req, const struct conversation *c, struct error *err)
{
	char_auto *turn = sql_string(
	    "SELECT id FROM turn WHERE key = ?", "i", c->live_turn);

	reply_take(
	    req, json_pack("{s:{s:s?}}", "details", "activeTurnId", turn));
	return fail(err, ERR_BUSY,
	    "a turn is running in this conversation; wait for it, or cancel "
	    "it");
}

/* Trims a body's strings in place. Only those in nullable may be null. */
static int
tidy_body(json_t *body, const char *nullable, struct error *err)
{
	const char *key;
	json_t *value;

	if (!json_is_object(body))
		return fail(err, ERR_INVALID, "the body must be a JSON object");
	json_object_foreach (body, key, value) {
		if (json_is_null(value) && *key &&
		    strstr(nullable, key) != NULL)
			continue;

		char_auto *text = text_trim(
		    json_is_string(value) ? json_string_value(value) : "");
		if (*text == '\0' ||
		    text_characters(text) > CONVERSATION_TEXT_MAX)
			return fail(err, ERR_INVALID,
			    "%.64s must be text of 1 to %d characters", key,
			    CONVERSATION_TEXT_MAX);
		json_string_set(value, text);
	}
	return 0;
}

int
conversation_create(struct request *req, struct error *err)
{
	json_t *body = json_object_get(req->params, "body");
	const char *agent, *request_id, *title = DEFAULT_TITLE;
	const char *issue = NULL, *project = NULL;
	struct uuid id = uuid_new();

	if (tidy_body(body, "", err) < 0 ||
	    json_read(body, err, "{s:s,s:s,s?s,s?s,s?s!}", "agentId", &agent,
		"requestId", &request_id, "title", &title, "owningIssueId",
		&issue, "projectId", &project) < 0)
		return -1;
	sql_run(
	    "INSERT OR IGNORE INTO conversation (id, kind, request_id, agent,"
	    " agent_name, title, owning_issue, project, created_at,"
	    " updated_at) SELECT ?1, 'user', ?2, id, name, ?3, ?4, ?5, ?6, ?6"
	    " FROM agent WHERE id = ?7",
	    "sssssis", id.text, request_id, title, issue, project, req->now,
	    agent);

	int64_t key = sql_number(
	    "SELECT key FROM conversation WHERE request_id = ?", "s",
	    request_id);
	if (key == 0)
		return fail(err, ERR_NOT_FOUND, "there is no agent %s", agent);
	conversation_announce(req, key);
	return reply_summary(req, key);
}

int64_t
conversation_open(struct request *req, const char *agent, const char *title)
{
	int64_t key = sql_number(
	    "INSERT INTO conversation (id, kind, agent, agent_name, title,"
	    " created_at, updated_at) SELECT ?1, 'user', id, name, ?2, ?3, ?3"
	    " FROM agent WHERE id = ?4 RETURNING key",
	    "ssis", uuid_new().text, title ?: DEFAULT_TITLE, req->now, agent);

	conversation_announce(req, key);
	return key;
}

int
conversation_get(struct request *req, struct error *err)
{
	struct conversation c;
	const char *id;

	if (json_read(req->params, err, "{s:s!}", "id", &id) < 0 ||
	    conversation_find(id, &c, err) < 0)
		return -1;
	return reply_summary(req, c.key);
}

int
conversation_list(struct request *req, struct error *err)
{
	const char *agent = NULL, *before_id = "";
	json_int_t limit, before = INT64_MAX;

	if (json_read(req->params, err, "{s:I,s?s,s?I,s?s!}", "limit", &limit,
		"agentId", &agent, "updatedAt", &before, "id", &before_id) < 0)
		return -1;

	stmt_auto *q = agent == NULL ?
	    sql_bind(
		SELECT_SUMMARY " WHERE " LISTED PAGE, "is", before, before_id) :
	    sql_bind(SELECT_SUMMARY " WHERE agent = ? AND " LISTED PAGE, "sis",
		agent, before, before_id);
	json_t *items = json_array();
	bool more;
	while (
	    (more = sql_row(q)) && (json_int_t)json_array_size(items) < limit)
		json_array_append_new(items, summary_of_row(q));
	return reply_take(
	    req, json_pack("{s:o,s:b}", "items", items, "more", more));
}

/* The checks of a change, in Dash's order. */
static int
find_changeable(struct request *req, bool must_be_idle, struct conversation *c,
    struct error *err)
{
	const char *id;
	json_int_t revision;

	if (json_read(req->params, err, "{s:s,s:I}", "id", &id, "revision",
		&revision) < 0 ||
	    conversation_find(id, c, err) < 0)
		return -1;
	if (c->deleted)
		return fail(err, ERR_GONE, "conversation %s was deleted", id);
	if (archive_refuse(c->key, err) < 0)
		return -1;
	if (must_be_idle && c->live_turn != 0)
		return conversation_refuse_busy(req, c, err);
	if (c->revision == revision)
		return 0;
	reply_take(
	    req, json_pack("{s:{s:o}}", "details", "current", summary(c->key)));
	return fail(err, ERR_STALE,
	    "the conversation has changed; read it again, then retry");
}

int
conversation_patch(struct request *req, struct error *err)
{
	json_t *body = json_object_get(req->params, "body");
	json_t *issue = NULL, *project = NULL;
	const char *title = NULL;
	struct conversation c;

	if (tidy_body(body, "owningIssueId projectId", err) < 0 ||
	    json_read(body, err, "{s?s,s?o,s?o!}", "title", &title,
		"owningIssueId", &issue, "projectId", &project) < 0)
		return -1;
	if (json_object_size(body) == 0)
		return fail(
		    err, ERR_INVALID, "give title, owningIssueId or projectId");
	if (find_changeable(req, false, &c, err) < 0)
		return -1;
	sql_run("UPDATE conversation SET title = coalesce(?, title),"
		" owning_issue = iif(?, ?, owning_issue),"
		" project = iif(?, ?, project) WHERE key = ?",
	    "sbsbsi", title, issue != NULL, json_string_value(issue),
	    project != NULL, json_string_value(project), c.key);
	conversation_touch(req, c.key, NULL);
	return reply_summary(req, c.key);
}

static void
bury(struct request *req, int64_t key)
{
	schedules_forget_conversation(req, key);
	outbox_forget_conversation(req, key);
	conversation_erase_children(req, key);
	sql_run("UPDATE conversation SET deleted_at = ?1, deleted_seq = ?,"
		" updated_at = ?1, revision = revision + 1, status = 'deleted',"
		" preview = NULL WHERE key = ?",
	    "iii", req->now, events_last_seq(key), key);
	sql_run("DELETE FROM child WHERE conversation = ?", "i", key);
	sql_run("DELETE FROM delegation WHERE conversation = ?", "i", key);
	conversation_end_toolbox(req, key);
	purge_begin(req, key);
}

void
conversation_erase_children(struct request *req, int64_t key)
{
	children_cancel(req, key, "Its conversation was deleted.");
	for (int64_t child; (child = child_next(key, 0)) != 0;)
		bury(req, child);
}

/* Clients are told only of the root. */
static void
erase(struct request *req, int64_t key)
{
	bury(req, key);
	conversation_announce(req, key);
}

/* What legacy turns said under its id goes too, and the id is freed. */
static int
erase_with_twin(
    struct request *req, const struct conversation *c, struct error *err)
{
	struct conversation twin;

	erase(req, c->key);
	if (!conversation_find_legacy(
		NULL, c->agent, json_get_string(req->params, "id"), &twin))
		return 0;
	if (twin.live_turn != 0)
		return conversation_refuse_busy(req, &twin, err);
	erase(req, twin.key);
	sql_run("UPDATE conversation SET id = '/' || key WHERE key = ?", "i",
	    twin.key);
	return 0;
}

int
conversation_delete(struct request *req, struct error *err)
{
	struct conversation c;

	if (find_changeable(req, true, &c, err) < 0 ||
	    erase_with_twin(req, &c, err) < 0)
		return -1;
	return reply_summary(req, c.key);
}

int
conversation_erase(struct request *req, struct error *err)
{
	struct conversation c;

	if (conversation_find_live(
		json_get_string(req->params, "id") ?: "", &c, err) < 0)
		return -1;
	if (c.live_turn != 0)
		return conversation_refuse_busy(req, &c, err);
	return erase_with_twin(req, &c, err);
}

void
conversations_archive(struct request *req, const char *agent)
{
	stmt_auto *q = sql_bind("SELECT key FROM conversation WHERE agent = ?"
				" AND " SHOWN " AND deleted_at IS NULL",
	    "s", agent);

	while (sql_row(q))
		archive_put(req, sqlite3_column_int64(q, 0));
}
