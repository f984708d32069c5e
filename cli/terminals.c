#include <stdlib.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/remote.h"
#include "cli/site.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/json.h"

#define TERMINALS "/api/v1/terminals"

static const struct column columns[] = {
	{ .title = "ID", .key = "id", .format = display_id },
	{ .title = "TITLE", .key = "title", .width = 32 },
	{ .title = "RUNNING", .key = "running" },
	{ .title = "OPENED", .key = "createdAt", .format = display_time },
	{ .title = "DIRECTORY", .key = "cwd" },
	{ 0 },
};

/* The program's status becomes ours. */
static int
conclude(int status)
{
	if (status > 0 && status != REMOTE_DETACHED)
		exit(status);
	return status < 0 ? -1 : 0;
}

static int
open_terminal(const struct command *c, struct error *err)
{
	json_auto_t *body = site_of(c, true, err);
	json_auto_t *hosts = json_array();

	if (body == NULL)
		return -1;
	for (size_t i = 0; i < c->nitems; i++)
		json_array_append_new(hosts, json_string(c->items[i].value));
	json_object_update_new(body,
	    json_pack("{s:s*,s:s*,s:O,s:b}", "title", command_flag(c, "title"),
		"command", command_flag(c, "command"), "allowHosts", hosts,
		"anyHost", command_flag(c, "any-host") != NULL));
	remote_add_size(body);

	json_auto_t *made = client_post(err, body, TERMINALS);
	const char *id = json_get_string(made, "id") ?: "";
	if (made == NULL || command_flag(c, "detach") != NULL)
		return output_outcome_take(c, json_incref(made), "%s", id);
	return conclude(remote_run(id, err));
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *site = site_of(c, false, err);
	char_auto *path = site_query(TERMINALS, site, NULL);
	json_auto_t *reply = site != NULL ? client_get_path(err, path) : NULL;

	if (reply == NULL)
		return -1;
	table_list(c, columns, json_object_get(reply, "items"),
	    "there are no terminals");
	return 0;
}

static int
attach(const struct command *c, struct error *err)
{
	char_auto *id = lookup_start("terminal", "id", c->operands[0], err);

	return id != NULL ? conclude(remote_attach(id, err)) : -1;
}

static int
close_terminal(const struct command *c, struct error *err)
{
	char_auto *id = lookup_start("terminal", "id", c->operands[0], err);

	if (id == NULL)
		return -1;
	return output_outcome_take(
	    c, client_delete(err, NULL, TERMINALS "/%s", id), "Closed %s.", id);
}

static const struct flag open_flags[] = {
	SITE_FLAGS,
	{ .name = "command",
	    .value = "TEXT",
	    .help = "Have the shell run this, and exit" },
	{ .name = "title", .value = "TEXT", .help = "Its name in lists" },
	{ .name = "allow-host",
	    .value = "HOST[:PORT]",
	    .help = "A host that it may reach, or npm, pip, github, ...",
	    .repeats = true },
	{ .name = "any-host", .help = "Let it reach every public host" },
	{ .name = "detach", .help = "Print its id, and leave it running" },
	{ 0 },
};

static const struct flag list_flags[] = { SITE_FLAGS, { 0 } };

static const struct verb verbs[] = {
	{
	    .name = "open",
	    .help = "Start a shell in a sandbox, and attach; Ctrl-] detaches",
	    .flags = open_flags,
	    .run = open_terminal,
	},
	{
	    .name = "list",
	    .help = "List the terminals",
	    .flags = list_flags,
	    .run = list,
	},
	{
	    .name = "attach",
	    .help = "Return to a terminal",
	    .operands = { "ID" },
	    .run = attach,
	},
	{
	    .name = "close",
	    .help = "End a terminal, and all that runs in it",
	    .operands = { "ID" },
	    .run = close_terminal,
	},
	{ 0 },
};

const struct noun terminal_noun = {
	.name = "terminal",
	.help = "Use a shell in a project's or a conversation's directory",
	.verbs = verbs,
};
