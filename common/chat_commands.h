/* A chat's commands, as /help and a platform's menu list them. */
#ifndef COMMON_CHAT_COMMANDS_H
#define COMMON_CHAT_COMMANDS_H

/* Ends with an empty row. */
extern const struct chat_command {
	const char *name, *help;
} chat_commands[];

#endif
