#include "mgmtd/operations.h"
#include "common/buffer.h"

void
operations_restart_agent(struct exchange *x)
{
	error_auto err = { 0 };
	int now = 0;

	if (x->body != NULL &&
	    json_read(x->body, &err, "{s?b!}", "now", &now) < 0)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_take(x, "agent.restart",
		    json_pack("{s:s,s:b}", "id", x->args[0], "now", now),
		    exchange_reply_head);
}

static void export_page(struct exchange *);

static void
write_lines(struct exchange *x, const struct record *reply)
{
	json_t *after = json_object_get(x->state, "after");

	for (size_t i = 0; i < reply->nparts; i++) {
		evbuffer_add(
		    x->out, reply->parts[i].data, reply->parts[i].size);
		buffer_add_string(x->out, "\n");
	}
	json_integer_set(
	    after, json_integer_value(after) + (json_int_t)reply->nparts);
	if (json_get_bool(reply->head, "more"))
		exchange_continue(x, export_page);
	else
		exchange_end(x, 200);
}

static void
export_page(struct exchange *x)
{
	exchange_ask_take(
	    x, "context.export", json_copy(x->state), write_lines);
}

void
operations_export(struct exchange *x)
{
	x->state = json_pack("{s:s,s:i}", "id", x->args[0], "after", 0);
	exchange_set_header(x, "Content-Type", "application/x-ndjson");
	export_page(x);
}

static void
reply_cancelled(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 200,
	    json_pack("{s:b}", "cancelled",
		json_get_integer(reply->head, "turn") != 0 ||
		    json_get_bool(reply->head, "betweenTurns")));
}

void
operations_cancel(struct exchange *x)
{
	exchange_ask_take(x, "turn.cancel",
	    json_pack("{s:s}", "conversationId", x->args[0]), reply_cancelled);
}
