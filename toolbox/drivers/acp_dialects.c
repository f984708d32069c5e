/* How each ACP engine is started, and what is peculiar to it. */
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/acp.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/launch.h"

static const struct api {
	const char *name;
	const char *url_variable, *key_variable; /* that its own SDK reads */
	const char *opencode_id, *opencode_package, *opencode_path;
} apis[] = {
	{ "anthropic", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "anthropic",
	    "@ai-sdk/anthropic", "/v1" },
	{ "gemini", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "google",
	    "@ai-sdk/google", "/v1beta" },
	{ "openai-responses", "OPENAI_BASE_URL", "OPENAI_API_KEY", "openai",
	    "@ai-sdk/openai", "" },
	{ "openai-chat", "OPENAI_BASE_URL", "OPENAI_API_KEY", "muster",
	    "@ai-sdk/openai-compatible", "" },
};

static const char *
provided(const json_t *spec, const char *member)
{
	return json_get_string(json_object_get(spec, "provider"), member);
}

static const struct api *
api_of(const json_t *spec)
{
	const struct api *api = apis;

	while (api < &apis[nitems(apis) - 1] &&
	    strcmp(api->name, provided(spec, "api") ?: "") != 0)
		api++;
	return api;
}

static void
set_provider(
    const json_t *spec, struct launch *l, const char *url, const char *key)
{
	launch_set(l, url, provided(spec, "baseUrl"));
	launch_set(l, key, provided(spec, "key"));
}

/* Gives the role's text, which the caller then has to deliver. */
static const char *
take_role(struct engine *e)
{
	((struct acp *)e->state)->role_told = true;
	return spec_role(e->spec);
}

static int
plain_launch(struct engine *e, struct launch *l, struct error *err)
{
	const struct api *api = api_of(e->spec);
	const char *flag = json_get_string(
	    json_object_get(e->spec, "options"), "instructionsFlag");

	set_provider(e->spec, l, api->url_variable, api->key_variable);
	if (flag != NULL)
		launch_flag(l, flag, take_role(e));
	return 0;
}

/* Under the id of its maker, a model that OpenCode knows keeps its limits. */
static json_t *
opencode_provider(const json_t *spec, const char *model)
{
	const struct api *api = api_of(spec);
	bool thinks = json_get_string(spec, "thinking") != NULL &&
	    !json_get_equals(spec, "thinking", "off");
	char_auto *whole = xasprintf("%s/%s", api->opencode_id, model);
	json_t *entry = json_pack("{s:{s:[s,s],s:[s]},s:o*}", "modalities",
	    "input", "text", "image", "output", "text", "reasoning",
	    thinks ? json_true() : NULL);

	return json_pack("{s:s,s:s,s:[s],s:{s:{s:s,s:{s:s+,s:s?},s:{s:o}}}}",
	    "model", whole, "small_model", whole, "enabled_providers",
	    api->opencode_id, "provider", api->opencode_id, "npm",
	    api->opencode_package, "options", "baseURL",
	    provided(spec, "baseUrl") ?: "", api->opencode_path, "apiKey",
	    provided(spec, "key"), "models", model, entry);
}

/* Left alone it asks only about paths outside the workspace: mounts' work. */
static json_t *
opencode_permissions(const json_t *spec)
{
	if (spec_asks(spec))
		return json_pack("{s:s,s:s,s:s}", "bash", "ask", "edit", "ask",
		    "webfetch", "ask");
	return json_pack("{s:s}", "external_directory", "allow");
}

static int
opencode_launch(struct engine *e, struct launch *l, struct error *err)
{
	const char *model = json_get_string(e->spec, "model");
	json_auto_t *config = json_pack("{s:b,s:s,s:[s*],s:o,s:{s:{s:b}}}",
	    "autoupdate", false, "share", "disabled", "instructions",
	    launch_file(l, "role.md", take_role(e)), "permission",
	    opencode_permissions(e->spec), "agent", "title", "disable", true);

	if (provided(e->spec, "api") != NULL) {
		if (model == NULL)
			return fail(err, ERR_INVALID,
			    "with a provider it needs a model");
		json_object_update_new(
		    config, opencode_provider(e->spec, model));
		launch_set(l, "OPENCODE_DISABLE_DEFAULT_PLUGINS", "1");
	}

	char_auto *text = json_text(config);
	launch_word(l, "acp");
	launch_set(l, "OPENCODE_CONFIG_CONTENT", text);
	launch_set(l, "OPENCODE_DISABLE_AUTOUPDATE", "1");
	launch_set(l, "OPENCODE_DISABLE_MODELS_FETCH", "1");
	launch_set(l, "OPENCODE_DISABLE_LSP_DOWNLOAD", "1");
	return 0;
}

static const char *
opencode_mode(const json_t *spec)
{
	return json_get_equals(spec, "tier", "plan") ? "plan" : "build";
}

/* Models of the series 2 take a budget, and later ones a level. */
static const struct {
	const char *name, *level;
	int budget;
} gemini_efforts[] = {
	{ "off", "MINIMAL", 0 },
	{ "low", "LOW", 1024 },
	{ "medium", "MEDIUM", 8192 },
	{ "high", "HIGH", 24576 },
};

/*
 * The settings are in the home, and so must be the same for every role. They
 * have an override for each effort, which matches the model that a variable
 * names. Only the variable of this run's effort is set.
 */
static void
gemini_override(const json_t *spec, struct launch *l, json_t *overrides,
    size_t effort, bool budgeted)
{
	const char *model = json_get_string(spec, "model") ?: "";
	char_auto *variable = xasprintf("MUSTER_%s_%s",
	    budgeted ? "BUDGET" : "LEVEL", gemini_efforts[effort].level);

	json_array_append_new(overrides,
	    json_pack("{s:{s:s+},s:{s:{s:o}}}", "match", "model", "$", variable,
		"modelConfig", "generateContentConfig", "thinkingConfig",
		budgeted ? json_pack("{s:i}", "thinkingBudget",
			       gemini_efforts[effort].budget) :
			   json_pack("{s:s}", "thinkingLevel",
			       gemini_efforts[effort].level)));
	if (json_get_equals(spec, "thinking", gemini_efforts[effort].name) &&
	    budgeted == (strncmp(model, "gemini-2", 8) == 0))
		launch_set(l, variable, model);
}

static json_t *
gemini_settings(const json_t *spec, struct launch *l)
{
	json_t *overrides = json_array();

	for (size_t i = 0; i < 2 * nitems(gemini_efforts); i++)
		gemini_override(spec, l, overrides, i / 2, i % 2);
	return json_pack("{s:{s:b},s:{s:b},s:{s:b},s:{s:o}}", "context",
	    "loadMemoryFromIncludeDirectories", true, "general",
	    "enableAutoUpdate", false, "privacy", "usageStatisticsEnabled",
	    false, "modelConfigs", "customOverrides", overrides);
}

/* Its mode "plan" would refuse all commands, and a lead's tools. */
static int
gemini_launch(struct engine *e, struct launch *l, struct error *err)
{
	const char *model = json_get_string(e->spec, "model");
	char_auto *settings = xasprintf(
	    "%s/.gemini/settings.json", json_get_string(e->spec, "home") ?: "");
	char_auto *role = xasprintf("%s/role", launch_folder());

	if (model == NULL && json_get_string(e->spec, "thinking") != NULL)
		return fail(err, ERR_INVALID,
		    "it takes a thinking level only together with a model");
	json_object_set_new(l->files, settings, gemini_settings(e->spec, l));
	launch_word(l, "--acp");
	launch_word(l, "--skip-trust");
	launch_flag(
	    l, "--approval-mode", spec_asks(e->spec) ? "default" : "yolo");
	launch_flag(l, "--model", model);
	if (launch_file(l, "role/GEMINI.md", take_role(e)) != NULL)
		launch_flag(l, "--include-directories", role);
	set_provider(e->spec, l, "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY");
	launch_set(l, "GEMINI_CLI_TRUST_WORKSPACE", "true");
	launch_set(l, "GEMINI_CLI_NO_RELAUNCH", "true");
	return 0;
}

/* It tells of a new mode in a message, and of a retry in a thought. */
static bool
gemini_intercept(struct engine *e, const json_t *update)
{
	const char *text = json_get_string(
	    json_object_get(update, "content"), "text");

	if (text == NULL)
		return false;
	if (json_get_equals(update, "sessionUpdate", "agent_message_chunk"))
		return strncmp(text, "[MODE_UPDATE] ", 14) == 0;
	if (strncmp(text, "[Retry ", 7) != 0 &&
	    !json_get_bool(json_object_get(update, "_meta"), "retry"))
		return false;
	emit_lifecycle(e, "retry", "start", text);
	return true;
}

static int
codebuddy_launch(struct engine *e, struct launch *l, struct error *err)
{
	launch_word(l, "--acp");
	launch_flag(l, "--append-system-prompt", take_role(e));
	set_provider(e->spec, l, "CODEBUDDY_BASE_URL", "CODEBUDDY_API_KEY");
	return 0;
}

static const char *
codebuddy_mode(const json_t *spec)
{
	if (json_get_equals(spec, "tier", "plan"))
		return "plan";
	if (spec_asks(spec))
		return "default";
	return json_get_equals(spec, "tier", "full") ? "bypassPermissions" :
						       "auto";
}

/* What its own sub-agents say comes in the same session, with a mark. */
static bool
codebuddy_intercept(struct engine *e, const json_t *update)
{
	return json_get_string(json_object_get(update, "_meta"),
		   "codebuddy.ai/memberEvent") != NULL;
}

/* A persona is a template, in which nothing escapes two braces. */
static int
dsh_launch(struct engine *e, struct launch *l, struct error *err)
{
	const char *role = spec_role(e->spec);
	char_auto *home = xasprintf(
	    "%s/.dsh", json_get_string(e->spec, "home") ?: "");

	launch_flag(l, "--profile", "acp");
	if (role != NULL && strstr(role, "{{") == NULL) {
		json_auto_t *patch = json_pack("[{s:s,s:{s:s,s:s}}]", "id",
		    "system-prompt", "config", "personaPrefix", take_role(e),
		    "personaSuffix", "The working directory is {{cwd}}.");
		char_auto *text = json_text(patch);

		launch_flag(l, "--patch", launch_file(l, "role.json", text));
	}
	set_provider(e->spec, l, "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY");
	launch_set(l, "DSH_HOME", home);
	launch_set(l, "DSH_PERMISSION_MODE",
	    spec_asks(e->spec) ? "read-only" : "danger-full-access");
	return 0;
}

static const struct acp_dialect dialects[] = {
	{ "opencode", .launch = opencode_launch, .mode = opencode_mode,
	    .titles_name_tools = true, .usage_is_of_last_call = true },
	{ "gemini", "gemini", gemini_launch, .intercept = gemini_intercept,
	    .launch_picks_model = true, .input_counts_cache = true,
	    .forgets_stopped_prompt = true, .cannot_compact = true },
	{ "codebuddy", "openai-chat", codebuddy_launch, codebuddy_mode,
	    codebuddy_intercept, .titles_name_tools = true,
	    .cannot_compact = true, .codebuddy_questions = true },
	{ "dsh", "anthropic", dsh_launch, .titles_name_tools = true,
	    .cannot_compact = true },
};

const struct acp_dialect *
acp_dialect_of(const char *engine)
{
	static const struct acp_dialect plain = { .launch = plain_launch };

	for (size_t i = 0; engine != NULL && i < nitems(dialects); i++)
		if (strcmp(engine, dialects[i].engine) == 0)
			return &dialects[i];
	return &plain;
}
