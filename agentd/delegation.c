#include <fnmatch.h>
#include <string.h>

#include "agentd/delegation.h"
#include "agentd/tools/tool.h"
#include "common/agent_type.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/text.h"

#define REPORT_BYTES ((size_t)48 * 1024)

/* Of the list of types; past it, their descriptions are left out. */
#define LIST_BYTES ((size_t)64 * 1024)

/* Only the strongest models are trusted to delegate unasked. */
static bool
delegates_freely(const json_t *config)
{
	const char *given = json_get_string(
	    json_object_get(config, "subagents"), "delegation");

	if (given != NULL)
		return strcmp(given, "auto") == 0;
	return fnmatch("*@(opus|gemini-*-pro)*",
		   json_get_string(config, "model") ?: "", FNM_EXTMATCH) == 0 ||
	    fnmatch("*/gpt-5!(*mini*|*nano*)",
		json_get_string(config, "model") ?: "", FNM_EXTMATCH) == 0;
}

static json_t *
describe_agent_tool(const struct setup *s, const json_t *config)
{
	json_t *tool = json_copy(tool_describe("agent")), *each;
	buffer_auto *text = evbuffer_new();
	size_t i;

	evbuffer_add_printf(text,
	    "%s %s\nTypes:", json_get_string(tool, "description"),
	    delegates_freely(config) ?
		"Use it for work that divides, or whose details you do not "
		"need." :
		"Use it only when the user or your instructions ask for that.");
	json_array_foreach (s->types, i, each)
		evbuffer_add_printf(text, "\n- %s: %s",
		    json_get_string(each, "name") ?: "",
		    evbuffer_get_length(text) < LIST_BYTES ?
			json_get_string(each, "description") ?: "" :
			"");
	json_array_foreach (json_object_get(s->loaded, "childModels"), i, each)
		evbuffer_add_printf(text, "%s%s",
		    i > 0 ? ", " : "\nOther models: ", json_string_value(each));
	json_object_set_new(tool, "description",
	    json_stringn(buffer_bytes(text), evbuffer_get_length(text)));
	return tool;
}

static void
find_types(struct setup *s, const json_t *config)
{
	json_auto_t *all = agent_types(s->survey);
	json_t *type;
	size_t i;

	json_array_foreach (all, i, type)
		if (json_object_get(type, "shadowedBy") == NULL &&
		    agent_type_allowed(
			config, json_get_string(type, "name") ?: ""))
			json_array_append(s->types, type);
}

void
delegation_offer(struct setup *s)
{
	const json_t *config = json_object_get(s->loaded, "config");

	if (json_object_get(s->loaded, "childModels") != NULL)
		find_types(s, config);
	for (const struct tool *t = delegation_tools;
	     json_array_size(s->types) > 0 && t->name != NULL; t++)
		json_array_append_new(s->tools,
		    t == delegation_tools ?
			describe_agent_tool(s, config) :
			json_incref(tool_describe(t->name)));
	if (json_object_get(config, "child") != NULL)
		json_array_append(s->tools, tool_describe(child_tools->name));

	json_auto_t *leading = delegation_lead_tools(s->loaded);
	json_array_extend(s->tools, leading);
	setup_continue(s);
}

json_t *
delegation_lead_tools(const json_t *loaded)
{
	json_t *tools = json_get_bool(loaded, "leads") ? json_array() : NULL;

	for (const struct tool *t = lead_tools; tools && t->name != NULL; t++)
		json_array_append(tools, tool_describe(t->name));
	return tools;
}

json_t *
delegation_order(
    const struct progress *p, const json_t *types, const json_t *call)
{
	const json_t *setup = progress_entry(p, progress_find(p, 0, "setup"));
	const char *name = json_get_equals(call, "name", "agent") ?
	    json_get_string(json_object_get(call, "input"), "subagent_type") :
	    NULL;
	json_t *offered = json_array(), *tool;
	size_t i;

	json_array_foreach (json_object_get(setup, "tools"), i, tool)
		json_array_append(offered, json_object_get(tool, "name"));
	return json_pack("{s:o,s:O*}", "offered", offered, "definition",
	    agent_type_find(types,
		name != NULL && *name != '\0' ? name : AGENT_TYPE_DEFAULT));
}

/* The conclusion comes last, so it is the start that goes. */
json_t *
delegation_reply(const struct progress *p, const char *all, const json_t *reply)
{
	buffer_auto *last = evbuffer_new();

	progress_add_text(last, reply);

	char_auto *text = json_get_bool(p->config, "executor") &&
		evbuffer_get_length(last) > 0 ?
	    buffer_string(last) :
	    xstrdup(all);
	size_t size = strlen(text);
	size_t cut = size > REPORT_BYTES ?
	    text_fit(text, size, size - REPORT_BYTES) :
	    0;

	return json_pack("{s:s+,s:O*}", "reply",
	    cut > 0 ? "[The start is cut here; the sub-agent's conversation "
		      "has it all.]\n" :
		      "",
	    text + cut, "usage", json_object_get(reply, "usage"));
}
