#include "toolbox/drivers/rows.h"
#include "common/json.h"
#include "toolbox/drivers/events.h"

/* Each engine has its own way to join a server's name to a tool's. */
const char *
rows_lead_tool(const json_t *spec, const char *name)
{
	const json_t *mcp = json_object_get(spec, "mcp"), *entry;
	const char *server = json_get_string(mcp, "name") ?: "";
	size_t i;

	json_array_foreach (json_object_get(mcp, "tools"), i, entry) {
		const char *tool = json_string_value(entry) ?: "";
		json_auto_t *spellings = json_pack("[s++,s++,s+++,s+++,s+++]",
		    server, "_", tool, server, "/", tool, "mcp_", server, "_",
		    tool, "mcp__", server, "__", tool, tool, " (", server,
		    " MCP Server)");

		if (name != NULL && json_lists(spellings, name))
			return tool;
	}
	return NULL;
}

void
rows_start(struct engine *e, const char *id, const char *name, json_t *input)
{
	emit_tool_start(e, id, rows_lead_tool(e->spec, name) ?: name, input);
}

void
rows_update(struct engine *e, const char *id, const char *output)
{
	e->emit(json_pack("{s:s,s:s,s:s*,s:s}", "type", "tool", "phase",
	    "update", "callId", id, "outputText", output));
}

void
rows_change(struct engine *e, const char *path, const char *operation,
    const char *old_text, const char *new_text)
{
	if (path != NULL)
		e->emit(json_pack("{s:s,s:[{s:s,s:[{s:s,s:s*,s:s*}]}]}", "type",
		    "changes", "files", "path", path, "edits", "operation",
		    operation, "oldText", old_text, "newText", new_text));
}
