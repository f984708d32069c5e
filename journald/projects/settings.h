/* What a conversation has of its own, in place of its agent's configuration. */
#ifndef JOURNALD_PROJECTS_SETTINGS_H
#define JOURNALD_PROJECTS_SETTINGS_H

#include <jansson.h>
#include <stdint.h>

#include "common/error.h"

/* For its next turn, as agent_config_store has it. NULL without an agent. */
char *settings_config(int64_t conversation);

/* A new conversation is to work where another does. */
void settings_share_place(int64_t conversation, int64_t other);

/* Members of a configuration, which must be sound. null takes one back. */
void settings_change(int64_t conversation, const json_t *changes);

/* Puts that configuration through the checks of an agent's. */
int settings_check(int64_t conversation, struct error *);

#endif
