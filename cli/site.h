/* How a command says which directory it means: by a project or a conversation.
 */
#ifndef CLI_SITE_H
#define CLI_SITE_H

#include <jansson.h>

#include "cli/command.h"

/* Rows for a verb's table. */
#define SITE_FLAGS                                         \
	{ .name = "project",                               \
		.value = "PROJECT",                        \
		.help = "In this project's directory",     \
		.excludes = "conversation" },              \
	{                                                  \
		.name = "conversation", .value = "ID",     \
		.help = "In this conversation's directory" \
	}

/* {projectId} or {conversationId}; or, unless one is needed, {}. */
json_t *site_of(const struct command *, bool needed, struct error *);

/* The route with those members as its query, and path unless it is NULL. */
char *site_query(const char *route, const json_t *site, const char *path);

#endif
