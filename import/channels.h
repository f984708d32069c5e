/* channels.json. A channel is emitted after the conversations of its chats. */
#ifndef IMPORT_CHANNELS_H
#define IMPORT_CHANNELS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Dash's records, by name. NULL if the file is damaged. */
json_t *channels_read(void);

/* The one whose chat has this conversation id in Dash, or NULL. Borrowed. */
json_t *channel_of_chat(json_t *channels, const char *id);

bool channel_is_supported(const json_t *channel);

/* Of the conversations that a chat had with several agents, the latest wins. */
void channel_add_chat(
    json_t *channel, const char *id, const char *conversation, int64_t at);

/* credentials are the names of those that were emitted. */
void channels_emit(json_t *channels, const json_t *credentials);

#endif
