#include <string.h>

#include "common/agent_type.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/children/caps.h"
#include "journald/children/checkouts.h"
#include "journald/children/inherit.h"
#include "journald/children/record.h"
#include "journald/children/toolset.h"
#include "journald/projects/archive.h"
#include "journald/projects/settings.h"
#include "journald/teams/executors.h"

#define FRAME                                                                  \
	"You are a sub-agent, given one task by another agent. Nobody reads "  \
	"along: your final reply is the report that the other agent gets, so " \
	"make it complete in itself."

static json_t *
own_config(int64_t conversation, struct error *err)
{
	char_auto *text = settings_config(conversation);

	if (sql_number("SELECT a.status != 'disabled' FROM conversation c"
		       " JOIN agent a ON a.id = c.agent WHERE key = ?",
		"i", conversation))
		return json_loads(text ?: "{}", 0, NULL);
	fail(err, ERR_CONFLICT, "its agent is disabled or deleted");
	return NULL;
}

json_t *
inherit_current(int64_t conversation, struct error *err)
{
	char_auto *text = sql_string(
	    "SELECT config FROM lease WHERE conversation = ?", "i",
	    conversation);
	struct child c;

	if (archive_refuse(conversation, err) < 0) {
		fail(err, err->code, "its parent cannot take a report: %s",
		    err->msg);
		return NULL;
	}
	if (text == NULL && child_load(conversation, &c)) {
		json_auto_t *parent = inherit_source(&c, err);

		if (parent == NULL || checkout_require(c.key, err) < 0)
			return NULL;
		return inherit_config(c.key, parent, err);
	}
	return text != NULL ? json_loads(text, 0, NULL) :
			      own_config(conversation, err);
}

json_t *
inherit_source(const struct child *c, struct error *err)
{
	return executor_is(c->key) ? own_config(c->key, err) :
				     inherit_current(c->parent, err);
}

json_t *
inherit_models(const json_t *parent)
{
	json_t *models = json_array();

	json_array_extend(models, json_object_get(parent, "fallbackModels"));
	json_array_extend(models, delegation_setting(parent, "allowedModels"));
	return models;
}

static int
take_model(json_t *config, const char *model, struct error *err)
{
	json_auto_t *allowed = inherit_models(config);

	if (model == NULL || strchr(model, '/') == NULL ||
	    json_get_equals(config, "model", model))
		return 0;
	if (!json_lists(allowed, model))
		return fail(err, ERR_CONFLICT,
		    "the model %.256s is not allowed: it is neither the "
		    "parent's nor "
		    "among its fallbackModels or allowedModels",
		    model);
	json_object_set_new(config, "model", json_string(model));
	json_object_del(config, "contextTokens");
	return 0;
}

static int
take_tools(json_t *config, const json_t *wished, struct error *err)
{
	json_t *tools = json_array(), *name;
	bool any = false;
	size_t i;

	json_array_foreach (wished, i, name) {
		const char *tool = json_string_value(name);

		if (!toolset_granted(config, tool))
			continue;
		json_array_append(tools, name);
		any |= toolset_is_useful(tool);
	}
	json_array_append_new(tools, json_string("ask_orchestrator"));
	json_object_set_new(config, "onlyTools", tools);
	return any ? 0 :
		     fail(err, ERR_CONFLICT,
			 "the sub-agent would have no tools, as its parent has "
			 "none of those that it needs");
}

/* A list that is left out allows all. */
static void
take_types(json_t *config, const json_t *wished)
{
	json_auto_t *limits = json_object();
	json_t *name;
	size_t i;

	if (wished == NULL)
		return;

	json_t *types = json_array();
	json_array_foreach (wished, i, name)
		if (agent_type_allowed(config, json_string_value(name)))
			json_array_append(types, name);
	json_object_update(limits, json_object_get(config, "subagents"));
	json_object_set_new(limits, "allowedTypes", types);
	json_object_set(config, "subagents", limits);
}

json_t *
inherit_config(int64_t child, const json_t *parent, struct error *err)
{
	char_auto *text = sql_string(
	    "SELECT wish FROM child WHERE conversation = ?", "i", child);
	json_auto_t *wish = json_loads(text ?: "{}", 0, NULL);
	json_auto_t *config = json_deep_copy(parent);
	const json_t *above = json_object_get(parent, "child");
	json_int_t calls = json_get_integer(wish, "maxCalls");

	if (executor_is(child)) {
		json_object_set(config, "executor", json_true());
		checkout_configure(child, config);
		return json_incref(config);
	}
	if (!caps_allow_spawning(parent)) {
		fail(err, ERR_CONFLICT,
		    "sub-agents are switched off here, or would be too deep");
		return NULL;
	}
	if (take_model(config, json_get_string(wish, "model"), err) < 0 ||
	    take_tools(config, json_object_get(wish, "tools"), err) < 0)
		return NULL;
	take_types(config, json_object_get(wish, "types"));
	json_object_del(config, "chat");
	json_object_del(config, "executor");
	json_object_update_new(config,
	    json_pack("{s:s++,s:{s:I,s:I}}", "systemPrompt",
		json_get_string(wish, "systemPrompt") ?: "", "\n\n", FRAME,
		"child", "depth", json_get_integer(above, "depth") + 1,
		"maxCalls", calls));
	/* Its limit of calls stands in for the limit of rounds. */
	if (calls > 0)
		json_object_set_new(
		    config, "maxRounds", json_integer(calls + 1));
	checkout_configure(child, config);
	return json_incref(config);
}
