#include "common/chat_commands.h"

const struct chat_command chat_commands[] = {
	{ "new", "Start a new conversation" },
	{ "stop", "Stop the agent, and drop the queued messages" },
	{ "status", "Show what the agent is doing" },
	{ "model", "Show or change the model" },
	{ "skills", "List the agent's skills" },
	{ "help", "List the commands" },
	{ 0 },
};
