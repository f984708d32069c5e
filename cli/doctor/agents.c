#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/advice.h"
#include "cli/client.h"
#include "cli/doctor/agents.h"
#include "cli/doctor/findings.h"
#include "cli/engine.h"
#include "cli/lookup.h"
#include "cli/reach.h"
#include "common/alloc.h"
#include "common/engine_settings.h"
#include "common/json.h"
#include "common/workspace.h"

static void
add_user(json_t *users, const char *model, const json_t *agent)
{
	char_auto *name = xstrndup(model, strcspn(model, "/"));

	if (engine_model_is_login(model) &&
	    json_get_string(json_object_get(agent, "config"), "engine") != NULL)
		return;
	if (json_object_get(users, name) == NULL)
		json_object_set_new(users, name, json_object());
	json_object_set(json_object_get(users, name),
	    json_get_string(agent, "name"), json_object_get(agent, "id"));
}

/* {PROVIDER: {AGENT'S NAME: its id}} */
static json_t *
users_by_provider(const json_t *agents)
{
	json_t *users = json_object(), *agent, *model;
	size_t i, j;

	json_array_foreach (agents, i, agent) {
		const json_t *config = json_object_get(agent, "config");

		add_user(users, json_get_string(config, "model") ?: "", agent);
		json_array_foreach (
		    json_object_get(config, "fallbackModels"), j, model)
			add_user(users, json_string_value(model) ?: "", agent);
	}
	return users;
}

static void
suggest_key(const char *provider)
{
	found_muster("credential set %s-api-key:default", provider);
}

/* Gemini answers a wrong key with 400. */
static void
judge_answer(const json_t *provider, const json_t *answer, const char *agent)
{
	const char *name = json_get_string(provider, "name");
	const char *url = json_get_string(provider, "baseUrl");
	int status = (int)json_get_integer(answer, "status");

	if (json_get_bool(answer, "ok"))
		found("providers", VERDICT_OK, "%s answers at %s%s%s", name,
		    url, agent ? " to the own key of agent " : "", agent ?: "");
	else if (status == 0) {
		found("providers", VERDICT_FAILED, "cannot reach %s at %s: %s",
		    name, url, json_get_string(answer, "finding"));
		found_fix(
		    "check that address, the network, and https_proxy and "
		    "ca_file in muster.conf(5)");
	} else if (status == 401 || status == 403 ||
	    (status == 400 && json_get_equals(provider, "api", "gemini"))) {
		found("keys", VERDICT_FAILED, "%s refuses %s%s (HTTP %d)", name,
		    agent ? "the own key of agent " : "its key", agent ?: "",
		    status);
		found_fix(agent ? "set the agent's providerApiKeys again; see "
				  "muster-api(7)" :
				  "store a good one");
		if (agent == NULL)
			suggest_key(name);
	} else {
		found("providers",
		    status >= 500 ? VERDICT_FAILED : VERDICT_WARNING,
		    "%s answers a request for its models with HTTP %d", name,
		    status);
		found_fix("if that lasts and turns fail too, check its base "
			  "URL, %s",
		    url);
	}
}

/* With an agent, its own key is tried. False if there is no key to try. */
static bool
ask(const json_t *provider, const char *agent, const char *agent_id)
{
	const char *name = json_get_string(provider, "name");
	error_auto err = { 0 };
	json_auto_t *answer = agent != NULL ?
	    client_get(&err, "/api/v1/checks/providers/%s?agentId=%s", name,
		agent_id) :
	    client_get(&err, "/api/v1/checks/providers/%s", name);

	if (answer != NULL)
		judge_answer(provider, answer, agent);
	else if (err.code != ERR_NOT_FOUND)
		found_unanswered("providers", &err);
	return err.code != ERR_NOT_FOUND;
}

static void
report_no_key(const char *provider, const char *agent)
{
	found("keys", VERDICT_FAILED, "provider %s has no key%s%s", provider,
	    agent ? " for agent " : "", agent ?: "");
	found_fix("store one");
	suggest_key(provider);
}

/* Only egressd knows who has an own key, which comes before the common one. */
static void
check_provider(const json_t *provider, json_t *users)
{
	const char *name = json_get_string(provider, "name"), *agent;
	bool common = json_get_bool(provider, "hasKey") ||
	    (users != NULL && json_get_bool(provider, "keyless"));
	json_t *id;

	if (json_get_equals(provider, "baseUrl", "builtin:demo"))
		return;
	if (common && !ask(provider, NULL, NULL))
		report_no_key(name, NULL);
	json_object_foreach (users, agent, id)
		if (!ask(provider, agent, json_string_value(id)) && !common)
			report_no_key(name, agent);
}

static void
check_known(json_t *users, const json_t *providers)
{
	const char *name;
	json_t *agents;

	json_object_foreach (users, name, agents) {
		if (lookup_in(providers, "name", name) != NULL)
			continue;
		found("providers", VERDICT_FAILED,
		    "agent %s uses the provider %s, and there is none",
		    json_object_iter_key(json_object_iter(agents)), name);
		found_fix("add it with 'muster provider add', or change the "
			  "agent's --model");
	}
}

/* A secret is granted as CREDENTIAL or NAME=CREDENTIAL. */
static void
check_secrets(const json_t *agent, const json_t *keys)
{
	const json_t *config = json_object_get(agent, "config"), *secret;
	size_t i;

	json_array_foreach (json_object_get(config, "secrets"), i, secret) {
		const char *grant = json_string_value(secret) ?: "";
		const char *key = strchr(grant, '=') ? strchr(grant, '=') + 1 :
						       grant;
		char_auto *word = advice_quote(key);

		if (json_lists(keys, key))
			continue;
		found("keys", VERDICT_FAILED,
		    "agent %s is granted %s, which is not stored",
		    json_get_string(agent, "name"), key);
		found_fix("store it");
		found_muster("credential set %s", word);
	}
}

void
check_providers(const json_t *agents)
{
	error_auto err = { 0 };
	json_auto_t *keys = client_get(&err, "/credentials");
	json_auto_t *providers = keys != NULL ?
	    client_get(&err, "/api/v1/providers") :
	    NULL;
	json_auto_t *users = users_by_provider(agents);
	json_t *item;
	size_t i;

	if (providers == NULL) {
		found_unanswered("keys", &err);
		return;
	}
	found("keys", VERDICT_OK, "the store opens, and holds %zu key%s",
	    json_array_size(keys), json_array_size(keys) == 1 ? "" : "s");
	json_array_foreach (agents, i, item)
		check_secrets(item, keys);

	size_t before = findings_count();
	check_known(users, providers);
	json_array_foreach (providers, i, item)
		check_provider(item,
		    json_object_get(users, json_get_string(item, "name")));
	if (findings_count() == before)
		found("providers", VERDICT_SKIPPED,
		    "none has a key or serves an agent");
}

/* Only if that is sure: our user's rights are not the server's. */
static bool
is_absent(const char *program, const json_t *config)
{
	json_auto_t *folders = json_words(TOOL_PATH, ":");
	const json_t *item;
	size_t i;

	if (strchr(program, '/') != NULL)
		return *program == '/' && !path_within(program, SANDBOX_ROOT) &&
		    access(program, F_OK) < 0 && errno == ENOENT;
	json_array_foreach (json_object_get(config, "env"), i, item)
		if (strncmp(json_string_value(item), "PATH=", 5) == 0)
			return false;
	json_array_foreach (folders, i, item) {
		char_auto *path = xasprintf(
		    "%s/%s", json_string_value(item), program);

		if (access(path, F_OK) == 0)
			return false;
	}
	return true;
}

static void
check_engine(const json_t *agent, const json_t *engines)
{
	const json_t *config = json_object_get(agent, "config");
	const char *name = json_get_string(config, "engine") ?: "native";
	const json_t *engine = lookup_in(engines, "name", name);
	const json_t *own = json_object_get(
	    json_object_get(config, "engineOptions"), "command");
	const char *program = json_string_value(
	    json_array_get(own ?: json_object_get(engine, "command"), 0));

	if (engine_is_missing(engines, config)) {
		found("engines", VERDICT_FAILED,
		    "agent %s has the engine %s, which is not installed",
		    json_get_string(agent, "name"), name);
		found_fix("install it");
		found_muster("engine install %s", name);
	} else if (strcmp(name, "plain") != 0 && engine == NULL) {
		found("engines", VERDICT_FAILED,
		    "agent %s has the engine %s, and there is none",
		    json_get_string(agent, "name"), name);
		found_fix(
		    "give [engine.%s] a command or a package in muster.conf",
		    name);
	} else if (program != NULL && is_absent(program, config)) {
		found("engines", VERDICT_FAILED,
		    "agent %s has the engine %s, whose program %s is not found",
		    json_get_string(agent, "name"), name, program);
		found_fix("install it under /usr/local, or change the engine's "
			  "command; see muster-engines(7)");
	}
}

void
check_engines(const json_t *agents)
{
	error_auto err = { 0 };
	json_auto_t *engines = engines_fetch(&err);
	size_t before = findings_count();

	if (engines == NULL) {
		found_unanswered("engines", &err);
		return;
	}
	for (size_t i = 0; i < json_array_size(agents); i++)
		check_engine(json_array_get(agents, i), engines);
	if (findings_count() == before)
		found(
		    "engines", VERDICT_OK, "no enabled agent lacks its engine");
}

static void
report_advice(const json_t *agent, const json_t *advice)
{
	const json_t *commands = json_object_get(advice, "commands"), *command;
	size_t i;

	found("workspaces", VERDICT_FAILED, "agent %s: %s",
	    json_get_string(agent, "name"), json_get_string(advice, "cause"));
	found_fix(json_array_size(commands) > 0 ?
		"open it to the server" :
		"do that, or give it another with 'muster agent edit'");
	json_array_foreach (commands, i, command)
		found_command("%s", json_string_value(command));
}

static int
check_projects(struct error *err)
{
	json_auto_t *projects = client_get(err, "/api/v1/projects");
	const json_t *project;
	size_t i;

	json_array_foreach (json_object_get(projects, "items"), i, project) {
		const char *path = json_get_string(project, "cwd") ?: "";
		json_auto_t *seen = client_get(
		    err, "/api/v1/checks/directory?path=%s&write=0", path);
		int cause = (int)json_get_integer(seen, "errno");

		if (seen == NULL)
			return -1;
		if (cause == 0)
			continue;
		found("workspaces", VERDICT_FAILED,
		    "project %s: the server cannot use %s: %s",
		    json_get_string(project, "name"), path, strerror(cause));
		found_fix("mend that, or see 'muster project edit' and "
			  "'muster project remove'");
	}
	return projects != NULL ? 0 : -1;
}

void
check_workspaces(const json_t *agents)
{
	size_t before = findings_count(), i, j;
	const json_t *agent, *item;
	error_auto err = { 0 };

	json_array_foreach (agents, i, agent) {
		json_auto_t *advice = reach_review(
		    json_object_get(agent, "config"), NULL, &err);

		if (advice == NULL) {
			found_unanswered("workspaces", &err);
			return;
		}
		json_array_foreach (advice, j, item)
			report_advice(agent, item);
	}
	if (check_projects(&err) < 0)
		found_unanswered("workspaces", &err);
	else if (findings_count() == before)
		found("workspaces", VERDICT_OK,
		    "the server can use every enabled agent's directories");
}
