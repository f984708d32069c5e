#include <stdlib.h>
#include <string.h>

#include "api/frames.h"
#include "api/history.h"
#include "api/paging.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/entry.h"

#define PAGE_DEFAULT 100
#define PAGE_MAX 200

/* A range of entries that is being written as the items of an array. */
struct range {
	json_int_t conversation, after, through;
	bool (*wanted)(const struct entry *);
	void (*write)(struct exchange *, const struct entry *);
	exchange_fn *then;
	size_t written;
};

static void read_range(struct exchange *);

static void
write_entries(struct exchange *x, const struct record *reply)
{
	struct range *r = x->work;
	struct entry e;

	for (size_t i = 0; entry_at(reply, i, &e); i++) {
		r->after = e.seq;
		if (r->wanted != NULL && !r->wanted(&e))
			continue;
		if (r->written++ > 0)
			buffer_add_string(x->out, ",");
		r->write(x, &e);
	}
	exchange_continue(
	    x, json_get_bool(reply->head, "more") ? read_range : r->then);
}

static void
read_range(struct exchange *x)
{
	const struct range *r = x->work;

	exchange_ask_take(x, "events.read",
	    json_pack("{s:I,s:I,s:I}", "conversation", r->conversation, "after",
		r->after, "through", r->through),
	    write_entries);
}

static void
free_range(struct exchange *x)
{
	free(x->work);
}

static void
write_range(struct exchange *x, struct range r)
{
	x->work = memcpy(xrealloc(x->work, sizeof(r)), &r, sizeof(r));
	x->cleanup = free_range;
	read_range(x);
}

/* Writes an object without its closing brace, and one more member's name. */
static void
open_member(struct evbuffer *out, const json_t *object, const char *name)
{
	char_auto *text = json_text(object);

	evbuffer_add(out, text, strlen(text) - 1);
	evbuffer_add_printf(out, ",\"%s\":", name);
}

static void
write_replay_entry(struct exchange *x, const struct entry *e)
{
	json_auto_t *envelope = json_pack("{s:I,s:O,s:s,s:s,s:s}", "seq",
	    e->seq, "msgId", e->turn_id, "agentId", x->args[0],
	    "conversationId", x->args[1], "timestamp",
	    timestamp_of(e->at).text);

	open_member(x->out, envelope, "payload");
	buffer_add_string(x->out, "{");
	entry_write_payload(x->out, e);
	buffer_add_string(x->out, "}");
}

static void
end_document(struct exchange *x)
{
	buffer_add_string(x->out, "]}");
	exchange_end(x, 200);
}

static void
begin_replay(struct exchange *x, const struct record *reply)
{
	buffer_add_string(x->out, "{\"entries\":[");
	write_range(x,
	    (struct range){ json_get_integer(reply->head, "conversation"),
		json_get_integer(reply->head, "after"),
		json_get_integer(reply->head, "through"),
		.write = write_replay_entry, .then = end_document });
}

void
history_replay(struct exchange *x)
{
	static const char *const allowed[] = { "sinceSeq", NULL };
	error_auto err = { 0 };
	json_auto_t *query = exchange_query(x, allowed, &err);
	json_int_t since = 0;

	if (query == NULL || conversation_id_check(x->args[1], &err) < 0 ||
	    paging_number(
		query, "sinceSeq", 0, SAFE_INTEGER_MAX, &since, &err) < 0)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_take(x, "history.replay",
		    json_pack("{s:s,s:s,s:I}", "agentId", x->args[0],
			"conversationId", x->args[1], "sinceSeq", since),
		    begin_replay);
}

static void next_message(struct exchange *);

static void
end_message(struct exchange *x)
{
	json_t *items = json_object_get(x->state, "items");

	json_array_remove(items, json_array_size(items) - 1);
	buffer_add_string(x->out, json_array_size(items) > 0 ? "}," : "}");
	exchange_continue(x, next_message);
}

static void
write_user_content(struct exchange *x, const struct record *reply)
{
	evbuffer_add(x->out, reply->parts[0].data, reply->parts[0].size);
	end_message(x);
}

static bool
is_event(const struct entry *e)
{
	return strcmp(e->kind, "event") == 0;
}

static void
write_event(struct exchange *x, const struct entry *e)
{
	evbuffer_add(x->out, e->body.data, e->body.size);
}

static void
end_events(struct exchange *x)
{
	buffer_add_string(x->out, "]}");
	end_message(x);
}

/* The items come newest first, and are written from the other end. */
static void
next_message(struct exchange *x)
{
	json_t *items = json_object_get(x->state, "items");
	json_t *message = json_array_get(items, json_array_size(items) - 1);
	json_int_t conversation = json_get_integer(x->state, "conversation");
	struct range events = { conversation,
		json_get_integer(message, "firstSeq"),
		json_get_integer(message, "lastSeq"), is_event, write_event,
		end_events, 0 };

	if (message == NULL) {
		end_document(x);
		return;
	}
	json_object_del(message, "firstSeq");
	json_object_del(message, "lastSeq");
	open_member(x->out, message, "content");
	if (json_get_equals(message, "role", "assistant")) {
		buffer_add_string(
		    x->out, "{\"type\":\"assistant\",\"events\":[");
		write_range(x, events);
	} else
		exchange_ask_take(x, "history.content",
		    json_pack("{s:I,s:O}", "conversation", conversation,
			"ordinal", json_object_get(message, "ordinal")),
		    write_user_content);
}

static void
begin_messages(struct exchange *x, const struct record *reply)
{
	json_t *items = json_object_get(reply->head, "items");
	json_t *oldest = json_array_get(items, json_array_size(items) - 1);
	json_t *next = NULL;

	if (json_get_bool(reply->head, "more"))
		next = cursor_write_take(json_pack("{s:O,s:O}", "ordinal",
		    json_object_get(oldest, "ordinal"), "id",
		    json_object_get(oldest, "id")));

	json_auto_t *page = json_pack("{s:o?,s:O}", "nextCursor", next,
	    "throughSeq", json_object_get(reply->head, "throughSeq"));
	x->state = json_incref(reply->head);
	open_member(x->out, page, "items");
	buffer_add_string(x->out, "[");
	next_message(x);
}

static json_t *
messages_request(const struct exchange *x, struct error *err)
{
	static const char *const allowed[] = { "limit", "before", NULL };
	json_auto_t *query = exchange_query(x, allowed, err);
	const char *text = json_get_string(query, "before"), *id;
	json_int_t limit = PAGE_DEFAULT, before = INT64_MAX;
	json_auto_t *cursor = NULL;

	if (query == NULL ||
	    paging_number(query, "limit", 1, PAGE_MAX, &limit, err) < 0)
		return NULL;
	if (text != NULL &&
	    (cursor = cursor_read(text, err, "{s:I,s:s}", "ordinal", &before,
		 "id", &id)) == NULL)
		return NULL;
	return json_pack("{s:s,s:I,s:I}", "id", x->args[0], "limit", limit,
	    "before", before);
}

static void
ask_for_messages(struct exchange *x, bool errors)
{
	error_auto err = { 0 };
	json_t *params = messages_request(x, &err);

	if (params == NULL) {
		exchange_fail(x, 0, &err);
		return;
	}
	if (errors)
		json_object_set(params, "errors", json_true());
	exchange_ask_take(x, "history.messages", params, begin_messages);
}

void
history_messages(struct exchange *x)
{
	ask_for_messages(x, false);
}

void
history_messages_with_errors(struct exchange *x)
{
	ask_for_messages(x, true);
}
