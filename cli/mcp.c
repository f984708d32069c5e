#include <string.h>

#include "cli/client.h"
#include "cli/directories.h"
#include "cli/lists.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/reach.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

#define TIMEOUT_MAX 86400

static const struct column columns[] = {
	{ .title = "NAME", .key = "name" },
	{ .title = "AGENTS", .key = "agents" },
	{ .title = "SERVER", .key = "place" },
	{ 0 },
};

static json_t *
place_of(const json_t *server)
{
	buffer_auto *line = evbuffer_new();
	const json_t *word;
	size_t i;

	json_array_foreach (json_object_get(server, "command"), i, word)
		evbuffer_add_printf(
		    line, "%s%s", i > 0 ? " " : "", json_string_value(word));

	char_auto *text = buffer_string(line);
	return json_string(json_get_string(server, "url") ?: text);
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *servers = client_get(err, "/api/v1/mcp-servers");
	json_t *server;
	size_t i;

	if (servers == NULL)
		return -1;
	if (!c->json)
		json_array_foreach (servers, i, server)
			json_object_set_new(server, "place", place_of(server));
	table_list(c, columns, servers,
	    "there are no MCP servers; add one with 'muster mcp add'");
	return 0;
}

static const struct list lists[] = {
	{ "env", "env", .read = lists_read_text },
	{ "secret", "secrets", .read = lookup_secret },
	{ "mount", "mounts", mount_read, .name = mount_name },
	{ "header", "headers", .read = lists_read_text },
	{ "secret-header", "secretHeaders", .read = lookup_secret },
	{ 0 },
};

static int
add(const struct command *c, struct error *err)
{
	json_auto_t *server = json_pack("{s:s,s:s*}", "name", c->operands[0],
	    "url", command_flag(c, "url"));
	const char *bearer = command_flag(c, "bearer");
	json_auto_t *command = json_array();

	if (c->operands[1] != NULL)
		return fail(err, ERR_INVALID,
		    "put -- before the server's command, or give --url");
	for (char *const *word = c->rest; word != NULL && *word != NULL; word++)
		if (json_array_append_new(command, json_string(*word)) < 0)
			return fail(
			    err, ERR_INVALID, "the command is not valid UTF-8");
	if (json_array_size(command) > 0)
		json_object_set(server, "command", command);
	if (command_flag(c, "timeout") != NULL)
		json_object_set_new(server, "timeout",
		    json_integer(command_number(c, "timeout", 0)));
	if (bearer != NULL &&
	    json_object_set_new(server, "bearer", lookup_secret(bearer, err)) <
		0)
		return -1;
	if (lists_edit(lists, c, NULL, server, err) < 0 ||
	    reach_require(server, NULL, err) < 0)
		return -1;
	return output_outcome_take(c,
	    client_post(err, server, "/api/v1/mcp-servers"),
	    "Added MCP server %s. Give it to an agent with "
	    "'muster agent edit AGENT --mcp %s'.",
	    c->operands[0], c->operands[0]);
}

static int
destroy(const struct command *c, struct error *err)
{
	return output_outcome_take(c,
	    client_delete(err, NULL, "/api/v1/mcp-servers/%s", c->operands[0]),
	    "Removed MCP server %s.", c->operands[0]);
}

static const struct flag add_flags[] = {
	{
	    .name = "env",
	    .value = "NAME=VALUE",
	    .help = "A variable for the command",
	    .repeats = true,
	},
	{
	    .name = "secret",
	    .value = "NAME[=CREDENTIAL]",
	    .help = "A variable that holds a stored credential",
	    .repeats = true,
	},
	{
	    .name = "mount",
	    .value = "DIR[:ro]",
	    .help = "A directory that the command sees",
	    .any_bytes = true,
	    .repeats = true,
	},
	{
	    .name = "url",
	    .value = "URL",
	    .help = "In place of a command: a Streamable HTTP endpoint",
	},
	{
	    .name = "bearer",
	    .value = "CREDENTIAL",
	    .help = "The stored credential to send as a bearer token",
	},
	{
	    .name = "header",
	    .value = "'NAME: VALUE'",
	    .help = "A header that is no secret",
	    .repeats = true,
	},
	{
	    .name = "secret-header",
	    .value = "NAME=CREDENTIAL",
	    .help = "A header that holds a stored credential",
	    .repeats = true,
	},
	{
	    .name = "timeout",
	    .value = "SECONDS",
	    .help = "How long it may take to start, and a call; 120",
	    .max = TIMEOUT_MAX,
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{ .name = "list", .help = "List the MCP servers", .run = list },
	{
	    .name = "add",
	    .help = "Add an MCP server, or replace the one of that name",
	    .details = "Store its secrets first, with 'muster credential set'.",
	    .operands = { "NAME", "[-- COMMAND ...]" },
	    .takes_rest = true,
	    .flags = add_flags,
	    .run = add,
	},
	{
	    .name = "remove",
	    .help = "Remove an MCP server, and end its processes",
	    .operands = { "NAME" },
	    .run = destroy,
	},
	{ 0 },
};

const struct noun mcp_noun = {
	.name = "mcp",
	.help = "Name the MCP servers that agents can be given",
	.verbs = verbs,
};
