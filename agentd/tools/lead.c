/* The tools of a team's lead. An engine gets the same ones over MCP. */
#include "agentd/tools/tool.h"

static const struct parameter board_parameters[] = {
	{ "table", "string", false,
	    .description = "delegations, which is the default, or roles." },
	{ "session", "string", false,
	    .description = "To show only this delegation." },
	{ 0 },
};

static const struct parameter delegate_parameters[] = {
	{ "type", "string", true,
	    .description =
		"The id of a type of task, from the table of roles." },
	{ "hard", "boolean", true,
	    .description = "Whether it is harder than routine work." },
	{ "task", "string", true,
	    .description = "All that the member needs to know. Its first line "
			   "is its title. The files of the user's last message "
			   "go with it; give the path of any older one." },
	{ "session", "string", false,
	    .description =
		"An earlier executor that is to get it, at most "
		"twice. One that is still at work is stopped first." },
	{ "base", "string", false,
	    .description = "If the team runs several at once: the branch or "
			   "commit that its checkout starts from. HEAD is the "
			   "default, and uncommitted changes are not in it." },
	{ 0 },
};

static const struct parameter interrupt_parameters[] = {
	{ "session", "string", true, .description = "The executor to stop." },
	{ 0 },
};

const struct tool lead_tools[] = {
	{ "muster_board", TOOL_JOURNAL | TOOL_UNLISTED, board_parameters,
	    "Show where your delegations stand, or your team's members and "
	    "types of task." },
	{ "muster_delegate", TOOL_JOURNAL | TOOL_UNLISTED, delegate_parameters,
	    "Give a task to the member who is assigned to its type and "
	    "difficulty. It starts when your turn ends, and its report comes "
	    "as a later message." },
	{ "muster_interrupt", TOOL_JOURNAL | TOOL_UNLISTED,
	    interrupt_parameters,
	    "Stop a delegation, and get the last that it said." },
	{ 0 },
};
