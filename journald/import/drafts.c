#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agents.h"
#include "journald/conversations.h"
#include "journald/import/drafts.h"
#include "journald/import/fields.h"
#include "journald/import/lineage.h"
#include "journald/purge.h"

/* A client's id holds no slash, so this one is no other's. */
#define DRAFT_ID "/draft"

#define MOVE(table) \
	"UPDATE " table " SET conversation = ? WHERE conversation = ?"

struct subject {
	const char *given_id, *agent, *kind, *version;
	char *id;	       /* as it is stored */
	json_int_t updated_at; /* at its source, or -1 if not known yet */
	const char *state;
	int64_t earlier; /* the conversation that an earlier import made */
};
#define subject_auto __attribute__((cleanup(subject_clear))) struct subject

static void
subject_clear(struct subject *s)
{
	char_freep(&s->id);
}

static bool
is_wanted(const struct subject *s)
{
	return strcmp(s->state, "new") == 0 || strcmp(s->state, "newer") == 0;
}

static void
judge(struct subject *s)
{
	stmt_auto *q = sql_bind(
	    "SELECT key, version = ?, c.revision = i.revision AND agent = ?"
	    " AND NOT EXISTS (SELECT 1 FROM lease WHERE conversation = key)"
	    " AND deleted_at IS NULL, updated_at FROM import_conversation i"
	    " JOIN conversation c ON key = conversation WHERE i.id = ?",
	    "sss", s->version, s->agent, s->id);

	if (!sql_row(q)) {
		s->state = sql_number("SELECT 1 FROM conversation WHERE id = ?",
			       "s", s->id) ?
		    "taken" :
		    "new";
		return;
	}
	s->earlier = sqlite3_column_int64(q, 0);
	if (sqlite3_column_int(q, 1))
		s->state = "same";
	else if (!sqlite3_column_int(q, 2))
		s->state = "diverged";
	else if (s->updated_at >= 0 &&
	    s->updated_at < sqlite3_column_int64(q, 3))
		s->state = "older";
	else
		s->state = "newer";
}

static int
read_subject(json_t *from, struct subject *s, struct error *err)
{
	s->updated_at = -1;
	if (json_read(from, err, "{s:s,s:s,s:s,s:s,s?I}", "id", &s->given_id,
		"agentId", &s->agent, "kind", &s->kind, "version", &s->version,
		"updatedAt", &s->updated_at) < 0 ||
	    field_agent_id(s->agent, err) < 0 ||
	    field_choice("kind", s->kind, "user subagent legacy", err) < 0)
		return -1;
	s->id = strcmp(s->kind, "legacy") == 0 ?
	    xasprintf("%s/%s", s->agent, s->given_id) :
	    xstrdup(s->given_id);
	judge(s);
	return 0;
}

static int64_t
open_draft(struct request *req)
{
	return sql_number(
	    "INSERT INTO conversation (id, kind, agent, created_at, updated_at)"
	    " VALUES (?, 'draft', '', ?2, ?2) RETURNING key",
	    "si", DRAFT_ID, req->now);
}

static void
discard_draft(struct request *req)
{
	int64_t key = sql_number(
	    "UPDATE conversation SET id = '/' || key, status = 'deleted',"
	    " deleted_at = ? WHERE id = ? RETURNING key",
	    "is", req->now, DRAFT_ID);

	if (key != 0)
		purge_begin(req, key);
}

int
import_begin(struct request *req, struct error *err)
{
	subject_auto s = { 0 };

	if (read_subject(req->params, &s, err) < 0)
		return -1;
	reply_take(req, json_pack("{s:s}", "state", s.state));
	if (json_get_bool(req->params, "dryRun"))
		return 0;
	discard_draft(req);
	return is_wanted(&s) ?
	    reply_take(req, json_pack("{s:I}", "draft", open_draft(req))) :
	    0;
}

int64_t
draft_find(struct request *req, struct error *err)
{
	return sql_number(
		   "SELECT key FROM conversation WHERE id = ? AND key = ?",
		   "si", DRAFT_ID, json_get_integer(req->params, "draft")) ?:
	    fail(err, ERR_NOT_FOUND,
		"there is no such draft; is another import running?");
}

static void
move_content(int64_t to, int64_t from)
{
	static const char *const moves[] = { MOVE("turn"), MOVE("message"),
		MOVE("event"), MOVE("tool_event"), MOVE("context"),
		MOVE("blob"), MOVE("input"), MOVE("unread_turn"),
		MOVE("passage") };

	for (size_t i = 0; i < nitems(moves); i++)
		sql_run(moves[i], "ii", to, from);
}

/* The key stays, as children, chats and sockets know the conversation by it. */
static void
replace_content(struct request *req, int64_t key, int64_t draft)
{
	sql_run("UPDATE child SET run = coalesce((SELECT new.key FROM turn old"
		" JOIN turn new USING (id) WHERE old.key = run"
		" AND new.conversation = ?), run) WHERE parent = ?",
	    "ii", draft, key);
	sql_run("UPDATE turn SET legacy = 1 WHERE conversation = ?", "i", key);
	sql_run("UPDATE conversation SET floor = ?, request_id = NULL,"
		" revision = revision + 1 WHERE key = ?",
	    "ii",
	    sql_number("DELETE FROM conversation WHERE key = ? RETURNING floor",
		"i", draft),
	    key);
	move_content(open_draft(req), key);
	discard_draft(req);
	move_content(key, draft);
}

/* Until now they counted as legacy turns, whose ids need not be unique. */
static int
claim_turn_ids(int64_t key, struct error *err)
{
#define RESUMABLE "key IN (SELECT turn FROM message WHERE conversation = ?1)"
	sql_run(
	    "UPDATE OR IGNORE turn SET legacy = 0 WHERE " RESUMABLE, "i", key);
	if (sql_number(
		"SELECT 1 FROM turn WHERE legacy AND " RESUMABLE, "i", key))
		return fail(err, ERR_CONFLICT,
		    "one of its turns has the id of another conversation's");
	return 0;
}

static int
describe(struct request *req, int64_t key, const struct subject *s,
    json_t *given, struct error *err)
{
	json_int_t revision, created, updated, last_seq = 0, deleted_at = 0;
	const char *status, *name, *title;

	if (json_read(given, err, "{s:s,s:s,s:s,s:I,s:I,s:I,s?I,s?I}", "status",
		&status, "agentName", &name, "title", &title, "revision",
		&revision, "createdAt", &created, "updatedAt", &updated,
		"deletedAt", &deleted_at, "lastSeq", &last_seq) < 0 ||
	    field_choice("status", status, "idle interrupted archived deleted",
		err) < 0 ||
	    field_count("revision", revision, err) < 0 ||
	    field_count("lastSeq", last_seq, err) < 0 ||
	    field_time("createdAt", created, err) < 0 ||
	    field_time("updatedAt", updated, err) < 0 ||
	    field_time("deletedAt", deleted_at, err) < 0)
		return -1;

	bool deleted = strcmp(status, "deleted") == 0;
	if (!deleted && strcmp(status, "archived") != 0 &&
	    agent_require(s->agent, err) < 0)
		return -1;
	sql_run("UPDATE conversation SET id = ?, kind = ?, agent = ?,"
		" agent_name = ?, title = ?, status = ?,"
		" revision = max(revision, ?), owning_issue = ?, project = ?,"
		" preview = ?, created_at = ?, updated_at = ? WHERE key = ?",
	    "ssssssisssiii", s->id, s->kind, s->agent, name, title, status,
	    revision, json_get_string(given, "owningIssueId"),
	    json_get_string(given, "projectId"),
	    json_get_string(given, "preview"), created, updated, key);
	sql_run(
	    "UPDATE OR IGNORE conversation SET request_id = ? WHERE key = ?",
	    "si", json_get_string(given, "requestId"), key);
	sql_run("DELETE FROM child WHERE conversation = ?", "i", key);
	if (!deleted)
		return strcmp(s->kind, "subagent") == 0 ?
		    lineage_import(key, json_object_get(given, "child"), err) :
		    0;
	sql_run("UPDATE conversation SET deleted_at = ?, deleted_seq = ?"
		" WHERE key = ?",
	    "iii", deleted_at ?: req->now, last_seq, key);
	conversation_erase_children(req, key);
	purge_briefly(req, key);
	return 0;
}

int
import_finish(struct request *req, struct error *err)
{
	json_t *given = json_object_get(req->params, "conversation");
	int64_t key = draft_find(req, err);
	subject_auto s = { 0 };

	if (key < 0 || read_subject(given, &s, err) < 0)
		return -1;
	if (!is_wanted(&s))
		return fail(err, ERR_CONFLICT,
		    "the conversation has changed here during its import");
	if (s.earlier != 0) {
		replace_content(req, s.earlier, key);
		key = s.earlier;
	}
	if (claim_turn_ids(key, err) < 0 ||
	    describe(req, key, &s, given, err) < 0)
		return -1;
	sql_run("REPLACE INTO import_conversation SELECT id, key, ?, revision"
		" FROM conversation WHERE key = ?",
	    "si", s.version, key);
	conversation_announce(req, key);
	return 0;
}
