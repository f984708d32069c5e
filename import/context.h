/* What the model knew of a conversation. */
#ifndef IMPORT_CONTEXT_H
#define IMPORT_CONTEXT_H

#include "import/conversation.h"

#define SESSION_MAX ((size_t)1024 * 1024 * 1024)

/* The path of its latest session file, for the caller to free; or NULL. */
char *context_find_session(const char *agent_name, const char *id, bool child);

/* Adds the rows of its session; or without one, of what its messages say. */
int context_add(struct conversation *, struct error *);

#endif
