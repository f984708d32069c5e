/* Conversations as /api/v1 shows them. */
#ifndef JOURNALD_PROJECTS_VIEWS_H
#define JOURNALD_PROJECTS_VIEWS_H

#include "journald/request.h"

/*
 * In SQL, of a conversation c: a user's or an executor's, and not deleted.
 * Sub-agents are found through their parents.
 */
#define CONVERSATION_IS_LISTED                                             \
	"c.deleted_at IS NULL AND (c.kind = 'user' OR c.kind = 'subagent'" \
	" AND c.agent != (SELECT p.agent FROM child JOIN conversation p"   \
	" ON p.key = parent WHERE conversation = c.key))"

/* The schema Conversation of api/openapi.json. */
json_t *conversation_describe(int64_t key);

/* {id} */
method_fn view_get;

/*
 * {limit, project?, agentId?, archived?, executor?, text?}, newest first;
 * updatedAt and id name the last that was seen. The reply has "items", and
 * "next" with those two.
 */
method_fn view_list;

#endif
