#include "mgmtd/details.h"
#include "common/alloc.h"
#include "common/buffer.h"

/*
 * The state has the reply as "call", and the numbers of the "input" and the
 * "output" that are still to be read whole. x->out gathers the one in hand.
 */

static void go_on(struct exchange *);

static const char *
next_whole(const struct exchange *x)
{
	if (json_get_integer(x->state, "input") != 0)
		return "input";
	return json_get_integer(x->state, "output") != 0 ? "output" : NULL;
}

static void
take_whole(struct exchange *x)
{
	const char *member = next_whole(x);
	json_t *call = json_object_get(x->state, "call");
	struct part all = part_of_buffer(x->out);
	error_auto err = { 0 };

	if (json_get_integer(x->state, "input") == 0) {
		json_object_set_new(
		    call, member, json_clean_string(all.data, all.size));
		json_object_set(call, "outputCut", json_false());
	} else if (json_object_set_new(
		       call, member, json_parse(all.data, all.size, &err)) == 0)
		json_object_set(call, "inputCut", json_false());
	buffer_clear(x->out);
	json_object_del(x->state, member);
	json_object_del(x->state, "piece");
}

static void
piece_read(struct exchange *x, const struct record *reply)
{
	evbuffer_add(x->out, reply->parts[0].data, reply->parts[0].size);
	json_object_set_new(x->state, "piece",
	    json_integer(json_get_integer(x->state, "piece") + 1));
	if (!json_get_bool(reply->head, "more"))
		take_whole(x);
	go_on(x);
}

static void
go_on(struct exchange *x)
{
	const char *member = next_whole(x);

	if (member == NULL)
		exchange_reply_take(
		    x, 200, json_incref(json_object_get(x->state, "call")));
	else
		exchange_ask_take(x, "output.read",
		    json_pack("{s:s,s:I,s:I}", "id", x->args[0], "number",
			json_get_integer(x->state, member), "piece",
			json_get_integer(x->state, "piece")),
		    piece_read);
}

static void
found(struct exchange *x, const struct record *reply)
{
	json_auto_t *both = json_object();

	for (size_t i = 0; i < reply->nparts; i++)
		json_object_update_new(both,
		    json_loadb(
			reply->parts[i].data, reply->parts[i].size, 0, NULL));

	json_t *details = json_object_get(both, "details");
	x->state = json_copy(reply->head);
	/* A result must not be able to replace an input that was stored. */
	if (json_object_get(both, "input") != NULL)
		json_object_del(x->state, "input");
	json_object_set_new(x->state, "call",
	    json_pack("{s:s,s:s,s:s,s:s?,s:s?,s:O?,s:b,s:s?,s:b,s:b,s:O?}",
		"id", x->args[1], "name", json_get_string(both, "name") ?: "",
		"turnId", json_get_string(reply->head, "turnId"), "startedAt",
		json_get_string(reply->head, "startedAt"), "endedAt",
		json_get_string(reply->head, "endedAt"), "input",
		json_object_get(both, "input"), "inputCut",
		json_object_get(details, "keptInput") != NULL, "output",
		json_get_string(both, "content"), "outputCut",
		json_get_bool(details, "truncated"), "isError",
		json_get_bool(both, "isError"), "details", details));
	go_on(x);
}

void
details_get(struct exchange *x)
{
	static const char *const allowed[] = { "turnId", NULL };
	error_auto err = { 0 };
	json_t *query = exchange_query(x, allowed, &err);

	if (query == NULL) {
		exchange_fail(x, 0, &err);
		return;
	}
	json_object_update_new(query,
	    json_pack("{s:s,s:s}", "id", x->args[0], "call", x->args[1]));
	exchange_ask_take(x, "details.get", query, found);
}
