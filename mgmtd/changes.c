#include <stdlib.h>

#include "api/frames.h"
#include "api/paging.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/entry.h"
#include "mgmtd/card.h"
#include "mgmtd/changes.h"

#define CARDS_DEFAULT 10
#define CARDS_MAX 100

/* That one request looks through. */
#define TURNS_MAX 200

struct search {
	json_int_t limit, before, cards, turns;
	json_t *turn; /* as changes.turn gives it */
	json_int_t after;
	struct card *card;
};

static void ask_turn(struct exchange *);
static void ask_events(struct exchange *);

static void
search_free(struct exchange *x)
{
	struct search *s = x->work;

	json_decref(s->turn);
	card_free(s->card);
	free(s);
}

static void
finish(struct exchange *x, bool more)
{
	struct search *s = x->work;

	if (more)
		evbuffer_add_printf(
		    x->out, "],\"nextBefore\":%lld}", s->before);
	else
		buffer_add_string(x->out, "],\"nextBefore\":null}");
	exchange_end(x, 200);
}

static void
end_turn(struct exchange *x)
{
	struct search *s = x->work;
	json_auto_t *card = card_json(s->card);
	bool more = json_get_bool(s->turn, "more");

	if (card != NULL) {
		json_object_update(card, json_object_get(s->turn, "turn"));
		buffer_add_string(x->out, s->cards++ > 0 ? "," : "");
		json_write(x->out, card);
	}
	if (more && s->cards < s->limit && ++s->turns < TURNS_MAX)
		exchange_continue(x, ask_turn);
	else
		finish(x, more);
}

static void
take_events(struct exchange *x, const struct record *reply)
{
	struct search *s = x->work;
	struct entry e;

	for (size_t i = 0; entry_at(reply, i, &e); i++) {
		card_add(s->card, &e.body);
		s->after = e.seq;
	}
	if (json_get_bool(reply->head, "more"))
		ask_events(x);
	else
		end_turn(x);
}

static void
ask_events(struct exchange *x)
{
	const struct search *s = x->work;

	exchange_ask_take(x, "events.read",
	    json_pack("{s:I,s:I,s:I}", "conversation",
		json_get_integer(s->turn, "conversation"), "after", s->after,
		"through", json_get_integer(s->turn, "through")),
	    take_events);
}

static void
take_turn(struct exchange *x, const struct record *reply)
{
	struct search *s = x->work;

	if (json_object_get(reply->head, "turn") == NULL) {
		finish(x, false);
		return;
	}
	json_decref(s->turn);
	card_free(s->card);
	s->turn = json_incref(reply->head);
	s->card = card_new(json_get_string(s->turn, "directory"));
	s->before = s->after = json_get_integer(s->turn, "first");
	ask_events(x);
}

static void
ask_turn(struct exchange *x)
{
	const struct search *s = x->work;

	exchange_ask_take(x, "changes.turn",
	    json_pack("{s:s,s:s*,s:I}", "conversationId", x->args[0], "turnId",
		json_get_string(x->state, "turnId"), "before", s->before),
	    take_turn);
}

void
changes_list(struct exchange *x)
{
	static const char *const allowed[] = { "turnId", "limit", "before",
		NULL };
	struct search *s = xmalloc(sizeof(*s));
	error_auto err = { 0 };

	*s = (struct search){ .limit = CARDS_DEFAULT, .before = INT64_MAX };
	x->work = s;
	x->cleanup = search_free;
	if ((x->state = exchange_query(x, allowed, &err)) == NULL ||
	    paging_number(x->state, "limit", 1, CARDS_MAX, &s->limit, &err) <
		0 ||
	    paging_number(x->state, "before", 1, SAFE_INTEGER_MAX, &s->before,
		&err) < 0) {
		exchange_fail(x, 0, &err);
		return;
	}
	buffer_add_string(x->out, "{\"items\":[");
	ask_turn(x);
}
