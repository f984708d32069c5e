#include "mgmtd/teams.h"
#include "api/lists.h"

void
teams_get(struct exchange *x)
{
	exchange_ask_take(x, "teams.get", json_object(), exchange_reply_head);
}

void
teams_put(struct exchange *x)
{
	exchange_ask_take(x, "teams.put", json_pack("{s:O}", "body", x->body),
	    exchange_reply_head);
}

void
teams_board(struct exchange *x)
{
	static const char *const allowed[] = { "conversationId", "teamId",
		NULL };
	error_auto err = { 0 };
	json_t *query = exchange_query(x, allowed, &err);

	if (query == NULL)
		exchange_fail(x, 0, &err);
	else
		lists_reply_take(x, "board.list", query, "items");
}
