#include <stdlib.h>
#include <string.h>

#include "cli/client.h"
#include "cli/engine.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/json.h"

#define ROUTE "/api/v1/engines"
#define UNTRIED "never run against the real one"

static const struct column columns[] = {
	{ .title = "NAME", .key = "name" },
	{ .title = "STATE", .key = "state" },
	{ .title = "VERSION", .key = "version" },
	{ .title = "MODELS", .key = "models", .width = 32 },
	{ .title = "ABILITIES", .key = "abilities" },
	{ .title = "NOTE", .key = "note" },
	{ 0 },
};

static const struct column fields[] = {
	{ .title = "Name", .key = "name" },
	{ .title = "Title", .key = "title" },
	{ .title = "Note", .key = "note" },
	{ .title = "State", .key = "state" },
	{ .title = "Version", .key = "version" },
	{ .title = "Protocol", .key = "protocol" },
	{ .title = "Package", .key = "package" },
	{ .title = "Command", .key = "command" },
	{ .title = "Arguments", .key = "arguments" },
	{ .title = "Models", .key = "models" },
	{ .title = "APIs", .key = "apis" },
	{ .title = "Tiers", .key = "tiers" },
	{ .title = "Abilities", .key = "abilities" },
	{ .title = "Options", .key = "options" },
	{ .title = "Hosts", .key = "hosts" },
	{ .title = "Login hosts", .key = "loginHosts" },
	{ 0 },
};

json_t *
engines_fetch(struct error *err)
{
	json_auto_t *reply = client_get(err, ROUTE);

	return json_incref(json_object_get(reply, "items"));
}

bool
engine_is_missing(const json_t *engines, const json_t *config)
{
	const json_t *options = json_object_get(config, "engineOptions");

	return json_object_get(options, "command") == NULL &&
	    json_get_equals(lookup_in(engines, "name",
				json_get_string(config, "engine") ?: "native"),
		"state", "missing");
}

static json_t *
fetch_for(const struct command *c, struct error *err)
{
	json_t *engines = engines_fetch(err), *engine;
	size_t i;

	json_array_foreach (engines, i, engine)
		if (!c->json && json_get_bool(engine, "untried"))
			json_object_set_new(
			    engine, "note", json_string(UNTRIED));
	return engines;
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *engines = fetch_for(c, err);

	if (engines == NULL)
		return -1;
	table_list(c, columns, engines, "there are no engines");
	return 0;
}

static int
show(const struct command *c, struct error *err)
{
	json_auto_t *engines = fetch_for(c, err);
	const json_t *engine = lookup_in(engines, "name", c->operands[0]);

	if (engines == NULL)
		return -1;
	if (engine == NULL)
		return fail(err, ERR_NOT_FOUND,
		    "no engine is named '%s'; see 'muster engine list'",
		    c->operands[0]);
	if (c->json)
		output_json(engine);
	else
		table_print_record(stdout, fields, engine);
	return 0;
}

/* The verb is also the end of the route. The program says why it failed. */
static int
run_terminal(const struct command *c, struct error *err)
{
	json_auto_t *body = json_pack("{s:s*}", "version", c->operands[1]);
	json_auto_t *arguments = json_array();

	for (char *const *word = c->rest; word != NULL && *word != NULL; word++)
		json_array_append_new(
		    arguments, json_clean_string(*word, strlen(*word)));
	if (c->rest != NULL)
		json_object_set(body, "arguments", arguments);
	remote_add_size(body);

	json_auto_t *made = client_post(
	    err, body, ROUTE "/%s/%s", c->operands[0], c->verb->name);
	int status = made != NULL ?
	    remote_run(json_get_string(made, "id") ?: "", err) :
	    -1;
	if (status > 0 && status != REMOTE_DETACHED)
		return fail(err, ERR_UPSTREAM, "the %s of %s failed",
		    c->verb->name, c->operands[0]);
	return status < 0 ? -1 : 0;
}

static const struct verb verbs[] = {
	{ .name = "list", .help = "List the engines", .run = list },
	{
	    .name = "show",
	    .help = "Show an engine's settings and abilities",
	    .operands = { "ENGINE" },
	    .run = show,
	},
	{
	    .name = "install",
	    .help = "Fetch an engine from npm, with the runtime that it needs",
	    .operands = { "ENGINE", "[VERSION]" },
	    .run = run_terminal,
	},
	{
	    .name = "update",
	    .help = "Replace an installed engine while its turns go on",
	    .operands = { "ENGINE", "[VERSION]" },
	    .run = run_terminal,
	},
	{
	    .name = "login",
	    .help = "Log an engine in to its own account; Ctrl-] detaches",
	    .details = "Words after -- replace the engine's own arguments for "
		       "a login.",
	    .operands = { "ENGINE" },
	    .takes_rest = true,
	    .run = run_terminal,
	},
	{ 0 },
};

const struct noun engine_noun = {
	.name = "engine",
	.help = "Install outside coding agents, and log them in",
	.verbs = verbs,
};
