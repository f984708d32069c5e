/* The tool that begins a later turn. */
#include "agentd/tools/tool.h"

static const struct parameter schedule_parameters[] = {
	{ "action", "string", true, .description = "add, list or remove." },
	{ "prompt", "string", false,
	    .description = "To add: what you are to do then, complete in "
			   "itself. Give one of in, at, every and cron too." },
	{ "in", "string", false,
	    .description = "Once, after so long, as in 20m, 1h30m or 2d." },
	{ "at", "string", false,
	    .description = "Once, as in 2026-07-14 09:30, or the next 09:30." },
	{ "every", "string", false,
	    .description = "An interval of at least 5m, as in 6h." },
	{ "cron", "string", false,
	    .description = "Five fields, as in 30 9 * * mon-fri." },
	{ "timeZone", "string", false,
	    .description = "The user's, as in Europe/Oslo; at and cron need "
			   "it. Ask if you do not know it." },
	{ "id", "string", false, .description = "The schedule to remove." },
	{ 0 },
};

const struct tool schedule_tools[] = {
	{ "schedule", TOOL_JOURNAL | TOOL_UNLISTED, schedule_parameters,
	    "Have a later turn of this conversation begin with your prompt, "
	    "for a reminder or recurring work that the user wants. You can "
	    "have 20. Every result says what time it is." },
	{ 0 },
};
