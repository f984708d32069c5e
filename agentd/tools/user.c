/* The tools that speak to the user. */
#include "agentd/tools/tool.h"

static const struct parameter ask_parameters[] = {
	{ "question", "string", true,
	    .description =
		"The question, with what the user needs to answer it." },
	{ "options", "array", false,
	    .description = "Up to 10 short answers to choose from. The user "
			   "may give another." },
	{ 0 },
};

static const struct parameter todo_parameters[] = {
	{ "id", "string", true, .description = "Its name in the list." },
	{ "content", "string", true, .description = "What is to be done." },
	{ "status", "string", true,
	    .description = "pending, in_progress or completed." },
	{ 0 },
};

static const struct parameter task_parameters[] = {
	{ "todos", "array", true, "The whole list, of at most 100 steps.",
	    todo_parameters },
	{ 0 },
};

static const struct parameter send_file_parameters[] = {
	{ "path", "string", true, .description = "A file of up to 20 MiB." },
	{ "caption", "string", false,
	    .description = "A line of plain text to go with it." },
	{ 0 },
};

const struct tool user_tools[] = {
	{ "send_file", TOOL_EFFECTS | TOOL_UNLISTED, send_file_parameters,
	    "Send a file to the chat. A JPEG or PNG image is shown as a "
	    "photo." },
	{ "ask_user", TOOL_JOURNAL, ask_parameters,
	    "Ask the user, and wait for the answer. Use it for a decision that "
	    "is theirs to make, not for what you can find out." },
	{ "task", TOOL_JOURNAL | TOOL_ALWAYS, task_parameters,
	    "Show the user your plan for work of several steps, and keep it up "
	    "to date. Each call replaces the list." },
	{ 0 },
};
