#include <string.h>

#include "agentd/tools/tool.h"
#include "common/alloc.h"
#include "common/json.h"

static const struct tool *const families[] = {
	workspace_tools,
	web_tools,
	user_tools,
	delegation_tools,
	child_tools,
	lead_tools,
	memory_tools,
	schedule_tools,
};

static const struct tool *
find(const char *name)
{
	for (size_t i = 0; i < nitems(families); i++)
		for (const struct tool *t = families[i]; t->name != NULL; t++)
			if (strcmp(name, t->name) == 0)
				return t;
	return NULL;
}

static json_t *
schema_of(const struct parameter *p)
{
	json_t *schema = json_pack(
	    "{s:s,s:{}}", "type", "object", "properties");
	json_auto_t *required = json_array();

	for (; p->name != NULL; p++) {
		json_t *items = NULL;

		if (strcmp(p->type, "array") == 0)
			items = p->items != NULL ?
			    schema_of(p->items) :
			    json_pack("{s:s}", "type", "string");
		json_object_set_new(json_object_get(schema, "properties"),
		    p->name,
		    json_pack("{s:s,s:s,s:o*}", "type", p->type, "description",
			p->description, "items", items));
		if (p->required)
			json_array_append_new(required, json_string(p->name));
	}
	if (json_array_size(required) > 0)
		json_object_set(schema, "required", required);
	return schema;
}

json_t *
tool_describe(const char *name)
{
	static json_t *described;

	if (described == NULL)
		described = json_object();
	if (json_object_get(described, name) == NULL) {
		const struct tool *t = find(name);

		json_object_set_new(described, name,
		    json_pack("{s:s,s:s,s:o}", "name", name, "description",
			t->description, "parameters",
			schema_of(t->parameters)));
	}
	return json_object_get(described, name);
}

static bool
is_wanted(const struct tool *t, const json_t *names)
{
	if (t->traits & TOOL_UNLISTED)
		return false;
	return names == NULL || json_lists(names, t->name) ||
	    ((t->traits & TOOL_WITH_BASH) && json_lists(names, "bash")) ||
	    ((t->traits & TOOL_ALWAYS) && json_array_size(names) > 0);
}

json_t *
tools_describe(const json_t *names)
{
	json_t *list = json_array();

	for (size_t i = 0; i < nitems(families); i++)
		for (const struct tool *t = families[i]; t->name != NULL; t++)
			if (is_wanted(t, names))
				json_array_append(list, tool_describe(t->name));
	return list;
}

/* Nothing can be promised of a tool that is not in the table. */
unsigned
tool_traits(const char *name)
{
	const struct tool *t = find(name);

	return t != NULL ? t->traits : TOOL_EFFECTS;
}
