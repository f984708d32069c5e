#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "cli/agent_options.h"
#include "cli/client.h"
#include "cli/directories.h"
#include "cli/git_grants.h"
#include "cli/input.h"
#include "cli/lookup.h"
#include "common/alloc.h"
#include "common/cap.h"
#include "common/decimal.h"
#include "common/engine_settings.h"
#include "common/hosts.h"
#include "common/json.h"

#define TOOL_NAMES                                                      \
	"read,write,edit,ls,find,grep,bash"                             \
	",web_fetch,web_search"                                         \
	",save_memory,recall_memory,forget_memory,search_conversations" \
	",ask_user,task,schedule"
#define ROUNDS_MAX 10000

static json_t *
read_optional(const char *value, struct error *err)
{
	return *value != '\0' ? json_string(value) : json_null();
}

static json_t *
read_number(const char *value, struct error *err)
{
	return json_integer(strtol(value, NULL, 10));
}

static json_t *
read_token_cap(const char *value, struct error *err)
{
	int64_t cap = cap_parse(value, 0);

	if (strcmp(value, "default") == 0)
		return json_null();
	if (cap >= 0)
		return cap == CAP_NONE ? json_string(value) : json_integer(cap);
	fail(err, ERR_INVALID,
	    "--daily-tokens takes a whole number, none or default");
	return NULL;
}

static json_t *
read_cost_cap(const char *value, struct error *err)
{
	value += *value == '$';
	if (strcmp(value, "default") == 0)
		return json_null();
	if (cap_parse(value, DOLLAR_PLACES) >= 0)
		return json_string(value);
	fail(err, ERR_INVALID,
	    "--daily-cost takes US dollars, as in 2.50, none or default");
	return NULL;
}

static json_t *
read_file(const char *path, struct error *err)
{
	char_auto *text = input_file(path, err);

	return text != NULL ? json_string(text) : NULL;
}

static json_t *
read_list(const char *value, struct error *err)
{
	return json_words(value, ", ");
}

static char *
variable_name(const char *text)
{
	return xstrndup(text, strcspn(text, "="));
}

static json_t *
read_server(const char *name, struct error *err)
{
	json_auto_t *servers = client_get(err, "/api/v1/mcp-servers");

	if (lookup_in(servers, "name", name) != NULL)
		return json_string(name);
	if (servers != NULL)
		fail(err, ERR_NOT_FOUND,
		    "no MCP server is named '%s'; see 'muster mcp list'", name);
	return NULL;
}

static json_t *
read_host(const char *value, struct error *err)
{
	char_auto *rule = host_rule_normalize(value, err);

	if (rule == NULL)
		fail(err, ERR_INVALID, "--allow-host: %s", err->msg);
	return rule != NULL ? json_string(rule) : NULL;
}

const struct list agent_lists[] = {
	{ "mount", "mounts", mount_read, .name = mount_name },
	{ "mcp", "mcpServers", .read = read_server },
	{ "allow-host", "allowHosts", .read = read_host },
	{ "env", "env", lists_read_text, .name = variable_name },
	{ "skills", "paths", directory_read, .parent = "skills" },
	{ "secret", "secrets", lookup_secret, .name = variable_name },
	{ "git", "gitRemotes", git_grant_read, git_grant_name,
	    .text = git_grant_text },
	{ 0 },
};

static const struct {
	const char *flag;
	const char *key;
	json_t *(*read)(const char *value, struct error *);
} settings[] = {
	{ "model", "model", lists_read_text },
	{ "engine", "engine", lists_read_text },
	{ "role", "role", read_optional },
	{ "prompt", "systemPrompt", lists_read_text },
	{ "prompt-file", "systemPrompt", read_file },
	{ "workspace", "workspace", directory_read },
	{ "tier", "tier", lists_read_text },
	{ "git-name", "gitName", read_optional },
	{ "git-email", "gitEmail", read_optional },
	{ "tools", "tools", read_list },
	{ "max-tokens", "maxTokens", read_number },
	{ "max-rounds", "maxRounds", read_number },
	{ "on-interrupt", "onInterrupt", lists_read_text },
	{ "fallback-models", "fallbackModels", read_list },
	{ "allow-tools", "allowTools", read_list },
	{ "ask-tools", "askTools", read_list },
	{ "deny-tools", "denyTools", read_list },
	{ "thinking", "thinking", lists_read_text },
	{ "context-tokens", "contextTokens", read_number },
	{ "daily-tokens", "dailyTokens", read_token_cap },
	{ "daily-cost", "dailyCost", read_cost_cap },
};

/* The server checks the names and values. An empty value restores the default.
 */
static void
read_members(const struct command *c, const char *flag, const char *object,
    const json_t *old, json_t *config)
{
	json_auto_t *members = json_object();

	json_object_update(members, json_object_get(old, object));
	for (const struct item *i = c->items; i < c->items + c->nitems; i++) {
		if (strcmp(i->flag, flag) != 0)
			continue;

		char_auto *key = variable_name(i->value);
		const char *value = i->value + strlen(key);
		if (strcmp(value, "=") == 0)
			json_object_del(members, key);
		else if (*value != '\0' &&
		    strncmp(key, "allowed", strlen("allowed")) == 0)
			json_object_set_new(
			    members, key, read_list(value + 1, NULL));
		else if (*value != '\0' && value[1] != '[' &&
		    strcmp(key, "command") == 0)
			json_object_set_new(
			    members, key, json_words(value + 1, " "));
		else {
			value += *value == '=';
			json_object_set_new(members, key,
			    json_loads(value, JSON_DECODE_ANY, NULL) ?:
				json_string(value));
		}
		json_object_set(config, object, members);
	}
}

int
agent_options_read(const struct command *c, const json_t *old, json_t *config,
    struct error *err)
{
	for (size_t i = 0; i < nitems(settings); i++) {
		const char *given = command_flag(c, settings[i].flag);

		if (given != NULL &&
		    json_object_set_new(config, settings[i].key,
			settings[i].read(given, err)) < 0)
			return -1;
	}
	read_members(c, "subagents", "subagents", old, config);
	read_members(c, "engine-option", "engineOptions", old, config);
	return lists_edit(agent_lists, c, old, config, err);
}

static int
check_model(const char *model, struct error *err)
{
	const char *slash = strchr(model, '/');

	if ((slash != NULL && slash != model && slash[1] != '\0') ||
	    engine_model_is_login(model))
		return 0;
	return fail(err, ERR_INVALID,
	    "--model takes PROVIDER/MODEL; see 'muster model list'. An engine "
	    "also takes login or login:MODEL");
}

static int
check_reaction(const char *value, struct error *err)
{
	if (strcmp(value, "stop") == 0 || strcmp(value, "resume") == 0)
		return 0;
	return fail(err, ERR_INVALID, "--on-interrupt takes stop or resume");
}

static int
check_tools(const char *value, struct error *err)
{
	json_auto_t *names = read_list(value, err);
	const json_t *name;
	size_t i;

	json_array_foreach (names, i, name) {
		char_auto *item = xasprintf(",%s,", json_string_value(name));

		if (strstr("," TOOL_NAMES ",", item) == NULL)
			return fail(err, ERR_INVALID,
			    "no tool is named '%s'; choose from " TOOL_NAMES,
			    json_string_value(name));
	}
	return 0;
}

const struct flag agent_flags[] = {
	{
	    .name = "model",
	    .value = "PROVIDER/MODEL",
	    .help = "The model; see 'muster model list'",
	    .unless = "engine",
	    .check = check_model,
	},
	{
	    .name = "engine",
	    .value = "ENGINE",
	    .help = "A coding agent to run it; --model is then optional",
	},
	{
	    .name = "engine-option",
	    .value = "KEY=VALUE",
	    .help = "An option of that engine; see muster-engines(7)",
	    .repeats = true,
	},
	{
	    .name = "role",
	    .value = "TEXT",
	    .help = "A line that tells a team's lead what the agent is for",
	},
	{
	    .name = "prompt",
	    .value = "TEXT",
	    .help = "The system prompt",
	    .excludes = "prompt-file",
	},
	{
	    .name = "prompt-file",
	    .value = "FILE",
	    .help = "Read the system prompt from FILE, or - for stdin",
	    .any_bytes = true,
	},
	{
	    .name = "workspace",
	    .value = "DIR",
	    .help = "The directory that its tools work in",
	    .any_bytes = true,
	},
	{
	    .name = "tools",
	    .value = "LIST",
	    .help = "Some of " TOOL_NAMES ", or ''",
	    .check = check_tools,
	},
	{
	    .name = "tier",
	    .value = "TIER",
	    .help = "plan (read-only), workspace (the default) or full",
	},
	{
	    .name = "subagents",
	    .value = "KEY=VALUE",
	    .help = "As enabled=false or maxDepth=1; see muster-subagents(7)",
	    .repeats = true,
	},
	{
	    .name = "allow-host",
	    .value = "HOST[:PORT]",
	    .help = "A host that its tools may reach, or npm, pip, github, ...",
	    .list = true,
	},
	{
	    .name = "mount",
	    .value = "DIR[:ro]",
	    .help = "A directory that its tools see too",
	    .any_bytes = true,
	    .list = true,
	},
	{
	    .name = "env",
	    .value = "NAME=VALUE",
	    .help = "A variable for its commands",
	    .list = true,
	},
	{
	    .name = "git",
	    .value = "URL[=KEY]",
	    .help = "A repository, with the credential KEY or git:HOST",
	    .list = true,
	},
	{
	    .name = "git-name",
	    .value = "NAME",
	    .help = "The author of its commits, or '' for its own name",
	},
	{
	    .name = "git-email",
	    .value = "ADDRESS",
	    .help = "That author's address, or ''",
	},
	{
	    .name = "secret",
	    .value = "NAME[=CREDENTIAL]",
	    .help = "A variable that holds a stored credential",
	    .list = true,
	},
	{
	    .name = "skills",
	    .value = "DIR",
	    .help = "A folder of skills beside the workspace's",
	    .any_bytes = true,
	    .list = true,
	},
	{
	    .name = "mcp",
	    .value = "SERVER",
	    .help = "An MCP server whose tools it has",
	    .list = true,
	},
	{
	    .name = "clear",
	    .value = "FLAG",
	    .help = "First empty the list that a --[no-]FLAG edits",
	    .repeats = true,
	},
	{
	    .name = "max-tokens",
	    .value = "N",
	    .help = "The most tokens in one reply of the model",
	    .max = INT32_MAX,
	},
	{
	    .name = "max-rounds",
	    .value = "N",
	    .help = "The most model calls in one turn",
	    .max = ROUNDS_MAX,
	},
	{
	    .name = "ask-tools",
	    .value = "GLOBS",
	    .help = "Tools whose every call needs approval",
	},
	{
	    .name = "deny-tools",
	    .value = "GLOBS",
	    .help = "Tools that it may not use",
	},
	{
	    .name = "allow-tools",
	    .value = "GLOBS",
	    .help = "Exceptions to those two",
	},
	{
	    .name = "fallback-models",
	    .value = "A,B",
	    .help = "Models to try, in order, when its own fails",
	},
	{
	    .name = "thinking",
	    .value = "LEVEL",
	    .help = "How hard the model thinks: off, low, medium or high",
	},
	{
	    .name = "context-tokens",
	    .value = "N",
	    .help = "The window that compaction keeps within",
	    .max = INT32_MAX,
	},
	{
	    .name = "daily-tokens",
	    .value = "N",
	    .help = "Its cap for a UTC day, or none, or default",
	},
	{
	    .name = "daily-cost",
	    .value = "DOLLARS",
	    .help = "The same, on what its calls cost",
	},
	{
	    .name = "on-interrupt",
	    .value = "stop|resume",
	    .help = "Whether a turn goes on after the server's crash",
	    .check = check_reaction,
	},
	{ 0 },
};
