#include <string.h>

#include "agentd/delegation.h"
#include "agentd/engine_message.h"
#include "agentd/turn.h"
#include "agentd/turn/engine.h"
#include "agentd/turn/steps.h"
#include "common/alloc.h"
#include "common/json.h"

/* An honest toolbox waits for acknowledgements long before this. */
#define BACKLOG_MAX (256 * RECORD_MAX)

/* What a toolbox may feed, with the members that clients rely on. */
static const struct shape {
	const char *type;
	const char *strings[4];
	const char *other;
	json_type other_type;
	const char *method; /* NULL for an event */
} shapes[] = {
	{ "text_delta", .strings = { "text" } },
	{ "thinking_delta", .strings = { "text" } },
	{ "tool_use_start", .strings = { "id", "name" } },
	{ "tool_use_delta", .strings = { "partial_json" } },
	{ "tool_result", .strings = { "id", "name", "content" } },
	{ "response", { "content" }, "usage", JSON_OBJECT, NULL },
	{ "agent_retry", { "reason" }, "attempt", JSON_INTEGER, NULL },
	{ "context_compacted", { NULL }, "overflow", JSON_FALSE, NULL },
	{ "file_changed", { NULL }, "files", JSON_ARRAY, NULL },
	{ "activity", .strings = { "id", "phase", "title" } },
	{ "session", { "id" }, .method = "engine.session" },
	{ "whole", { "bytes" }, .method = "engine.keep" },
	{ "suspect", .method = "engine.suspect" },
	{ "steer", { "id", "outcome" }, .method = "engine.steered" },
	{ "request", { "id", "tool", "reason" }, .method = "engine.ask" },
	{ "withdrawn", { "id" }, .method = "engine.withdraw" },
	{ "call", { "id", "name" }, "input", JSON_OBJECT, "engine.call" },
	{ "end", { "reason", "text", "error" }, .method = "engine.finish" },
};

static const struct shape *
shape_of(const json_t *item)
{
	const struct shape *s = shapes;

	while (s < shapes + nitems(shapes) &&
	    !json_get_equals(item, "type", s->type))
		s++;
	if (s == shapes + nitems(shapes))
		return NULL;
	for (const char *const *key = s->strings; *key != NULL; key++)
		if (json_get_string(item, *key) == NULL)
			return NULL;

	const json_t *other = json_object_get(item, s->other ?: "");
	return s->other == NULL ||
		(other && json_typeof(other) == s->other_type) ?
	    s :
	    NULL;
}

static void
fail_turn(struct turn *t, const char *why)
{
	turn_failed(&(struct error){ ERR_UPSTREAM, (char *)why }, t);
}

static void
finished(const struct record *reply, const struct error *err, void *arg)
{
	struct turn *t = arg;

	call_free(&t->call);
	if (err != NULL)
		turn_failed(err, t);
	else
		t->over(t->arg);
}

static void
store(struct turn *t, const struct shape *s, json_t *item)
{
	const char *text = json_get_string(item, "text");

	if (s->method == NULL) {
		if (strcmp(s->strings[0] ?: "", "text") == 0)
			outbox_add_text(t->outbox, s->type, text, strlen(text));
		else
			outbox_add_take(t->outbox, json_incref(item));
		outbox_reach(t->outbox, t->fed);
		return;
	}
	outbox_flush(t->outbox);
	outbox_reach(t->outbox, t->fed);
	if (strcmp(s->type, "end") == 0)
		turn_leave_take(t, s->method, json_incref(item), finished);
	else
		outbox_append_take(t->outbox, s->method, json_incref(item));
}

void
turn_take_item(const struct record *r, void *arg)
{
	struct turn *t = arg;
	error_auto err = { 0 };

	if (json_get_integer(r->head, "turn") != t->key ||
	    json_get_integer(r->head, "number") != t->fed + 1)
		return;
	t->fed++;

	json_auto_t *item = json_parse(
	    r->parts[0].data, r->parts[0].size, &err);
	const struct shape *s = shape_of(item);
	if (s == NULL || (s->method != NULL && r->parts[0].size > RECORD_MAX))
		fail_turn(t, "the engine's sandbox sent a malformed event");
	else if (journal_backlog() > BACKLOG_MAX)
		fail_turn(
		    t, "the engine's sandbox sends faster than is stored");
	else
		store(t, s, item);
}

void
turn_feed_stored(json_int_t number, void *arg)
{
	struct turn *t = arg;

	attachment_tell_take(t->toolbox,
	    json_pack("{s:s,s:I,s:I}", "method", "engine.ack", "turn", t->key,
		"through", number));
}

static void
orders_fetched(const struct record *reply, const struct error *err, void *arg)
{
	struct turn *t = arg;
	json_t *order;
	size_t i;

	call_free(&t->orders);
	if (err != NULL)
		return;
	json_array_foreach (json_object_get(reply->head, "orders"), i, order)
		attachment_tell_take(t->toolbox,
		    json_pack("{s:s,s:I,s:O}", "method", "engine.order", "turn",
			t->key, "order", order));
}

void
turn_fetch_orders(struct turn *t)
{
	if (json_get_integer(json_object_get(t->loaded, "engine"), "toolbox") ==
	    0)
		return;
	call_free(&t->orders);
	t->orders = journal_call_take("engine.orders",
	    json_pack("{s:I,s:I}", "turn", t->key, "epoch", t->epoch), NULL, 0,
	    orders_fetched, t);
}

/* The start is on the disk before the toolbox hears of it. */
void
turn_drive(struct turn *t, const struct action *a)
{
	json_t *engine = json_object_get(t->loaded, "engine");
	json_int_t started_in = json_get_integer(engine, "toolbox"), toolbox;

	if (json_get_string(engine, "problem") != NULL) {
		fail_turn(t, json_get_string(engine, "problem"));
		return;
	}
	if ((toolbox = attachment_need(t->toolbox)) == 0)
		return;
	if (started_in == 0) {
		json_object_set_new(engine, "toolbox", json_integer(toolbox));
		t->call = outbox_call_take(t->outbox, "engine.start",
		    json_pack("{s:I}", "toolbox", toolbox), NULL,
		    turn_committed, t);
		return;
	}
	if (started_in != toolbox) {
		fail_turn(t,
		    "the engine's sandbox was lost during this turn, so its "
		    "last step is unknown; send a message to go on");
		return;
	}

	json_t *spec = json_object_get(engine, "spec");
	json_object_set_new(
	    spec, "leadTools", delegation_lead_tools(t->loaded));

	json_auto_t *input = engine_message(&t->progress, spec);
	char_auto *text = json_text(input);
	struct part part = part_of_string(text);
	t->fed = t->fed ?: json_get_integer(engine, "fed");
	attachment_follow_take(t->toolbox,
	    json_pack("{s:s,s:I,s:I}", "method", "engine.run", "turn", t->key,
		"from", json_get_integer(engine, "fed")),
	    &part);
	turn_fetch_orders(t);
}
