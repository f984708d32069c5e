#include "mgmtd/schedules.h"
#include "api/lists.h"

void
schedules_list(struct exchange *x)
{
	static const char *const allowed[] = { "agentId", "conversationId",
		NULL };
	error_auto err = { 0 };
	json_t *query = exchange_query(x, allowed, &err);

	if (query == NULL)
		exchange_fail(x, 0, &err);
	else
		lists_reply_take(x, "schedule.list", query, "items");
}

void
schedules_add(struct exchange *x)
{
	exchange_ask_take(x, "schedule.add",
	    json_pack("{s:O}", "body", x->body), exchange_reply_created);
}

static void
ask(struct exchange *x, const char *method, answer_fn *answered)
{
	exchange_ask_take(
	    x, method, json_pack("{s:s}", "id", x->args[0]), answered);
}

void
schedules_get(struct exchange *x)
{
	ask(x, "schedule.get", exchange_reply_head);
}

void
schedules_remove(struct exchange *x)
{
	ask(x, "schedule.remove", exchange_reply_ok);
}

void
schedules_pause(struct exchange *x)
{
	ask(x, "schedule.pause", exchange_reply_head);
}

void
schedules_resume(struct exchange *x)
{
	ask(x, "schedule.resume", exchange_reply_head);
}

void
schedules_run(struct exchange *x)
{
	ask(x, "schedule.run", exchange_reply_head);
}
