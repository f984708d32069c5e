#include <string.h>

#include "common/alloc.h"
#include "common/cap.h"
#include "common/decimal.h"
#include "common/json.h"
#include "common/text.h"
#include "common/workspace.h"
#include "journald/agent_config.h"
#include "journald/engines/catalog.h"
#include "journald/git.h"
#include "journald/grants.h"
#include "journald/hosts.h"
#include "journald/server.h"

#define NAME_MAX_CHARACTERS 128
#define MODEL_MAX_BYTES 256
#define FALLBACKS_MAX 32

enum {
	REQUIRED = 1,	/* and so open to phones */
	FIXED = 2,	/* once the agent exists */
	REMOVABLE = 4,	/* by null */
	ADMIN_ONLY = 8, /* not even shown to phones */
};

struct kind {
	bool (*holds)(json_t *);
	const char *description;
};

struct member {
	const char *name;
	const struct kind *kind;
	unsigned flags;
	const struct member *members; /* of an object */
};

static bool
is_text(json_t *v)
{
	return json_is_string(v);
}

static bool
is_word(json_t *v)
{
	return json_is_string(v) && !text_blank(json_string_value(v));
}

static bool
is_name(json_t *v)
{
	return is_word(v) &&
	    text_characters(json_string_value(v)) <= NAME_MAX_CHARACTERS;
}

static bool
is_model(json_t *v)
{
	return is_word(v) && json_string_length(v) <= MODEL_MAX_BYTES;
}

static bool
is_words(json_t *v)
{
	for (size_t i = 0; i < json_array_size(v); i++)
		if (!is_word(json_array_get(v, i)))
			return false;
	return json_is_array(v);
}

static bool
is_count(json_t *v)
{
	return json_is_integer(v) && json_integer_value(v) >= 0;
}

static bool
is_positive(json_t *v)
{
	return json_integer_value(v) >= 1;
}

static bool
is_rounds(json_t *v)
{
	return is_positive(v) && json_integer_value(v) <= 10000;
}

static bool
is_summary(json_t *v)
{
	return json_is_string(v) && !text_has_control(json_string_value(v)) &&
	    text_characters(json_string_value(v)) <= 200;
}

static bool
is_flag(json_t *v)
{
	return json_is_boolean(v);
}

static bool
is_object(json_t *v)
{
	return json_is_object(v);
}

static bool
is_either(json_t *v, const char *one, const char *other)
{
	return json_is_string(v) &&
	    (strcmp(json_string_value(v), one) == 0 ||
		strcmp(json_string_value(v), other) == 0);
}

static bool
is_delegation(json_t *v)
{
	return is_either(v, "auto", "explicit");
}

static bool
is_reaction(json_t *v)
{
	return is_either(v, "stop", "resume");
}

static bool
is_effort(json_t *v)
{
	return is_either(v, "off", "low") || is_either(v, "medium", "high");
}

static bool
is_tier(json_t *v)
{
	return is_either(v, "plan", "workspace") ||
	    is_either(v, "full", "full");
}

static bool
is_models(json_t *v)
{
	for (size_t i = 0; i < json_array_size(v); i++)
		if (!is_model(json_array_get(v, i)))
			return false;
	return json_is_array(v) && json_array_size(v) <= FALLBACKS_MAX;
}

static bool
is_token_cap(json_t *v)
{
	if (json_is_string(v))
		return strcmp(json_string_value(v), "none") == 0;
	return is_count(v) && json_integer_value(v) <= CAP_TOKENS_MAX;
}

static bool
is_cost_cap(json_t *v)
{
	return json_is_string(v) &&
	    cap_parse(json_string_value(v), DOLLAR_PLACES) >= 0;
}

static const struct kind text = { is_text, "a string" };
static const struct kind name = { is_name, "text of 1 to 128 characters" };
static const struct kind model = { is_model,
	"PROVIDER/MODEL, of at most 256 bytes" };
static const struct kind models = { is_models,
	"an array of at most 32 models, each PROVIDER/MODEL" };
static const struct kind effort = { is_effort, "off, low, medium or high" };
static const struct kind tier = { is_tier, "plan, workspace or full" };
static const struct kind words = { is_words, "an array of nonblank strings" };
static const struct kind count = { is_count, "a whole number from 0" };
static const struct kind positive = { is_positive, "a whole number from 1" };
static const struct kind rounds = { is_rounds,
	"a whole number from 1 to 10000" };
static const struct kind token_cap = { is_token_cap, CAP_TOKENS_WANTED };
static const struct kind cost_cap = { is_cost_cap,
	"a string of " CAP_COST_WANTED };
static const struct kind remotes = { git_remotes_valid,
	"an array of at most 64 repositories, each {url, credential?}, with "
	"no password in the url" };
static const struct kind identity = { git_identity_valid,
	"a line of at most 256 bytes, without < or >" };
static const struct kind summary = { is_summary,
	"a line of at most 200 characters" };
static const struct kind flag = { is_flag, "true or false" };
static const struct kind object = { is_object, "an object" };
static const struct kind delegation = { is_delegation, "auto or explicit" };
static const struct kind reaction = { is_reaction, "stop or resume" };

static const struct member skills[] = {
	{ "paths", .kind = &words },
	{ "urls", .kind = &words },
	{ 0 },
};

static const struct member subagents[] = {
	{ "enabled", .kind = &flag },
	{ "delegation", .kind = &delegation },
	{ "allowedTypes", .kind = &words },
	{ "allowedModels", .kind = &words },
	{ "maxConcurrent", .kind = &positive },
	{ "maxPerTurn", .kind = &positive },
	{ "maxRunSeconds", .kind = &positive },
	{ "maxDepth", .kind = &count },
	{ 0 },
};

static const struct member swarm[] = {
	{ "enabled", .kind = &flag },
	{ "allowedModels", .kind = &words },
	{ "maxConcurrentWorkers", .kind = &positive },
	{ "maxWorkersPerRun", .kind = &positive },
	{ "maxRunSeconds", .kind = &positive },
	{ "maxSteersPerWorker", .kind = &count },
	{ 0 },
};

static const struct member top[] = {
	{ "name", &name, .flags = REQUIRED | FIXED },
	{ "model", &model, .flags = REQUIRED },
	{ "systemPrompt", &text, .flags = REQUIRED },
	{ "engine", &name, .flags = ADMIN_ONLY | FIXED },
	{ "engineOptions", &object, .flags = ADMIN_ONLY | REMOVABLE },
	{ "role", &summary, .flags = ADMIN_ONLY | REMOVABLE },
	{ "fallbackModels", .kind = &models },
	{ "tools", .kind = &words },
	{ "mcpServers", .kind = &words },
	{ "plugins", &words, .flags = REMOVABLE },
	{ "providers", &words, .flags = REMOVABLE },
	{ "workspace", .kind = &text },
	{ "tier", &tier, .flags = ADMIN_ONLY | REMOVABLE },
	{ "mounts", &words, .flags = ADMIN_ONLY | REMOVABLE },
	{ "secrets", &words, .flags = ADMIN_ONLY | REMOVABLE },
	{ "env", &words, .flags = ADMIN_ONLY | REMOVABLE },
	{ "gitRemotes", &remotes, .flags = ADMIN_ONLY | REMOVABLE },
	{ "gitName", &identity, .flags = ADMIN_ONLY | REMOVABLE },
	{ "gitEmail", &identity, .flags = ADMIN_ONLY | REMOVABLE },
	{ "maxTokens", .kind = &positive },
	{ "maxRounds", &rounds, .flags = ADMIN_ONLY },
	{ "thinking", &effort, .flags = ADMIN_ONLY | REMOVABLE },
	{ "contextTokens", &positive, .flags = ADMIN_ONLY | REMOVABLE },
	{ "dailyTokens", &token_cap, .flags = ADMIN_ONLY | REMOVABLE },
	{ "dailyCost", &cost_cap, .flags = ADMIN_ONLY | REMOVABLE },
	{ "allowHosts", &words, .flags = ADMIN_ONLY | REMOVABLE },
	{ "allowTools", &words, .flags = ADMIN_ONLY | REMOVABLE },
	{ "askTools", &words, .flags = ADMIN_ONLY | REMOVABLE },
	{ "denyTools", &words, .flags = ADMIN_ONLY | REMOVABLE },
	{ "onInterrupt", &reaction, .flags = ADMIN_ONLY },
	{ "skills", &object, .members = skills },
	{ "subagents", &object, ADMIN_ONLY, subagents },
	{ "swarm", &object, .members = swarm },
	{ 0 },
};

static const struct member *
find_member(const struct member *m, const char *key)
{
	while (m->name != NULL && strcmp(m->name, key) != 0)
		m++;
	return m->name != NULL ? m : NULL;
}

static int
check_members(const struct member *members, json_t *values, const char *parent,
    struct error *err)
{
	const char *key;
	json_t *value;

	json_object_foreach (values, key, value) {
		const struct member *m = find_member(members, key);
		char_auto *path = xasprintf(
		    "%s%s%.64s", parent, *parent ? "." : "", key);

		if (m == NULL)
			return fail(err, ERR_INVALID, "unknown key %s", path);
		if (json_is_null(value) && (m->flags & REMOVABLE))
			continue;
		if (!m->kind->holds(value))
			return fail(err, ERR_INVALID, "%s must be %s", path,
			    m->kind->description);
		if (m->members != NULL &&
		    check_members(m->members, value, path, err) < 0)
			return -1;
	}
	return 0;
}

int
agent_config_apply(
    json_t *config, json_t *changes, bool admin, struct error *err)
{
	bool creating = json_object_size(config) == 0;
	bool logged_in = engine_logs_in(config);

	if (!json_is_object(changes))
		return fail(err, ERR_INVALID, "the body must be a JSON object");
	if (check_members(top, changes, "", err) < 0)
		return -1;
	for (const struct member *m = top; m->name != NULL; m++) {
		json_t *value = json_object_get(changes, m->name);

		if (value == NULL && creating && (m->flags & REQUIRED))
			return fail(err, ERR_INVALID, "%s is missing", m->name);
		if (value == NULL)
			continue;
		if (!creating && (m->flags & FIXED))
			return fail(
			    err, ERR_INVALID, "%s cannot be changed", m->name);
		if (!admin && !(m->flags & REQUIRED))
			return fail(err, ERR_INVALID,
			    "%s can be set only through the admin API",
			    m->name);
		if (json_is_null(value))
			json_object_del(config, m->name);
		else
			json_object_set(config, m->name, value);
	}

	/* It grants the login's home and hosts, and spend that has no cap. */
	if (!admin && !logged_in && engine_logs_in(config))
		return fail(err, ERR_INVALID,
		    "an engine's own login can be chosen only through the "
		    "admin API");
	return 0;
}

void
agent_config_restrict(json_t *config)
{
	for (const struct member *m = top; m->name != NULL; m++)
		if (m->flags & ADMIN_ONLY)
			json_object_del(config, m->name);
}

char *
agent_config_store(json_t *config, const char *id, struct error *err)
{
	const char *given = json_get_string(config, "workspace");
	char_auto *workspace = given == NULL || *given == '\0' ?
	    xasprintf("%s/" WORKSPACES "/%s", server.data_dir, id) :
	    workspace_check(given, server.data_dir, err);

	if (workspace == NULL || grants_check(config, err) < 0 ||
	    hosts_check_rules(config, err) < 0 || engine_check(config, err) < 0)
		return NULL;
	json_object_set_new(config, "workspace",
	    json_string(path_within(workspace, server.data_dir) ?
		    workspace + strlen(server.data_dir) + 1 :
		    workspace));

	char_auto *stored = json_text(config);
	if (strlen(stored) <= RECORD_MAX)
		return char_steal(&stored);
	fail(err, ERR_INVALID,
	    "an agent's configuration, with its prompt, is limited to %zu KiB",
	    RECORD_MAX / 1024);
	return NULL;
}

json_t *
agent_config_load(const char *stored)
{
	json_t *config = json_loads(stored, 0, NULL);
	const char *workspace = json_get_string(config, "workspace");

	if (workspace != NULL && *workspace != '/') {
		char_auto *path = data_path(workspace);

		json_object_set_new(
		    config, "workspace", json_clean_string(path, strlen(path)));
	}
	return config;
}
