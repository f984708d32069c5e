#include "toolbox/drivers/cards.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

json_t *
card_permission(const char *tool, const char *reason, json_t *detail)
{
	return json_pack("{s:s,s:s*,s:s*,s:O*}", "kind", "permission", "tool",
	    tool, "reason", reason, "detail", detail);
}

/* A client's buttons hold only labels, so the question explains them. */
json_t *
card_question(const char *text, const json_t *options)
{
	buffer_auto *whole = evbuffer_new();
	json_t *labels = json_array(), *option;
	size_t i;

	buffer_add_string(whole, text ?: "");
	json_array_foreach (options, i, option) {
		const char *label = json_string_value(option) ?:
		    json_get_string(option, "label");
		const char *meaning = json_get_string(option, "description");

		json_array_append_new(labels, json_string(label));
		if (label != NULL && meaning != NULL && *meaning != '\0')
			evbuffer_add_printf(whole, "\n%s: %s", label, meaning);
	}
	return json_pack("{s:s,s:s,s:s%,s:o}", "kind", "question", "tool",
	    "question", "reason", buffer_bytes(whole),
	    evbuffer_get_length(whole), "options", labels);
}

/* False if each has its answer. */
static bool
show_next(struct engine *e, struct cards *c, json_t *request)
{
	json_t *card = json_array_get(json_object_get(request, "cards"),
	    json_array_size(json_object_get(request, "answers")));

	if (card == NULL)
		return false;

	char_auto *id = xasprintf("%lu", ++c->shown);
	json_t *event = json_pack(
	    "{s:s,s:s}", "type", "request/opened", "id", id);
	json_object_update(event, card);
	json_object_set(c->open, id, request);
	e->emit(event);
	return true;
}

void
cards_open_take(
    struct engine *e, struct cards *c, json_t *id, json_t *cards, json_t *note)
{
	json_auto_t *request = json_pack("{s:O?,s:o*,s:o,s:[],s:b}", "request",
	    id, "note", note, "cards",
	    json_is_array(cards) ? cards : json_pack("[o]", cards), "answers",
	    "allowed", false);

	if (c->open == NULL)
		c->open = json_object();
	show_next(e, c, request);
}

bool
cards_has(const struct cards *c, const char *id)
{
	return json_object_get(c->open, id) != NULL;
}

json_t *
cards_answer(
    struct engine *e, struct cards *c, const char *id, const json_t *answer)
{
	json_auto_t *request = json_incref(json_object_get(c->open, id));
	bool allowed = json_get_equals(answer, "decision", "allow") ||
	    json_get_equals(answer, "decision", "answer");

	if (request == NULL)
		return NULL;
	json_object_del(c->open, id);
	json_array_append_new(json_object_get(request, "answers"),
	    json_string(json_get_string(answer, "value") ?: ""));
	if (allowed && show_next(e, c, request))
		return NULL;
	json_object_set_new(request, "allowed", json_boolean(allowed));
	return json_incref(request);
}

static void
close_card(struct engine *e, struct cards *c, const char *id)
{
	e->emit(json_pack("{s:s,s:s}", "type", "request/closed", "id", id));
	json_object_del(c->open, id);
}

void
cards_withdraw(struct engine *e, struct cards *c, const json_t *wanted)
{
	const char *id;
	json_t *request;

	json_object_foreach (c->open, id, request)
		if (json_equal(json_object_get(request, "request"), wanted)) {
			close_card(e, c, id);
			return;
		}
}

json_t *
cards_pop(struct engine *e, struct cards *c)
{
	void *first = json_object_iter(c->open);
	json_t *request = json_incref(json_object_iter_value(first));

	if (request != NULL)
		close_card(e, c, json_object_iter_key(first));
	return request;
}

void
cards_clear(struct cards *c)
{
	json_decref(c->open);
	c->open = NULL;
}
