/* Sub-agents, and what their parents have yet to hear of them. */
#ifndef IMPORT_CHILDREN_H
#define IMPORT_CHILDREN_H

#include "import/conversation.h"

/* Whether a row of conversations is of a child whose run Dash never ended. */
bool child_was_cut(const json_t *row);

/* The ImportedChild of api/openapi.json. */
json_t *child_describe(struct conversation *);

/* The "subagent_finished" that ends a "subagent_started" at that time. */
json_t *child_interruption(const json_t *started, int64_t at);

/* The rows of the notifications that wait for a conversation. */
json_t *children_news(struct conversation *);

#endif
