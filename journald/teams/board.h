/* Where delegations stand, for clients as JSON and for leads as Markdown. */
#ifndef JOURNALD_TEAMS_BOARD_H
#define JOURNALD_TEAMS_BOARD_H

#include "journald/tools.h"

/* {conversationId?, teamId?, after?}: a page of entries as parts. */
method_fn board_list;

tool_fn board_tool;

/* A Delegation of api/openapi.json; NULL if the conversation is no executor. */
json_t *board_entry(int64_t conversation, int64_t now);

/* The same without what changes by the clock, for a conversation's record. */
json_t *board_source(int64_t conversation);

#endif
