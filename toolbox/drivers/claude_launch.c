#include "toolbox/drivers/claude_launch.h"
#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/launch.h"

/* What cannot leave the sandbox. Claude Code still asks about a few paths. */
#define ORDINARY_TOOLS "Bash,Edit,Read,WebFetch,WebSearch"

/* These would start turns that no user has asked for. */
#define WAKING_TOOLS "CronCreate,Monitor,ScheduleWakeup,Workflow"

bool
is_qoder(const struct engine *e)
{
	return json_get_equals(e->spec, "engine", "qoder");
}

/* In one word, so that no value is taken for a flag. */
static void
add_option(struct launch *l, const char *flag, const char *value)
{
	if (value != NULL && *value != '\0')
		json_array_append_new(
		    l->arguments, json_sprintf("%s=%s", flag, value));
}

static const char *
effort(const json_t *spec)
{
	return json_get_equals(spec, "thinking", "off") ?
	    NULL :
	    json_get_string(spec, "thinking");
}

static void
add_lead_tools(struct launch *l, const json_t *mcp)
{
	const char *name = json_get_string(mcp, "name");

	if (name == NULL)
		return;

	/* Without alwaysLoad, the tools are hidden behind a search. */
	json_auto_t *config = json_pack("{s:{s:{s:s,s:s*,s:b,s:{s:s}}}}",
	    "mcpServers", name, "type", "http", "url",
	    json_get_string(mcp, "url"), "alwaysLoad", true, "headers",
	    "Authorization", "Bearer ${MUSTER_LEAD_TOKEN}");
	char_auto *text = json_text(config);
	char_auto *rule = xasprintf("mcp__%s", name);
	add_option(l, "--mcp-config", text);
	add_option(l, "--allowedTools", rule);
	launch_set(l, "MUSTER_LEAD_TOKEN", json_get_string(mcp, "token"));
}

/* A provider may have only the one model, so sub-agents get it too. */
static void
use_provider(struct launch *l, const json_t *provider, const char *model)
{
	launch_set(
	    l, "ANTHROPIC_BASE_URL", json_get_string(provider, "baseUrl"));
	launch_set(l, "ANTHROPIC_API_KEY", json_get_string(provider, "key"));
	launch_set(l, "ANTHROPIC_DEFAULT_HAIKU_MODEL", model);
	launch_set(l, "ANTHROPIC_DEFAULT_SONNET_MODEL", model);
	launch_set(l, "ANTHROPIC_DEFAULT_OPUS_MODEL", model);
}

/*
 * The mode "auto" would spend a model call on each command, to guard what the
 * sandbox guards already. "plan" borrows that check unless told not to, and
 * fails the turn with a provider that lacks it.
 */
static void
choose_mode(struct launch *l, const json_t *spec)
{
	if (json_get_equals(spec, "tier", "plan")) {
		add_option(l, "--permission-mode", "plan");
		add_option(
		    l, "--settings", "{\"useAutoModeDuringPlan\":false}");
		if (!spec_asks(spec))
			add_option(l, "--allowedTools", ORDINARY_TOOLS);
	} else if (spec_asks(spec))
		add_option(l, "--permission-mode", "manual");
	else if (json_get_equals(spec, "tier", "full"))
		add_option(l, "--permission-mode", "bypassPermissions");
	else {
		add_option(l, "--permission-mode", "acceptEdits");
		add_option(l, "--allowedTools", ORDINARY_TOOLS);
	}
}

static void
launch_claude(struct launch *l, const json_t *spec)
{
	const json_t *provider = json_object_get(spec, "provider");

	launch_word(l, "--verbose");
	launch_word(l, "--include-partial-messages");
	launch_word(l, "--replay-user-messages");
	add_option(l, "--system-prompt-snapshot", "off");
	add_option(l, "--disallowedTools", WAKING_TOOLS);
	add_option(l, "--effort", effort(spec));
	choose_mode(l, spec);
	if (json_get_equals(spec, "thinking", "off"))
		launch_set(l, "MAX_THINKING_TOKENS", "0");
	if (provider != NULL)
		use_provider(l, provider, json_get_string(spec, "model"));
	launch_set(l, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
	launch_set(l, "DISABLE_AUTOUPDATER", "1");

	/* Else a turn ends before its sub-agents, and their work is lost. */
	launch_set(l, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
}

static void
launch_qoder(struct launch *l, const json_t *spec)
{
	add_option(
	    l, "--append-system-prompt", json_get_string(spec, "instructions"));
	add_option(l, "--reasoning-effort", effort(spec));
	if (!spec_asks(spec))
		add_option(l, "--permission-mode",
		    json_get_equals(spec, "tier", "full") ?
			"bypass_permissions" :
			"auto");
}

int
claude_launch(struct engine *e, struct launch *l, struct error *err)
{
	launch_word(l, "--print");
	add_option(l, "--input-format", "stream-json");
	add_option(l, "--output-format", "stream-json");
	add_option(l, "--permission-prompt-tool", "stdio");
	add_option(l, "--resume", json_get_string(e->spec, "session"));
	add_option(l, "--model", json_get_string(e->spec, "model"));
	add_lead_tools(l, json_object_get(e->spec, "mcp"));
	if (is_qoder(e))
		launch_qoder(l, e->spec);
	else
		launch_claude(l, e->spec);
	return 0;
}
