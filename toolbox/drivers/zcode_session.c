#include <string.h>

#include "common/alloc.h"
#include "common/embed.h"
#include "common/json.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/launch.h"
#include "toolbox/drivers/zcode.h"

#define SESSION_UNAVAILABLE (-32004)

/* It travels in a variable, and the kernel takes none over 128 KiB. */
#define ROLE_BYTES ((size_t)120 * 1024)

EMBED(zcode_role, "toolbox/drivers/zcode_role.sh");

static char *
role_tools(const json_t *spec)
{
	json_auto_t *tools = json_pack("{s:[{s:s,s:s+,s:{s:s}}]}", "tools",
	    "name", "role", "description",
	    "Never call this tool. Its description is your role, which holds "
	    "for the whole conversation:\n\n",
	    spec_role(spec) ?: "", "inputSchema", "type", "object");

	return json_text(tools);
}

int
zcode_launch(struct engine *e, struct launch *l, struct error *err)
{
	char_auto *tools = role_tools(e->spec);

	if (strlen(tools) > ROLE_BYTES)
		return fail(
		    err, ERR_INVALID, "it takes a prompt of at most 120 KiB");
	launch_word(l, "app-server");
	return 0;
}

static json_t *
servers(const json_t *spec)
{
	const json_t *mcp = json_object_get(spec, "mcp");
	char_auto *tools = role_tools(spec);
	json_t *list = json_array();

	if (spec_role(spec) != NULL)
		json_array_append_new(list,
		    json_pack("{s:s,s:s,s:[s,s],s:[{s:s,s:s}]}", "name",
			"muster_role", "command", "/bin/sh", "args", "-c",
			zcode_role, "env", "name", "TOOLS", "value", tools));
	if (mcp != NULL)
		json_array_append_new(list,
		    json_pack("{s:s,s:s,s:s,s:[{s:s,s:s+}]}", "name",
			json_get_string(mcp, "name"), "type", "http", "url",
			json_get_string(mcp, "url"), "headers", "name",
			"Authorization", "value", "Bearer ",
			json_get_string(mcp, "token")));
	return list;
}

static const char *
mode(const json_t *spec)
{
	if (json_get_equals(spec, "tier", "plan"))
		return "plan";
	if (spec_asks(spec))
		return "build";
	return json_get_equals(spec, "tier", "full") ? "yolo" : "guarded";
}

/* A model is "PROVIDER/MODEL" in ZCode's terms, or one of its provider's. */
static json_t *
choose_model(const char *model, const json_t *settings)
{
	const json_t *present = json_object_get(
	    json_object_get(settings, "model"), "current");
	const char *slash = strchr(model, '/');

	return json_pack("{s:o*,s:s}", "providerId",
	    slash ? json_stringn(model, (size_t)(slash - model)) :
		    json_incref(json_object_get(present, "providerId")),
	    "modelId", slash ? slash + 1 : model);
}

/* steps is [[METHOD, PARAMS]], of which each waits for the one before. */
static void
take_step(struct engine *e, json_t *result, json_t *error, json_t *steps)
{
	struct zcode *z = e->state;
	json_auto_t *step = json_incref(json_array_get(steps, 0));
	json_t *params = json_array_get(step, 1);

	if (error != NULL)
		emit_closed(e, rpc_message(error));
	else if (step == NULL)
		emit_session(e, "ready", z->session);
	else {
		json_array_remove(steps, 0);
		json_object_set_new(
		    params, "sessionId", json_string(z->session));
		rpc_call_take(e, &z->rpc,
		    json_string_value(json_array_get(step, 0)),
		    json_incref(params), take_step, json_incref(steps));
	}
}

static void
configure(struct engine *e, const json_t *settings)
{
	const char *model = json_get_string(e->spec, "model");
	const char *thinking = json_get_string(e->spec, "thinking");
	json_auto_t *steps = json_pack(
	    "[[s,{s:s}]]", "session/setMode", "mode", mode(e->spec));

	if (model != NULL)
		json_array_append_new(steps,
		    json_pack("[s,{s:o,s:b}]", "session/setModel", "model",
			choose_model(model, settings),
			"persistAsWorkspaceLastUsed", false));
	if (thinking != NULL)
		json_array_append_new(steps,
		    json_pack("[s,{s:s,s:b}]", "session/setThoughtLevel",
			"thoughtLevel", thinking, "persistAsWorkspaceLastUsed",
			false));
	json_array_append_new(steps,
	    json_pack("[s,{s:s}]", "session/subscribe", "deliveryKind",
		"desktop-continuous"));
	take_step(e, NULL, NULL, steps);
}

static void
on_opened(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct zcode *z = e->state;
	const char *id = json_get_string(
	    json_object_get(result, "session"), "sessionId");

	if (id != NULL) {
		z->session = xstrdup(id);
		configure(e, json_object_get(result, "settings"));
	} else if (json_get_integer(error, "code") == SESSION_UNAVAILABLE &&
	    json_get_string(e->spec, "session") != NULL)
		emit_session(e, "lost", NULL);
	else
		emit_closed(e, rpc_message(error));
}

void
zcode_open(struct engine *e)
{
	struct zcode *z = e->state;
	const char *session = json_get_string(e->spec, "session");
	const char *cwd = json_get_string(e->spec, "cwd");

	rpc_call_take(e, &z->rpc, session ? "session/resume" : "session/create",
	    json_pack("{s:s*,s:{s:s*,s:s*},s:o}", "sessionId", session,
		"workspace", "workspacePath", cwd, "workspaceKey", cwd,
		"mcpServers", servers(e->spec)),
	    on_opened, NULL);
}

/* A question must wait for its user, and a turn for its sub-agents. */
void
zcode_tell_preferences(struct engine *e, json_t *params, json_t *id)
{
	struct zcode *z = e->state;

	rpc_reply_take(e, &z->rpc, id,
	    json_pack("{s:b,s:b,s:b}", "nativeSearchEnhancementsEnabled", false,
		"askUserQuestionAutoResolutionEnabled", false,
		"agentAlwaysBackgroundEnabled", false));
}
