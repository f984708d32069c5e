#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/engine_settings.h"
#include "common/hosts.h"
#include "common/workspace.h"
#include "journald/engines/catalog.h"
#include "journald/engines/models.h"
#include "journald/engines/options.h"
#include "journald/server.h"

#define ALL_APIS "anthropic openai-chat openai-responses gemini"
#define ALL_TIERS "plan workspace full"

/* Lists are words with spaces between them, as in muster.conf. */
static const struct entry {
	const char *name, *title, *protocol;
	const char *package, *command;
	const char *login, *login_hosts;
	const char *apis, *tiers, *abilities;
	bool untried; /* its driver has never met the real one */
} entries[] = {
	{
	    .name = "native",
	    .title = "Muster's own loop",
	    .protocol = "native",
	    .apis = ALL_APIS,
	    .abilities = "approvals questions steer compaction images usage",
	},
	{
	    .name = "claude",
	    .title = "Claude Code",
	    .protocol = "claude",
	    .package = "@anthropic-ai/claude-code",
	    .login = "auth login",
	    .login_hosts = "api.anthropic.com claude.ai claude.com "
			   "platform.claude.com console.anthropic.com",
	    .apis = "anthropic",
	    .abilities = "approvals questions steer compaction images usage",
	},
	{
	    .name = "codex",
	    .title = "Codex",
	    .protocol = "codex",
	    .package = "@openai/codex",
	    .login = "login --device-auth",
	    .login_hosts = "api.openai.com auth.openai.com chatgpt.com",
	    .apis = "openai-responses",
	    .abilities = "approvals questions steer compaction images usage",
	},
	{
	    .name = "pi",
	    .title = "Pi",
	    .protocol = "pi",
	    .package = "@earendil-works/pi-coding-agent",
	    .login_hosts = "api.anthropic.com claude.ai platform.claude.com "
			   "api.openai.com auth.openai.com chatgpt.com",
	    .apis = ALL_APIS,
	    .abilities = "approvals steer compaction images usage",
	},
	{
	    .name = "opencode",
	    .title = "OpenCode",
	    .protocol = "acp",
	    .package = "opencode-ai",
	    .login = "auth login",
	    .login_hosts = "opencode.ai models.dev api.openai.com "
			   "auth.openai.com chatgpt.com",
	    .apis = ALL_APIS,
	    .abilities = "approvals images usage",
	},
	{
	    .name = "gemini",
	    .title = "Gemini CLI",
	    .protocol = "acp",
	    .package = "@google/gemini-cli",
	    .login_hosts = "accounts.google.com oauth2.googleapis.com "
			   "www.googleapis.com cloudcode-pa.googleapis.com "
			   "generativelanguage.googleapis.com",
	    .apis = "gemini",
	    .abilities = "approvals images usage",
	},
	{
	    .name = "qoder",
	    .title = "Qoder",
	    .protocol = "claude",
	    .package = "@qoder-ai/qodercli",
	    .login_hosts = "qoder.com *.qoder.com *.qoder.sh",
	    .tiers = "workspace full",
	    .abilities = "approvals questions images usage",
	    .untried = true,
	},
	{
	    .name = "codebuddy",
	    .title = "CodeBuddy",
	    .protocol = "acp",
	    .package = "@tencent-ai/codebuddy-code",
	    .login_hosts = "*.codebuddy.ai *.codebuddy.cn copilot.tencent.com",
	    .apis = "openai-chat",
	    .abilities = "approvals questions",
	    .untried = true,
	},
	{
	    .name = "dsh",
	    .title = "dsh",
	    .protocol = "acp",
	    .package = "@deepseek-ai/dsh",
	    .login_hosts = "api.deepseek.com",
	    .apis = "anthropic",
	    .abilities = "approvals",
	    .untried = true,
	},
	{
	    .name = "zcode",
	    .title = "ZCode",
	    .protocol = "zcode",
	    .command = "zcode",
	    .login_hosts = "*.z.ai open.bigmodel.cn",
	    .abilities = "approvals steer",
	    .untried = true,
	},
};

/* Not listed, as each agent brings its own command. */
static const struct entry plain = { .protocol = "plain", .apis = ALL_APIS };

const char *
engine_of(const json_t *config)
{
	return json_get_equals(config, "engine", "native") ?
	    NULL :
	    json_get_string(config, "engine");
}

static const struct entry *
find(const char *name)
{
	for (size_t i = 0; i < nitems(entries); i++)
		if (strcmp(name, entries[i].name) == 0)
			return &entries[i];
	return strcmp(name, "plain") == 0 ? &plain : NULL;
}

static json_t *
text_of(const char *name, const char *key, const char *otherwise)
{
	char_auto *set = engine_settings_get(settings.engines, name, key);

	return json_string(set ?: otherwise);
}

static json_t *
words_of(
    const char *name, const char *key, const char *otherwise, const char *gaps)
{
	char_auto *set = engine_settings_get(settings.engines, name, key);

	return json_words(set ?: otherwise ?: "", gaps);
}

json_t *
engine_load(const char *name, struct error *err)
{
	static const struct entry operators = { .protocol = "acp",
		.apis = ALL_APIS };
	char_auto *command = engine_settings_get(
	    settings.engines, name, "command");
	char_auto *package = engine_settings_get(
	    settings.engines, name, "package");
	const struct entry *e = find(name);

	if (e == NULL && (command != NULL || package != NULL))
		e = &operators;
	if (e == NULL) {
		fail(err, ERR_NOT_FOUND,
		    "there is no engine named %.64s; pick one from `muster "
		    "engine list`, or add it as muster-engines(7) says",
		    name);
		return NULL;
	}
	return json_pack(
	    "{s:s,s:s,s:o,s:o?,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:b}",
	    "name", name, "title", e->title ?: name, "protocol",
	    text_of(name, "protocol", e->protocol), "package",
	    json_string(package ?: e->package), "wantedVersion",
	    text_of(name, "version", "latest"), "command",
	    json_words(command ?:
		    package    ? "" :
		    e->command ?:
				 "",
		" "),
	    "arguments", words_of(name, "arguments", NULL, " "), "login",
	    words_of(name, "login", e->login, " "), "hosts",
	    words_of(name, "hosts", NULL, " ,"), "loginHosts",
	    words_of(name, "login_hosts", e->login_hosts, " ,"), "apis",
	    words_of(name, "apis", e->apis, " ,"), "tiers",
	    words_of(name, "tiers", e->tiers ?: ALL_TIERS, " ,"), "abilities",
	    json_words(e->abilities ?: "", " "), "untried", e->untried);
}

int
engine_list(struct request *req, struct error *err)
{
	json_auto_t *lines = json_words(settings.engines, "\n");
	json_auto_t *names = json_object();
	json_t *all = json_array(), *value;
	const char *name;
	size_t i;

	for (i = 0; i < nitems(entries); i++)
		json_object_set_new(names, entries[i].name, json_true());
	json_array_foreach (lines, i, value)
		json_object_setn_new(names, json_string_value(value),
		    strcspn(json_string_value(value), "."), json_true());
	json_object_foreach (names, name, value) {
		error_auto incomplete = { 0 };
		json_t *engine = engine_load(name, &incomplete);

		json_object_set_new(engine, "models", models_for(engine));
		json_object_set_new(engine, "options", options_for(engine));
		json_array_append_new(all, engine);
	}
	return reply_take(req, json_pack("{s:o}", "engines", all));
}

bool
engine_logs_in(const json_t *config)
{
	return engine_of(config) != NULL &&
	    engine_model_is_login(json_get_string(config, "model") ?: "");
}

/* As the engine names it; empty for its default. */
static const char *
model_of(const json_t *config)
{
	const char *model = json_get_string(config, "model") ?: "";

	model += strcspn(model, engine_logs_in(config) ? ":" : "/");
	return model + (*model != '\0');
}

static int
check_hosts(const json_t *config, struct error *err)
{
	json_auto_t *hosts = engine_hosts(config);

	for (size_t i = 0; i < json_array_size(hosts); i++) {
		const char *host = json_string_value(json_array_get(hosts, i));
		char_auto *rule = host_rule_normalize(host, err);

		if (rule == NULL)
			return fail(err, ERR_INVALID,
			    "host %s of [engine.%s] in muster.conf: %s", host,
			    engine_of(config), err->msg);
	}
	return 0;
}

int
engine_check(const json_t *config, struct error *err)
{
	const char *name = engine_of(config);
	const char *tier = json_get_string(config, "tier") ?: "workspace";
	json_t *options = json_object_get(config, "engineOptions");

	if (name == NULL && json_object_size(options) > 0)
		return fail(err, ERR_INVALID,
		    "engineOptions are only for an outside engine");
	if (name == NULL)
		return 0;

	json_auto_t *engine = engine_load(name, err);
	if (engine == NULL)
		return fail(err, ERR_INVALID, "%s", err->msg);
	if (!json_lists(json_object_get(engine, "tiers"), tier))
		return fail(err, ERR_INVALID, "engine %s lacks the tier %s",
		    name, tier);
	if (*model_of(config) == '\0' &&
	    !json_get_equals(config, "model", ENGINE_LOGIN))
		return fail(err, ERR_INVALID,
		    "an engine's model is PROVIDER/MODEL, or for its own "
		    "login, " ENGINE_LOGIN " or " ENGINE_LOGIN ":MODEL");
	return check_hosts(config, err) < 0 ?
	    -1 :
	    options_check(engine, options, err);
}

json_t *
engine_hosts(const json_t *config)
{
	error_auto err = { 0 };
	json_auto_t *engine = engine_of(config) != NULL ?
	    engine_load(engine_of(config), &err) :
	    NULL;
	json_t *hosts = json_array();

	json_array_extend(hosts, json_object_get(engine, "hosts"));
	if (engine_logs_in(config))
		json_array_extend(hosts, json_object_get(engine, "loginHosts"));
	return hosts;
}

char *
engine_folder(const char *name)
{
	return settings.sandbox ?
	    xstrdup(SANDBOX_ROOT "/engine") :
	    xasprintf("%s/" ENGINES "/%s", server.data_dir, name);
}

json_t *
engine_command(const json_t *engine)
{
	json_t *command = json_object_get(engine, "command");
	char_auto *folder = engine_folder(json_get_string(engine, "name"));
	char_auto *program = xasprintf("%s/current/run", folder);

	return json_array_size(command) > 0 ?
	    json_copy(command) :
	    json_pack("[o]", json_clean_string(program, strlen(program)));
}

static void
add_command(json_t *spec, const json_t *engine, const json_t *options)
{
	json_t *own = json_object_get(options, "command");

	if (own != NULL) {
		json_object_set(spec, "command", own);
		return;
	}

	json_t *command = engine_command(engine);
	json_array_extend(command, json_object_get(engine, "arguments"));
	json_object_set_new(spec, "command", command);
	if (json_array_size(json_object_get(engine, "command")) == 0)
		json_object_set_new(spec, "missing",
		    json_sprintf(
			"it is not installed; run `muster engine install %s`",
			json_get_string(engine, "name")));
}

json_t *
engine_spec(const json_t *config, struct error *err)
{
	json_t *options = json_object_get(config, "engineOptions");
	const char *model = model_of(config);

	/* The settings may have changed since the agent was made. */
	if (engine_check(config, err) < 0)
		return NULL;

	json_auto_t *engine = engine_load(engine_of(config), err);
	json_auto_t *spec = json_pack("{s:s,s:s,s:o,s:s*,s:s*,s:s,s:s}",
	    "engine", engine_of(config), "protocol",
	    json_get_string(engine, "protocol"), "options",
	    json_incref(options) ?: json_object(), "model",
	    *model ? model : NULL, "thinking",
	    json_get_string(config, "thinking"), "tier",
	    json_get_string(config, "tier") ?: "workspace", "instructions",
	    json_get_string(config, "systemPrompt") ?: "");
	add_command(spec, engine, options);
	if (!engine_logs_in(config) &&
	    json_object_set_new(spec, "provider", models_offer(config, err)) <
		0)
		return NULL;
	return json_incref(spec);
}
