#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "common/workspace.h"
#include "journald/conversations.h"
#include "journald/notices.h"
#include "journald/projects/archive.h"
#include "journald/projects/records.h"
#include "journald/server.h"

#define PROJECTS_MAX 1000

const char *
project_stored_path(const char *path)
{
	return path_within(path, server.data_dir) ?
	    path + strlen(server.data_dir) + 1 :
	    path;
}

static void
make_absolute(json_t *object, const char *member)
{
	char_auto *path = data_path(json_get_string(object, member) ?: "");

	json_object_set_new(
	    object, member, json_clean_string(path, strlen(path)));
}

json_t *
project_describe(int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT json_remove(worktree, '$.entry') AS worktree, id, name,"
	    " cwd, created_at AS createdAt FROM project WHERE key = ?",
	    "i", key);

	if (!sql_row(q))
		return json_object();

	json_t *project = sql_row_json(q);
	make_absolute(project, "cwd");
	if (sql_text(q, 0) != NULL) {
		json_t *worktree = sql_json(q, 0);

		make_absolute(worktree, "repositoryRoot");
		json_object_set_new(project, "worktree", worktree);
	}
	return project;
}

void
project_announce(struct request *req, int64_t key)
{
	char_auto *id = sql_string(
	    "SELECT id FROM project WHERE key = ?", "i", key);

	notice_take(req,
	    json_pack(
		"{s:s,s:s?}", "type", "project:changed", "projectId", id));
}

int64_t
project_find(const char *name, struct error *err)
{
	int64_t key = sql_number(
	    "SELECT key FROM project WHERE ?1 IN (id, name)"
	    " AND " PROJECT_IS_LIVE " ORDER BY id = ?1 DESC",
	    "s", name);

	if (key == 0)
		return fail(err, ERR_NOT_FOUND,
		    "there is no project %.160s; see `muster project list`",
		    name ?: "");
	return key;
}

static int
set_name(int64_t key, const char *given, struct error *err)
{
	char_auto *name = text_trim(given);

	if (*name == '\0' || text_characters(name) > PROJECT_NAME_CHARACTERS ||
	    text_has_control(name))
		return fail(err, ERR_INVALID,
		    "a project's name is one line of 1 to %d characters",
		    PROJECT_NAME_CHARACTERS);
	if (sql_number("SELECT 1 FROM project WHERE name = ? AND key != ?"
		       " AND deleted_at IS NULL",
		"si", name, key))
		return fail(err, ERR_CONFLICT,
		    "a project named %s already exists; choose another name",
		    name);
	sql_run("UPDATE project SET name = ? WHERE key = ?", "si", name, key);
	return 0;
}

/* 1 if that changed it. */
static int
set_directory(int64_t key, const char *given, struct error *err)
{
	char_auto *path = workspace_check(given, server.data_dir, err);

	if (path == NULL)
		return -1;

	char_auto *other = sql_string(
	    "SELECT name FROM project WHERE cwd = ? AND key != ?"
	    " AND deleted_at IS NULL",
	    "si", project_stored_path(path), key);
	if (other != NULL)
		return fail(err, ERR_CONFLICT,
		    "%s is already the directory of the project %s", path,
		    other);
	return sql_run(
	    "UPDATE project SET cwd = ?1 WHERE key = ? AND cwd != ?1", "si",
	    project_stored_path(path), key);
}

int64_t
project_insert(
    struct request *req, const char *name, const char *cwd, struct error *err)
{
	if (sql_number("SELECT count(*) FROM project WHERE deleted_at IS NULL",
		"") >= PROJECTS_MAX)
		return fail(err, ERR_CONFLICT,
		    "the server has its limit of %d projects; remove one",
		    PROJECTS_MAX);

	int64_t key = sql_number(
	    "INSERT INTO project (id, name, cwd, "
	    "created_at) VALUES (?, '', '', ?) RETURNING key",
	    "si", uuid_new().text, req->now);
	if (set_name(key, name, err) < 0 || set_directory(key, cwd, err) < 0)
		return -1;
	return key;
}

int
project_create(struct request *req, struct error *err)
{
	const char *name, *cwd;
	int64_t key;

	if (json_read(json_object_get(req->params, "body"), err, "{s:s,s:s!}",
		"name", &name, "cwd", &cwd) < 0 ||
	    (key = project_insert(req, name, cwd, err)) < 0)
		return -1;
	project_announce(req, key);
	return reply_take(req, project_describe(key));
}

int
project_list(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind("SELECT key, name FROM project WHERE name > ?"
				" AND " PROJECT_IS_LIVE " ORDER BY name",
	    "s", json_get_string(req->params, "after") ?: "");

	for (bool full = false; sql_row(q);) {
		if (full)
			return 0;

		json_auto_t *project = project_describe(
		    sqlite3_column_int64(q, 0));
		char_auto *text = json_text(project);
		struct part part = part_of_string(text);

		full = reply_part(req, &part);
		reply_take(req, json_pack("{s:s}", "next", sql_text(q, 1)));
	}
	json_object_del(req->result, "next");
	return 0;
}

int
project_get(struct request *req, struct error *err)
{
	int64_t key = project_find(json_get_string(req->params, "id"), err);

	return key < 0 ? -1 : reply_take(req, project_describe(key));
}

/* Its conversations that are not archived, in order; 0 after the last. */
static int64_t
next_conversation(int64_t key, int64_t after)
{
	return sql_number(
	    "SELECT min(key) FROM conversation WHERE place = ?"
	    " AND key > ? AND status NOT IN ('archived', 'deleted')",
	    "ii", key, after);
}

static int
require_rest(int64_t key, struct error *err)
{
	for (int64_t c = 0; (c = next_conversation(key, c)) != 0;)
		if (archive_require_rest(c, err) < 0)
			return -1;
	return 0;
}

static int
move(struct request *req, int64_t key, const char *cwd, struct error *err)
{
	int moved = set_directory(key, cwd, err);

	if (moved <= 0)
		return moved;
	if (sql_number("SELECT worktree NOT NULL FROM project WHERE key = ?",
		"i", key))
		return fail(err, ERR_CONFLICT,
		    "a worktree cannot be given another directory");
	if (require_rest(key, err) < 0)
		return -1;
	for (int64_t c = 0; (c = next_conversation(key, c)) != 0;)
		conversation_end_toolbox(req, c);
	return 0;
}

int
project_update(struct request *req, struct error *err)
{
	int64_t key = project_find(json_get_string(req->params, "id"), err);
	const char *name = NULL, *cwd = NULL;

	if (key < 0 ||
	    json_read(json_object_get(req->params, "body"), err, "{s?s,s?s!}",
		"name", &name, "cwd", &cwd) < 0)
		return -1;
	if (name == NULL && cwd == NULL)
		return fail(err, ERR_INVALID, "give name or cwd");
	if ((name != NULL && set_name(key, name, err) < 0) ||
	    (cwd != NULL && move(req, key, cwd, err) < 0))
		return -1;
	project_announce(req, key);
	return reply_take(req, project_describe(key));
}

/* The row stays, for its archives. */
int
project_delete(struct request *req, struct error *err)
{
	int64_t key = project_find(json_get_string(req->params, "id"), err);

	if (key < 0 || require_rest(key, err) < 0)
		return -1;
	for (int64_t c = 0; (c = next_conversation(key, c)) != 0;)
		archive_put(req, c);
	sql_run("UPDATE project SET deleted_at = ? WHERE key = ?", "ii",
	    req->now, key);
	project_announce(req, key);
	return 0;
}
