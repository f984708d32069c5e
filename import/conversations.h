/* Finding every conversation of a home, and emitting each. */
#ifndef IMPORT_CONVERSATIONS_H
#define IMPORT_CONVERSATIONS_H

#include <jansson.h>

/*
 * agents are configurations by id, and channels are records by name
 * (import/channels.h), whose "chats" this fills. Parents come first.
 */
void conversations_emit(json_t *agents, json_t *channels);

#endif
