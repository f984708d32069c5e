#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/definition.h"
#include "import/agents.h"
#include "import/home.h"
#include "import/records.h"
#include "import/values.h"

#define ID_DIGITS 8
#define DEFINITION_END ".md"

/* Those of Dash's that Muster has. One of Muster's own would be a grant. */
static const char *const settings[] = { "name", "model", "systemPrompt",
	"fallbackModels", "tools", "mcpServers", "plugins", "providers",
	"workspace", "maxTokens", "skills", "skills.paths", "skills.urls",
	"subagents", "subagents.enabled", "subagents.delegation",
	"subagents.allowedTypes", "subagents.allowedModels",
	"subagents.maxConcurrent", "subagents.maxPerTurn",
	"subagents.maxRunSeconds", "subagents.maxDepth", "swarm",
	"swarm.enabled", "swarm.allowedModels", "swarm.maxConcurrentWorkers",
	"swarm.maxWorkersPerRun", "swarm.maxRunSeconds",
	"swarm.maxSteersPerWorker", "providerApiKeys" };

static bool
is_known(const char *path)
{
	for (size_t i = 0; i < nitems(settings); i++)
		if (strcmp(path, settings[i]) == 0)
			return true;
	return false;
}

static void
drop_unknown(json_t *object, const char *prefix, const char *agent)
{
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe (object, next, key, value) {
		char_auto *path = xasprintf("%s%s", prefix, key);
		char_auto *inner = xasprintf("%s.", path);
		char_auto *name = xasprintf("%s of %s", path, agent);

		if (!is_known(path) && !json_is_null(value))
			emit_omission(
			    "setting", name, "Muster has no such setting");
		if (!is_known(path) || json_is_null(value))
			json_object_del(object, key);
		else if (strcmp(path, "providerApiKeys") != 0)
			drop_unknown(value, inner, agent);
	}
}

static json_t *
folder_at(const char *path)
{
	char_auto *real = realpath(path, NULL);

	return real != NULL ? json_string(real) : NULL;
}

/*
 * A default workspace gives way to Muster's. Returns the folder that has its
 * files: in this home, which may be a copy, or else where Dash had it.
 */
static json_t *
take_default_workspace(json_t *config, const char *id)
{
	const char *given = json_get_string(config, "workspace") ?: "";
	char_auto *end = xasprintf("/workspaces/%s", id);
	char_auto *beside = xasprintf("%s/..%s", home_data_path, end);

	if (*given != '\0' && !ends_with(given, end))
		return NULL;

	json_t *files = folder_at(beside) ?: folder_at(given);
	if (files == NULL && *given != '\0' && home_has("sessions")) {
		char_auto *sessions = xasprintf(
		    "sessions/%s", json_get_string(config, "name"));

		if (home_has(sessions))
			emit_omission("workspace",
			    json_get_string(config, "name"),
			    "%s is not on this machine, so the agent starts "
			    "with an empty one",
			    given);
	}
	json_object_del(config, "workspace");
	return files;
}

/* Dash goes by the name in the file, whatever the file's own. */
static void
emit_definition(const char *id, const char *agent, const char *path)
{
	error_auto err = { 0 };
	char_auto *raw = home_text(path, DEFINITION_MAX, &err);
	size_t line = 1;
	json_auto_t *type = raw != NULL ?
	    definition_read(raw, strlen(raw), &line, &err) :
	    NULL;

	if (raw == NULL)
		emit_failure("definition", path, &err);
	else if (type == NULL)
		emit_omission(
		    "definition", path, "line %zu: %s", line, err.msg);
	else
		emit_take(json_pack("{s:s,s:s++,s:s,s:O,s:s}", "type",
		    "definition", "name", json_get_string(type, "name"), " of ",
		    agent, "agentId", id, "subagentType",
		    json_object_get(type, "name"), "raw", raw));
}

static void
emit_definitions(const char *id, const char *agent)
{
	char_auto *folder = xasprintf("subagents/%s", agent);
	json_auto_t *files = home_list(folder);
	json_t *file;
	size_t i;

	json_array_foreach (files, i, file) {
		char_auto *path = xasprintf(
		    "%s/%s", folder, json_string_value(file));

		if (ends_with(path, DEFINITION_END))
			emit_definition(id, agent, path);
	}
}

static void
emit_agent(const json_t *entry, const char *id, json_t *config)
{
	const char *name = json_get_string(config, "name");

	drop_unknown(config, "", name);

	json_auto_t *keys = json_incref(
	    json_object_get(config, "providerApiKeys"));
	json_auto_t *files = take_default_workspace(config, id);
	json_object_del(config, "providerApiKeys");
	if (json_object_get(config, "systemPrompt") == NULL)
		json_object_set_new(config, "systemPrompt", json_string(""));
	emit_take(json_pack("{s:s,s:s,s:{s:s,s:s,s:I,s:O}}", "type", "agent",
	    "name", name, "body", "id", id, "status",
	    json_get_string(entry, "status") ?: "registered", "registeredAt",
	    time_of(entry, "registeredAt", now_ms()), "config", config));
	if (json_object_size(keys) > 0)
		emit_take(json_pack("{s:s,s:s,s:s,s:O}", "type", "agent key",
		    "name", name, "agentId", id, "keys", keys));
	if (files != NULL)
		emit_take(json_pack("{s:s,s:s,s:s,s:O}", "type", "workspace",
		    "name", name, "agentId", id, "folder", files));
	emit_definitions(id, name);
}

static int
read_entry(const json_t *entry, json_t *configs, struct error *err)
{
	json_t *config = json_object_get(entry, "config");
	const char *name = json_get_string(config, "name") ?:
	    json_get_string(entry, "name");

	if (name == NULL || !json_is_object(config))
		return fail(err, ERR_INVALID, "it has no name, or no config");

	/* An old entry has no id, and must get the same one each time. */
	char_auto *derived = digest_of(name, ID_DIGITS);
	const char *given = json_get_string(entry, "id") ?: "";
	const char *id = *given != '\0' ? given : derived;
	if (json_object_get(configs, id) != NULL)
		return fail(err, ERR_INVALID, "an earlier one has its id");
	json_object_set_new(config, "name", json_string(name));
	json_object_set(configs, id, config);
	emit_agent(entry, id, config);
	return 0;
}

json_t *
agents_emit(void)
{
	json_auto_t *entries = home_json_or_report("agents.json", JSON_ARRAY);
	json_t *configs = json_object(), *entry;
	size_t i;

	json_array_foreach (entries, i, entry) {
		char_auto *place = xasprintf("%zu of agents.json", i + 1);
		error_auto err = { 0 };

		if (read_entry(entry, configs, &err) < 0)
			emit_failure("agent", place, &err);
	}
	return configs;
}
