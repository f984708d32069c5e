/* Opens an ACP session, and gives it its mode, model and level of thinking. */
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "toolbox/drivers/acp.h"
#include "toolbox/drivers/events.h"

#define VERSION 1
#define AUTH_REQUIRED (-32000)
#define CHOICES_SHOWN 20

/* In this order, because each model has its own levels. */
enum {
	MODE,
	MODEL,
	THINKING
};
static const struct {
	const char *category, *id, *noun;
} settings[] = {
	[MODE] = { "mode", "mode", "mode" },
	[MODEL] = { "model", "model", "model" },
	[THINKING] = { "thought_level", "reasoning_effort", "thinking level" },
};

static void configure(struct engine *);

bool
acp_is_logged_out(const json_t *error)
{
	static const char *const signs[] = { "authentication required",
		"unauthorized", "api key", "api-key", "not logged in" };
	json_int_t code = json_get_integer(error, "code");

	for (size_t i = 0; error != NULL && i < nitems(signs); i++)
		if (strcasestr(rpc_message(error), signs[i]) != NULL)
			return true;
	return code == AUTH_REQUIRED || code == 401;
}

/* The usual libraries say only "Internal error", and put the cause in data. */
char *
acp_describe(const json_t *error)
{
	const json_t *data = json_object_get(error, "data");
	const char *cause = json_string_value(data) ?:
	    json_get_string(data, "details")	    ?:
	    json_get_string(data, "message");

	return xasprintf(
	    "%s%s%s", rpc_message(error), cause ? ": " : "", cause ?: "");
}

static bool
failed(struct engine *e, const json_t *error)
{
	if (error == NULL)
		return false;

	char_auto *said = acp_describe(error);
	if (acp_is_logged_out(error))
		emit_logged_out(e, said);
	else
		emit_closed(e, said);
	return true;
}

static const char *
wanted(const struct engine *e, size_t setting)
{
	const struct acp_dialect *d = ((struct acp *)e->state)->dialect;

	if (setting == MODE)
		return json_get_string(json_object_get(e->spec, "options"), "mode") ?:
		    d->mode != NULL ? d->mode(e->spec) :
				      NULL;
	if (d->launch_picks_model)
		return NULL;
	return json_get_string(
	    e->spec, setting == MODEL ? "model" : "thinking");
}

static json_t *
find_option(const struct acp *a, size_t setting)
{
	json_t *option;
	size_t i;

	json_array_foreach (
	    json_object_get(a->offered, "configOptions"), i, option)
		if (json_get_equals(
			option, "category", settings[setting].category) ||
		    json_get_equals(option, "id", settings[setting].category) ||
		    json_get_equals(option, "id", settings[setting].id))
			return option;
	return NULL;
}

/* An option's choices may come in groups. */
static json_t *
choices_of(const json_t *option)
{
	json_t *all = json_array(), *choice;
	size_t i;

	json_array_foreach (json_object_get(option, "options"), i, choice)
		if (json_array_extend(all, json_object_get(choice, "options")))
			json_array_append(all, choice);
	return all;
}

/* By its value, else by its name or as PROVIDER/NAME. */
static const char *
choose(const json_t *choices, const char *name)
{
	const char *near = NULL;
	const json_t *choice;
	size_t i;

	json_array_foreach (choices, i, choice) {
		const char *value = json_get_string(choice, "value") ?: "";
		const char *slash = strchr(value, '/');

		if (strcmp(value, name) == 0)
			return value;
		if (json_get_equals(choice, "name", name) ||
		    (slash != NULL && strcmp(slash + 1, name) == 0))
			near = near ?: value;
	}
	return near;
}

static void
refuse_choice(struct engine *e, size_t setting, const json_t *choices)
{
	buffer_auto *why = evbuffer_new();
	size_t count = json_array_size(choices);

	evbuffer_add_printf(
	    why, "it has no %s %s", settings[setting].noun, wanted(e, setting));
	for (size_t i = 0; i < count && i < CHOICES_SHOWN; i++)
		evbuffer_add_printf(why, "%s%s", i == 0 ? "; it offers " : ", ",
		    json_get_string(json_array_get(choices, i), "value") ?: "");
	if (count > CHOICES_SHOWN)
		buffer_add_string(why, " and more");
	if (setting == MODEL && json_object_get(e->spec, "provider") == NULL)
		evbuffer_add_printf(why,
		    ". For an account's models, run `muster engine login %s`",
		    json_get_string(e->spec, "engine") ?: "NAME");

	char_auto *text = buffer_string(why);
	emit_closed(e, text);
}

static void
on_configured(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct acp *a = e->state;

	json_object_set(a->offered, "configOptions",
	    json_object_get(result, "configOptions"));
	if (!failed(e, error))
		configure(e);
}

/* Before configOptions, modes and models each had a method. */
static bool
set_by_method(struct engine *e, size_t setting, const char *value)
{
	struct acp *a = e->state;
	bool mode = setting == MODE;

	if (setting == THINKING ||
	    json_object_get(a->offered, mode ? "modes" : "models") == NULL)
		return false;
	rpc_call_take(e, &a->rpc,
	    mode ? "session/set_mode" : "session/set_model",
	    json_pack("{s:s,s:s}", "sessionId", a->session,
		mode ? "modeId" : "modelId", value),
	    on_configured, NULL);
	return true;
}

/* True if the setting needs no more. */
static bool
apply(struct engine *e, size_t setting, const char *name)
{
	struct acp *a = e->state;
	json_t *option = find_option(a, setting);
	json_auto_t *choices = choices_of(option);
	bool off = setting == THINKING && strcmp(name, "off") == 0;
	const char *value = choose(choices, name);

	if (option == NULL && set_by_method(e, setting, name))
		return false;
	if (value == NULL && off)
		value = choose(choices, "none") ?: choose(choices, "disabled");
	if (value == NULL && off)
		return true;
	if (value == NULL) {
		refuse_choice(e, setting, choices);
		return false;
	}
	if (json_get_equals(option, "currentValue", value))
		return true;
	rpc_call_take(e, &a->rpc, "session/set_config_option",
	    json_pack("{s:s,s:s?,s:s}", "sessionId", a->session, "configId",
		json_get_string(option, "id"), "value", value),
	    on_configured, NULL);
	return false;
}

static void
configure(struct engine *e)
{
	struct acp *a = e->state;

	while (a->configured < nitems(settings)) {
		size_t setting = a->configured++;
		const char *name = wanted(e, setting);

		if (name != NULL && !apply(e, setting, name))
			return;
	}
	emit_session(e, "ready", a->session);
}

/* No code is kept for an unknown id: most say "internal error". */
static void
on_attached(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct acp *a = e->state;
	const char *old = json_get_string(e->spec, "session");
	const char *id = old ?: json_get_string(result, "sessionId");

	if (error != NULL && old != NULL && !acp_is_logged_out(error)) {
		emit_session(e, "lost", NULL);
		return;
	}
	if (failed(e, error))
		return;
	if (id == NULL) {
		emit_closed(e, "it gave its session no id");
		return;
	}
	a->session = xstrdup(id);
	a->stored = old != NULL;
	a->offered = json_incref(result);
	configure(e);
}

static json_t *
servers_of(const json_t *mcp)
{
	if (mcp == NULL)
		return json_array();
	return json_pack("[{s:s,s:s?,s:s?,s:[{s:s,s:s+}]}]", "type", "http",
	    "name", json_get_string(mcp, "name"), "url",
	    json_get_string(mcp, "url"), "headers", "name", "Authorization",
	    "value", "Bearer ", json_get_string(mcp, "token") ?: "");
}

/* NULL if it cannot. session/resume spares the replay of the history. */
static const char *
resuming_method(const json_t *abilities)
{
	if (json_is_object(json_object_get(
		json_object_get(abilities, "sessionCapabilities"), "resume")))
		return "session/resume";
	return json_get_bool(abilities, "loadSession") ? "session/load" : NULL;
}

static void
on_initialized(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct acp *a = e->state;
	const json_t *mcp = json_object_get(e->spec, "mcp");
	const char *old = json_get_string(e->spec, "session");

	if (failed(e, error))
		return;
	a->abilities = json_incref(
	    json_object_get(result, "agentCapabilities"));

	const char *method = old ? resuming_method(a->abilities) :
				   "session/new";
	if (json_get_integer(result, "protocolVersion") != VERSION)
		emit_closed(e, "it does not speak version 1 of ACP");
	else if (mcp != NULL &&
	    !json_get_bool(
		json_object_get(a->abilities, "mcpCapabilities"), "http"))
		emit_closed(
		    e, "it cannot lead, as it takes no MCP server over HTTP");
	else if (method == NULL)
		emit_session(e, "lost", NULL);
	else
		rpc_call_take(e, &a->rpc, method,
		    json_pack("{s:s*,s:s?,s:o}", "sessionId", old, "cwd",
			json_get_string(e->spec, "cwd"), "mcpServers",
			servers_of(mcp)),
		    on_attached, NULL);
}

/* It is offered no files and no terminal, and so uses its own. */
void
acp_open(struct engine *e)
{
	struct acp *a = e->state;
	json_t *meta = a->dialect->codebuddy_questions ?
	    json_pack("{s:{s:b}}", "codebuddy.ai", "question", true) :
	    NULL;

	rpc_call_take(e, &a->rpc, "initialize",
	    json_pack("{s:i,s:{s:s,s:s},s:{s:{s:{}},s:o*}}", "protocolVersion",
		VERSION, "clientInfo", "name", "muster", "version",
		MUSTER_VERSION, "clientCapabilities", "elicitation", "form",
		"_meta", meta),
	    on_initialized, NULL);
}
