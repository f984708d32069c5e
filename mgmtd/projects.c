#include <errno.h>
#include <limits.h>
#include <string.h>

#include "api/lists.h"
#include "mgmtd/projects.h"
#include "mgmtd/supervisor.h"

#define DIRECTORY_MS 10000
#define WORKTREE_POLL_MS 25

static void
ask(struct exchange *x, const char *method, answer_fn *answered)
{
	exchange_ask_take(x, method,
	    json_pack("{s:s*,s:O*}", "id", x->args[0], "body", x->body),
	    answered);
}

void
projects_list(struct exchange *x)
{
	lists_reply_take(x, "project.list", json_object(), "items");
}

static void
reached(struct exchange *x, const struct control_message *m,
    const struct error *failure)
{
	int cause = failure == NULL ? (int)control_number(m, "errno") : 0;
	error_auto err = { 0 };

	if (failure != NULL)
		exchange_fail(x, 0, failure);
	else if (cause == 0)
		x->then(x);
	else {
		fail(&err, ERR_INVALID, "the server cannot use %s: %s",
		    control_get(m, "at"),
		    cause == ENOTDIR ?
			"it is a file or a symbolic link; give the "
			"directory's real path" :
			strerror(cause));
		exchange_fail(x, 0, &err);
	}
}

/* The journal judges the path's text, but cannot see whether it is there. */
static void
find_directory(struct exchange *x, exchange_fn *then)
{
	const char *cwd = json_get_string(x->body, "cwd");

	if (cwd == NULL || *cwd != '/' || strlen(cwd) >= PATH_MAX) {
		then(x);
		return;
	}

	char plain[PATH_MAX], *end = plain;
	for (; *cwd != '\0'; cwd++)
		if (*cwd != '/' || cwd[1] != '/')
			*end++ = *cwd;
	*end = '\0';

	struct control_message *m = control_message("reach");
	control_put(m, "path", plain);
	x->then = then;
	supervisor_ask_take(x, m, DIRECTORY_MS, reached);
}

static void
create(struct exchange *x)
{
	ask(x, "project.create", exchange_reply_created);
}

void
projects_add(struct exchange *x)
{
	find_directory(x, create);
}

void
projects_get(struct exchange *x)
{
	ask(x, "project.get", exchange_reply_head);
}

static void
update(struct exchange *x)
{
	ask(x, "project.update", exchange_reply_head);
}

void
projects_edit(struct exchange *x)
{
	find_directory(x, update);
}

void
projects_remove(struct exchange *x)
{
	ask(x, "project.delete", exchange_reply_ok);
}

static void ask_about_worktree(struct exchange *);

static void
worktree_answered(struct exchange *x, const struct record *reply)
{
	if (json_get_bool(reply->head, "pending"))
		exchange_after(x, WORKTREE_POLL_MS, ask_about_worktree);
	else
		exchange_reply_created(x, reply);
}

static void
ask_about_worktree(struct exchange *x)
{
	exchange_ask_take(
	    x, "worktree.result", json_copy(x->state), worktree_answered);
}

static void
worktree_begun(struct exchange *x, const struct record *reply)
{
	x->state = json_copy(reply->head);
	ask_about_worktree(x);
}

void
projects_add_worktree(struct exchange *x)
{
	exchange_hold(x);
	ask(x, "worktree.begin", worktree_begun);
}
