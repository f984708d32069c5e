/* A built-in tool, as models are told of it. Each file here has one family. */
#ifndef AGENTD_TOOLS_TOOL_H
#define AGENTD_TOOLS_TOOL_H

#include <stdbool.h>

#include "agentd/tools.h"

/* Lists of these end with an empty row, as the families do. */
struct parameter {
	const char *name, *type;
	bool required;
	const char *description;
	const struct parameter
	    *items; /* of an array's objects; NULL for strings */
};

struct tool {
	const char *name;
	unsigned traits;
	const struct parameter *parameters;
	const char *description;
};

extern const struct tool workspace_tools[];
extern const struct tool web_tools[];
extern const struct tool user_tools[];
extern const struct tool delegation_tools[], child_tools[];
extern const struct tool lead_tools[];
extern const struct tool memory_tools[];
extern const struct tool schedule_tools[];

#endif
