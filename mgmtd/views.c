#include "mgmtd/views.h"
#include "api/lists.h"
#include "api/paging.h"

#define LIMIT_DEFAULT 50
#define LIMIT_MAX 200

static void
ask(struct exchange *x, const char *method, answer_fn *answered)
{
	exchange_ask_take(x, method,
	    json_pack("{s:s*,s:O*}", "id", x->args[0], "body", x->body),
	    answered);
}

static int
read_position(json_t *query, struct error *err)
{
	const char *text = json_get_string(query, "cursor"), *id;
	json_int_t limit = LIMIT_DEFAULT, at;

	if (paging_number(query, "limit", 1, LIMIT_MAX, &limit, err) < 0)
		return -1;
	json_object_set_new(query, "limit", json_integer(limit));
	if (text == NULL)
		return 0;

	json_auto_t *cursor = cursor_read(
	    text, err, "{s:I,s:s}", "updatedAt", &at, "id", &id);
	if (cursor == NULL)
		return -1;
	json_object_del(query, "cursor");
	return json_object_update_new(
	    query, json_pack("{s:I,s:s}", "updatedAt", at, "id", id));
}

static void
reply_page(struct exchange *x, const struct record *reply)
{
	json_t *next = json_object_get(reply->head, "next");

	exchange_reply_take(x, 200,
	    json_pack("{s:O,s:o?}", "items",
		json_object_get(reply->head, "items"), "nextCursor",
		next != NULL ? cursor_write_take(json_incref(next)) : NULL));
}

void
views_list(struct exchange *x)
{
	static const char *const allowed[] = { "project", "agentId", "archived",
		"executor", "text", "limit", "cursor", NULL };
	error_auto err = { 0 };
	json_auto_t *query = exchange_query(x, allowed, &err);

	if (query == NULL || read_position(query, &err) < 0)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_take(
		    x, "view.list", json_incref(query), reply_page);
}

void
views_add(struct exchange *x)
{
	ask(x, "choices.create", exchange_reply_created);
}

void
views_get(struct exchange *x)
{
	ask(x, "view.get", exchange_reply_head);
}

void
views_change(struct exchange *x)
{
	ask(x, "choices.change", exchange_reply_head);
}

void
views_remove(struct exchange *x)
{
	ask(x, "conversation.erase", exchange_reply_ok);
}

void
views_archive(struct exchange *x)
{
	ask(x, "archive.put", exchange_reply_head);
}

void
views_unarchive(struct exchange *x)
{
	ask(x, "archive.restore", exchange_reply_head);
}

void
views_add_reference(struct exchange *x)
{
	ask(x, "reference.create", exchange_reply_created);
}

void
views_list_references(struct exchange *x)
{
	lists_reply_take(
	    x, "reference.list", json_pack("{s:s}", "id", x->args[0]), "items");
}

void
views_get_reference(struct exchange *x)
{
	exchange_ask_take(x, "reference.get",
	    json_pack("{s:s,s:s}", "id", x->args[0], "reference", x->args[1]),
	    exchange_reply_head);
}
