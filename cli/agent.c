#include <string.h>

#include "cli/agent_options.h"
#include "cli/client.h"
#include "cli/display.h"
#include "cli/draining.h"
#include "cli/engine.h"
#include "cli/git_grants.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/reach.h"
#include "cli/survey.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/engine_settings.h"
#include "common/json.h"
#include "common/text.h"

static const struct column columns[] = {
	{ .title = "NAME", .key = "name" },
	{ .title = "ID", .key = "id" },
	{ .title = "STATUS", .key = "status" },
	{ .title = "MODEL", .key = "config.model" },
	{ .title = "ENGINE", .key = "config.engine" },
	{ 0 },
};

static const struct column fields[] = {
	{ .title = "Name", .key = "name" },
	{ .title = "Id", .key = "id" },
	{ .title = "Status", .key = "status" },
	{ .title = "Created", .key = "registeredAt", .format = display_time },
	{ .title = "Role", .key = "config.role" },
	{ .title = "Engine", .key = "config.engine" },
	{ .title = "Engine options", .key = "config.engineOptions" },
	{ .title = "Model", .key = "config.model" },
	{ .title = "Fallbacks", .key = "config.fallbackModels" },
	{ .title = "Thinking", .key = "config.thinking" },
	{ .title = "Context tokens", .key = "config.contextTokens" },
	{ .title = "Workspace", .key = "config.workspace" },
	{ .title = "Tier", .key = "config.tier" },
	{ .title = "Allowed hosts", .key = "config.allowHosts" },
	{ .title = "Mounts", .key = "config.mounts" },
	{ .title = "Variables", .key = "config.env" },
	{ .title = "Repositories", .key = "config.gitRemotes" },
	{ .title = "Git name", .key = "config.gitName" },
	{ .title = "Git email", .key = "config.gitEmail" },
	{ .title = "Secrets", .key = "config.secrets" },
	{ .title = "Skills", .key = "config.skills.paths" },
	{ .title = "Tools", .key = "config.tools" },
	{ .title = "MCP servers", .key = "config.mcpServers" },
	{ .title = "Allowed tools", .key = "config.allowTools" },
	{ .title = "Asking tools", .key = "config.askTools" },
	{ .title = "Denied tools", .key = "config.denyTools" },
	{ .title = "Sub-agents", .key = "config.subagents" },
	{ .title = "Max tokens", .key = "config.maxTokens" },
	{ .title = "Max rounds", .key = "config.maxRounds" },
	{ .title = "Daily tokens", .key = "config.dailyTokens" },
	{ .title = "Daily cost ($)", .key = "config.dailyCost" },
	{ .title = "On interrupt", .key = "config.onInterrupt" },
	{ 0 },
};

/* Whether it has an outside engine that uses its own login. */
static bool
review_engine(const json_t *config, const char *model)
{
	const char *name = json_get_string(config, "engine") ?: "native";
	error_auto err = { 0 };

	if (strcmp(name, "native") == 0)
		return false;

	json_auto_t *engines = engines_fetch(&err);
	const json_t *engine = lookup_in(engines, "name", name);
	char_auto *pattern = xasprintf(
	    "%.*s/*", (int)strcspn(model, "/"), model);
	if (engine_is_missing(engines, config))
		output_note("warning: engine %s is not installed; run 'muster "
			    "engine install %s'",
		    name, name);
	if (engine_model_is_login(model))
		return true;
	if (engine != NULL &&
	    !json_lists(json_object_get(engine, "models"), pattern))
		output_note("warning: engine %s cannot use %s; see 'muster "
			    "engine show %s'",
		    name, model, name);
	return false;
}

/* Only a warning: agents and keys may be set up in either order. */
static void
warn_if_unusable(const json_t *agent)
{
	const char *model = json_get_string(
	    json_object_get(agent, "config"), "model");
	error_auto err = { 0 };

	if (model == NULL)
		return;
	git_grants_warn(
	    json_object_get(json_object_get(agent, "config"), "gitRemotes"));
	if (review_engine(json_object_get(agent, "config"), model))
		return;

	char_auto *name = xstrndup(model, strcspn(model, "/"));
	json_auto_t *provider = lookup_provider(name, &err);
	if (provider == NULL)
		output_note("warning: %s", err.msg);
	else if (!json_get_bool(provider, "keyless") &&
	    !json_get_bool(provider, "hasKey"))
		output_note("warning: provider %s has no key; set one with "
			    "'muster credential set %s-api-key:default'",
		    name, name);
}

static int
read_changes(const struct command *c, const json_t *old, json_t *changes,
    struct error *err)
{
	json_auto_t *whole = json_object();

	if (agent_options_read(c, old, changes, err) < 0)
		return -1;
	json_object_update(whole, (json_t *)old);
	json_object_update(whole, changes);
	if (engine_model_is_login(json_get_string(changes, "model") ?: "") &&
	    strcmp(json_get_string(whole, "engine") ?: "native", "native") == 0)
		return fail(err, ERR_INVALID,
		    "only an outside engine has a login; give --model "
		    "PROVIDER/MODEL");
	return reach_require(whole, old, err);
}

static int
create(const struct command *c, struct error *err)
{
	json_auto_t *config = json_pack(
	    "{s:s,s:s}", "name", c->operands[0], "systemPrompt", "");
	const char *engine = command_flag(c, "engine") ?: "native";

	if (strcmp(engine, "native") != 0)
		json_object_set_new(config, "model", json_string(ENGINE_LOGIN));
	if (read_changes(c, NULL, config, err) < 0)
		return -1;
	json_t *agent = client_post(err, config, "/agents");
	warn_if_unusable(agent);
	return output_outcome_take(c, agent, "Created agent %s (%s).",
	    c->operands[0], json_get_string(agent, "id"));
}

static int
edit(const struct command *c, struct error *err)
{
	json_auto_t *config = json_object();
	json_auto_t *agent = lookup_agent(c->operands[0], err);

	if (agent == NULL ||
	    read_changes(c, json_object_get(agent, "config"), config, err) < 0)
		return -1;
	json_t *changed = client_put(
	    err, config, "/agents/%s", json_get_string(agent, "id"));
	warn_if_unusable(changed);
	return output_outcome_take(
	    c, changed, "Changed agent %s.", json_get_string(agent, "name"));
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *agents = client_get(err, "/agents");

	if (agents == NULL)
		return -1;
	for (size_t i = 0; !c->json && i < json_array_size(agents); i++)
		json_object_update_missing_new(
		    json_object_get(json_array_get(agents, i), "config"),
		    json_pack("{s:s}", "engine", "native"));
	table_list(c, columns, agents,
	    "there are no agents; make one with 'muster agent create'");
	return 0;
}

static int
show(const struct command *c, struct error *err)
{
	json_auto_t *agent = lookup_agent(c->operands[0], err);
	const char *prompt = json_get_string(
	    json_object_get(agent, "config"), "systemPrompt");

	if (agent == NULL)
		return -1;
	if (c->json) {
		output_json(agent);
		return 0;
	}
	lists_spell(agent_lists, json_object_get(agent, "config"));
	table_print_record(stdout, fields, agent);
	if (prompt != NULL && !text_blank(prompt)) {
		char_auto *trimmed = text_trim(prompt);
		char_auto *safe = display_text(trimmed);

		printf("\n%s\n", safe);
	}
	return 0;
}

/* The verb, enable or disable, is also the end of the route. */
static int
set_status(const struct command *c, struct error *err)
{
	json_auto_t *agent = lookup_agent(c->operands[0], err);

	if (agent == NULL)
		return -1;
	return output_outcome_take(c,
	    client_post(err, NULL, "/agents/%s/%s",
		json_get_string(agent, "id"), c->verb->name),
	    "Agent %s is %sd.", json_get_string(agent, "name"), c->verb->name);
}

static int
restart(const struct command *c, struct error *err)
{
	json_auto_t *agent = lookup_agent(c->operands[0], err);
	json_auto_t *body = json_pack(
	    "{s:b}", "now", command_flag(c, "now") != NULL);

	if (agent == NULL)
		return -1;

	json_auto_t *reply = client_post(err, body, "/api/v1/agents/%s/restart",
	    json_get_string(agent, "id"));
	json_t *old = json_object_get(reply, "instances");
	if (reply == NULL ||
	    draining_await(json_get_string(agent, "id"), old, err) < 0)
		return -1;
	return output_outcome_take(c, json_incref(reply),
	    json_array_size(old) > 0 ?
		"Restarted agent %s." :
		"Agent %s has no process; its next turn starts a new one.",
	    json_get_string(agent, "name"));
}

static int
destroy(const struct command *c, struct error *err)
{
	json_auto_t *agent = lookup_agent(c->operands[0], err);

	if (agent == NULL)
		return -1;
	return output_outcome_take(c,
	    client_delete(
		err, NULL, "/agents/%s", json_get_string(agent, "id")),
	    "Deleted agent %s.", json_get_string(agent, "name"));
}

static const struct flag restart_flags[] = {
	{ .name = "now", .help = "Cut its model calls, which start again" },
	{ 0 },
};

static const struct verb verbs[] = {
	{ .name = "list", .help = "List the agents", .run = list },
	{
	    .name = "show",
	    .help = "Show an agent's settings and prompt",
	    .operands = { "AGENT" },
	    .run = show,
	},
	{
	    .name = "create",
	    .help = "Create an agent",
	    .details =
		"By default it has every tool and a new, empty workspace.",
	    .operands = { "NAME" },
	    .flags = agent_flags,
	    .required = 1,
	    .run = create,
	},
	{
	    .name = "edit",
	    .help = "Change an agent, from its next turn",
	    .operands = { "AGENT" },
	    .flags = agent_flags,
	    .needs_flag = true,
	    .run = edit,
	},
	{
	    .name = "survey",
	    .help = "List the instructions and skills that an agent finds",
	    .operands = { "AGENT" },
	    .run = survey_list,
	},
	{
	    .name = "restart",
	    .help = "Replace an agent's process while its turns go on",
	    .details = "It returns once the old process has finished its model "
		       "calls and gone.",
	    .operands = { "AGENT" },
	    .flags = restart_flags,
	    .run = restart,
	},
	{
	    .name = "enable",
	    .help = "Let a disabled agent take turns again",
	    .operands = { "AGENT" },
	    .run = set_status,
	},
	{
	    .name = "disable",
	    .help = "Cancel an agent's turns and refuse new ones",
	    .operands = { "AGENT" },
	    .run = set_status,
	},
	{
	    .name = "delete",
	    .help = "Delete an agent and archive its conversations",
	    .operands = { "AGENT" },
	    .run = destroy,
	},
	{ 0 },
};

const struct noun agent_noun = {
	.name = "agent",
	.help = "Create and change agents",
	.verbs = verbs,
};
