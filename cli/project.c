#include "cli/client.h"
#include "cli/directories.h"
#include "cli/display.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/reach.h"
#include "cli/table.h"
#include "common/json.h"

#define PROJECTS "/api/v1/projects"

static const struct column columns[] = {
	{ .title = "NAME", .key = "name" },
	{ .title = "BRANCH", .key = "worktree.branch" },
	{ .title = "DIRECTORY", .key = "cwd" },
	{ 0 },
};

static const struct column fields[] = {
	{ .title = "Name", .key = "name" },
	{ .title = "Id", .key = "id" },
	{ .title = "Directory", .key = "cwd" },
	{ .title = "Worktree of", .key = "worktree.repositoryRoot" },
	{ .title = "Branch", .key = "worktree.branch" },
	{ .title = "Base", .key = "worktree.baseCommit" },
	{ .title = "Added", .key = "createdAt", .format = display_time },
	{ 0 },
};

/* Either may be NULL. */
static json_t *
body_of(const char *name, const char *directory, struct error *err)
{
	json_auto_t *cwd = directory ? directory_read(directory, err) : NULL;
	json_auto_t *config = json_pack("{s:O*}", "workspace", cwd);

	if (directory != NULL &&
	    (cwd == NULL || reach_require(config, NULL, err) < 0))
		return NULL;
	return json_pack("{s:s*,s:O*}", "name", name, "cwd", cwd);
}

static int
tell_take(const struct command *c, const char *verb, json_t *project)
{
	return output_outcome_take(c, project, "%s project %s, in %s.", verb,
	    json_get_string(project, "name"), json_get_string(project, "cwd"));
}

static int
add(const struct command *c, struct error *err)
{
	json_auto_t *body = body_of(c->operands[0], c->operands[1] ?: ".", err);

	return tell_take(
	    c, "Added", body ? client_post(err, body, PROJECTS) : NULL);
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *all = client_get(err, PROJECTS);

	if (all == NULL)
		return -1;
	table_list(c, columns, json_object_get(all, "items"),
	    "there are no projects; add one with 'muster project add'");
	return 0;
}

static int
show(const struct command *c, struct error *err)
{
	json_auto_t *project = client_get(err, PROJECTS "/%s", c->operands[0]);

	if (project == NULL)
		return -1;
	if (c->json)
		output_json(project);
	else
		table_print_record(stdout, fields, project);
	return 0;
}

static int
edit(const struct command *c, struct error *err)
{
	json_auto_t *body = body_of(
	    command_flag(c, "name"), command_flag(c, "dir"), err);

	return tell_take(c, "Changed",
	    body ? client_patch(err, body, PROJECTS "/%s", c->operands[0]) :
		   NULL);
}

static int
forget(const struct command *c, struct error *err)
{
	return output_outcome_take(c,
	    client_delete(err, NULL, PROJECTS "/%s", c->operands[0]),
	    "Removed project %s and archived its conversations. Its directory "
	    "is untouched.",
	    c->operands[0]);
}

static int
add_worktree(const struct command *c, struct error *err)
{
	json_auto_t *body = json_pack("{s:s,s:s,s:s*,s:s*}", "branch",
	    c->operands[1], "mode",
	    command_flag(c, "existing") ? "existing" : "new", "from",
	    command_flag(c, "from"), "name", command_flag(c, "name"));

	return tell_take(c, "Added",
	    client_post(err, body, PROJECTS "/%s/worktrees", c->operands[0]));
}

static const struct flag edit_flags[] = {
	{ .name = "name", .value = "NAME", .help = "Rename it" },
	{
	    .name = "dir",
	    .value = "DIR",
	    .help = "Have its conversations work in this directory",
	},
	{ 0 },
};

static const struct flag worktree_flags[] = {
	{
	    .name = "from",
	    .value = "COMMIT",
	    .help = "Start the branch here, not at the project's HEAD",
	    .excludes = "existing",
	},
	{ .name = "existing", .help = "Check out a branch that exists" },
	{
	    .name = "name",
	    .value = "NAME",
	    .help = "Name the new project so, not after the branch",
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "add",
	    .help = "Make a directory a project; by default the current one",
	    .operands = { "NAME", "[DIR]" },
	    .run = add,
	},
	{ .name = "list", .help = "List the projects", .run = list },
	{
	    .name = "show",
	    .help = "Print a project's record",
	    .operands = { "PROJECT" },
	    .run = show,
	},
	{
	    .name = "edit",
	    .help = "Change its name or its directory",
	    .operands = { "PROJECT" },
	    .flags = edit_flags,
	    .needs_flag = true,
	    .run = edit,
	},
	{
	    .name = "remove",
	    .help = "Forget it and archive its conversations; its files stay",
	    .operands = { "PROJECT" },
	    .run = forget,
	},
	{
	    .name = "worktree",
	    .help = "Check out a branch of its repository as a new project",
	    .operands = { "PROJECT", "BRANCH" },
	    .flags = worktree_flags,
	    .run = add_worktree,
	},
	{ 0 },
};

const struct noun project_noun = {
	.name = "project",
	.help = "Manage the directories that conversations can work in",
	.verbs = verbs,
};
