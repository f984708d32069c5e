#include <string.h>

#include "api/lists.h"
#include "common/alloc.h"
#include "common/buffer.h"

static void ask(struct exchange *);

static void
open_list(struct exchange *x, json_t *head, const char *member)
{
	json_auto_t *object = json_copy(head);

	json_object_del(object, "next");
	json_object_set_new(object, member, json_array());

	char_auto *text = member != NULL ? json_text(object) : xstrdup("[]}");
	evbuffer_add(x->out, text, strlen(text) - strlen("]}"));
}

static void
write_page(struct exchange *x, const struct record *reply)
{
	const char *member = json_get_string(x->state, "member");
	json_t *params = json_object_get(x->state, "params");
	bool first = json_object_get(params, "after") == NULL;

	if (first)
		open_list(x, reply->head, member);
	for (size_t i = 0; i < reply->nparts; i++) {
		if (i > 0 || !first)
			buffer_add_string(x->out, ",");
		evbuffer_add(
		    x->out, reply->parts[i].data, reply->parts[i].size);
	}
	if (json_object_set(
		params, "after", json_object_get(reply->head, "next")) == 0) {
		exchange_continue(x, ask);
		return;
	}
	buffer_add_string(x->out, member != NULL ? "]}" : "]");
	x->then(x);
}

static void
ask(struct exchange *x)
{
	exchange_ask_take(x, json_get_string(x->state, "method"),
	    json_copy(json_object_get(x->state, "params")), write_page);
}

static void
begin_take(struct exchange *x, const char *method, json_t *params,
    const char *member, exchange_fn *then)
{
	json_decref(x->state);
	x->then = then;
	x->state = json_pack("{s:s,s:o,s:s*}", "method", method, "params",
	    params, "member", member);
	ask(x);
}

static void
end_reply(struct exchange *x)
{
	exchange_end(x, 200);
}

void
lists_reply_take(
    struct exchange *x, const char *method, json_t *params, const char *member)
{
	begin_take(x, method, params, member, end_reply);
}

void
lists_write_take(
    struct exchange *x, const char *method, json_t *params, exchange_fn *then)
{
	begin_take(x, method, params, NULL, then);
}
