#include <limits.h>
#include <string.h>

#include "common/alloc.h"
#include "common/embed.h"
#include "common/sql.h"
#include "common/text.h"
#include "common/workspace.h"
#include "journald/errands.h"
#include "journald/projects/records.h"
#include "journald/projects/worktrees.h"
#include "journald/server.h"

#define FOLDER ".muster/worktrees"
#define REF_BYTES 200
#define PROBLEM_CHARACTERS 500
#define FAILURE_KEPT_MS 3600000

/* worktree.sh says this last, and then the commit and the entry. */
#define MADE "(made) "

EMBED(worktree_script, "journald/projects/worktree.sh");

static bool
is_argument(const char *text)
{
	return *text != '\0' && *text != '-' && strlen(text) <= REF_BYTES &&
	    !text_has_control(text);
}

/* Git has more rules, which the script asks it about. */
static int
check_order(
    const char *branch, const char *mode, const char *from, struct error *err)
{
	if (!is_argument(branch) || strstr(branch, "..") != NULL ||
	    strchr(branch, '\\') != NULL)
		return fail(err, ERR_INVALID,
		    "a branch's name is 1 to %d bytes, with no leading dash, "
		    "no "
		    "\"..\" and no backslash",
		    REF_BYTES);
	if (strcmp(mode, "new") != 0 && strcmp(mode, "existing") != 0)
		return fail(err, ERR_INVALID, "mode must be new or existing");
	if (from != NULL && strcmp(mode, "new") != 0)
		return fail(err, ERR_INVALID, "from is only for a new branch");
	if (from != NULL && !is_argument(from))
		return fail(err, ERR_INVALID,
		    "from must name a commit, in at most %d bytes", REF_BYTES);
	return 0;
}

int
worktree_begin(struct request *req, struct error *err)
{
	int64_t source = project_find(json_get_string(req->params, "id"), err);
	const char *branch, *mode = "new", *from = NULL, *name = NULL;

	if (source < 0 ||
	    json_read(json_object_get(req->params, "body"), err,
		"{s:s,s?s,s?s,s?s!}", "branch", &branch, "mode", &mode, "from",
		&from, "name", &name) < 0 ||
	    check_order(branch, mode, from, err) < 0)
		return -1;

	json_auto_t *origin = project_describe(source);
	const char *cwd = json_get_string(origin, "cwd") ?: "";
	const char *root =
	    json_get_string(json_object_get(origin, "worktree"), "repositoryRoot") ?:
	    cwd;
	char_auto *path = xasprintf("%s/" FOLDER "/%s", root, branch);
	char_auto *usual = text_preview(branch, PROJECT_NAME_CHARACTERS);
	sql_run("DELETE FROM project WHERE problem NOT NULL AND deleted_at < ?",
	    "i", req->now - FAILURE_KEPT_MS);

	int64_t key = project_insert(req, name ?: usual, path, err);
	if (key < 0)
		return -1;

	/* As a mount, a repository that is gone is not made anew. */
	json_auto_t *config = json_pack("{s:s,s:[s+],s:[s+,s+,s+,s+,s+,s+]}",
	    "workspace", ERRAND_WORKSPACE, "mounts", root, ":rw", "env",
	    "root=", root, "source=", cwd, "path=", path, "branch=", branch,
	    "mode=", mode, "from=", from ?: "HEAD");
	int64_t errand = errand_start(req, NULL, config, worktree_script, err);
	if (errand < 0)
		return -1;

	char_auto *id = sql_string(
	    "UPDATE project SET errand = ?, worktree = json_object("
	    "'repositoryRoot', ?, 'branch', ?, 'mode', ?, 'sourceProjectId', ?)"
	    " WHERE key = ? RETURNING id",
	    "issssi", errand, project_stored_path(root), branch, mode,
	    json_get_string(origin, "id"), key);
	return reply_take(req, json_pack("{s:s?}", "id", id));
}

int
worktree_result(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT key, errand, problem FROM project WHERE id = ?", "s",
	    json_get_string(req->params, "id"));

	if (!sql_row(q))
		return fail(err, ERR_NOT_FOUND, "there is no such worktree");
	if (sql_text(q, 2) != NULL)
		return fail(err, ERR_CONFLICT, "the worktree was not made: %s",
		    sql_text(q, 2));
	if (sqlite3_column_int64(q, 1) != 0)
		return reply_take(req, json_pack("{s:b}", "pending", true));
	return reply_take(req, project_describe(sqlite3_column_int64(q, 0)));
}

/* The entry becomes part of a mount's path, so it must be one plain name. */
static bool
accept_report(int64_t key, const char *output)
{
	const char *made = strstr(output, MADE);
	char_auto *commit = text_trim(made ? made + strlen(MADE) : "");
	size_t digits = strspn(commit, "0123456789abcdef");

	if ((digits != 40 && digits != 64) || commit[digits] != ' ')
		return false;
	commit[digits] = '\0';

	const char *entry = commit + digits + 1;
	return *entry != '.' && strchr(entry, '/') == NULL &&
	    strlen(entry) <= NAME_MAX && !text_has_control(entry) &&
	    sql_run("UPDATE project SET worktree = json_set(worktree,"
		    " '$.baseCommit', ?, '$.entry', ?) WHERE key = ?",
		"ssi", commit, entry, key);
}

void
worktrees_turn_ended(struct request *req, int64_t conversation)
{
	int64_t key = sql_number(
	    "UPDATE project SET errand = NULL WHERE errand = ? RETURNING key",
	    "i", conversation);

	if (key == 0)
		return;

	bool failed;
	char_auto *output = errand_finish(req, conversation, &failed);
	char_auto *problem = text_preview(output, PROBLEM_CHARACTERS);
	if (!failed && accept_report(key, output))
		project_announce(req, key);
	else
		sql_run("UPDATE project SET deleted_at = ?, problem = ?"
			" WHERE key = ?",
		    "isi", req->now, problem, key);
}

/*
 * .git itself must be writable: git locks packed-refs there to delete any ref,
 * even CHERRY_PICK_HEAD. The other checkouts stay out of sight, so their
 * entries are read-only, or git would prune them.
 */
void
worktree_grant(json_t *config, const json_t *worktree)
{
	static const char *const parts[] = { ":rw", "/hooks:ro",
		"/worktrees:ro" };
	char_auto *root = data_path(
	    json_get_string(worktree, "repositoryRoot"));
	json_t *mounts = json_array();

	json_array_extend(mounts, json_object_get(config, "mounts"));
	for (size_t i = 0; i < nitems(parts); i++)
		json_array_append_new(
		    mounts, json_sprintf("%s/.git%s", root, parts[i]));
	json_array_append_new(mounts,
	    json_sprintf("%s/.git/worktrees/%s:rw", root,
		json_get_string(worktree, "entry")));
	json_object_set_new(config, "mounts", mounts);
	json_object_set_new(config, "gitDir", json_sprintf("%s/.git", root));
}

void
worktree_restrict(json_t *config)
{
	const char *git_dir = json_get_string(config, "gitDir");
	json_t *mount;
	size_t i;

	if (git_dir == NULL)
		return;

	json_t *mounts = json_array();
	json_array_foreach (json_object_get(config, "mounts"), i, mount) {
		bool read_only;
		char_auto *path = mount_parse(
		    json_string_value(mount), &read_only);

		json_array_append_new(mounts,
		    path_within(path, git_dir) ? json_sprintf("%s:ro", path) :
						 json_incref(mount));
	}
	json_object_set_new(config, "mounts", mounts);
}
