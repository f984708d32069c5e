#include <string.h>

#include "common/alloc.h"
#include "common/text.h"
#include "import/children.h"
#include "import/database.h"
#include "import/history.h"
#include "import/pages.h"
#include "import/values.h"

#define PREVIEW_CHARACTERS 120
#define GAPS_MAX 100000

struct history {
	struct conversation *c;
	json_t *turns;	    /* the ids of those that have a row */
	json_t *last_turn;  /* the id of the latest entry's */
	const char *active; /* the turn left running, until its terminal */
	json_t *unfinished; /* its "subagent_started" events, by child */
	int64_t seq, gaps;
};

static void
add_message(struct history *h, const json_t *m)
{
	bool by_user = json_get_equals(m, "role", "user");
	json_auto_t *content = object_in(m, "content");
	const char *text = json_get_string(content, "text") ?: "";
	int64_t at = time_of(m, "created_at", h->c->last_at);
	json_auto_t *row = json_pack("{s:s,s:O*,s:O*,s:O*,s:O*,s:s*,s:I,s:I}",
	    "type", "message", "id", json_object_get(m, "id"), "turnId",
	    json_object_get(m, "turn_id"), "ordinal",
	    json_object_get(m, "ordinal"), "role", json_object_get(m, "role"),
	    "status",
	    json_get_equals(m, "status", "streaming") ?
		"interrupted" :
		json_get_string(m, "status"),
	    "at", at, "updatedAt", time_of(m, "updated_at", at));

	if (!by_user) {
		h->c->losses += !pages_add_take(json_incref(row));
		return;
	}

	char_auto *preview = text_preview(text, PREVIEW_CHARACTERS);
	json_decref(h->c->preview);
	h->c->preview = json_string(preview);
	json_object_set_new(row, "body",
	    json_pack("{s:s,s:s,s:O*}", "type", "user", "text", text, "images",
		json_object_get(content, "images")));
	h->c->losses += content == NULL;
	if (pages_add_take(json_incref(row)))
		return;
	h->c->losses++;
	json_object_del(json_object_get(row, "body"), "images");
	pages_add_take(json_incref(row));
}

/* A later Dash also keeps notices as messages, which Muster has no place for.
 */
static bool
is_notice(const json_t *message)
{
	json_auto_t *content = json_get_equals(message, "role", "user") ?
	    NULL :
	    object_in(message, "content");

	return json_get_equals(content, "type", "notice");
}

static void
open_turn(struct history *h, const char *id)
{
	if (json_object_get(h->turns, id) != NULL)
		return;
	json_object_set_new(h->turns, id, json_true());

	query_auto *q = h->c->row == NULL ?
	    NULL :
	    query(
		"SELECT * FROM conversation_messages WHERE conversation_id = ?"
		" AND turn_id = ? ORDER BY +ordinal",
		h->c->id, id, NULL);
	json_auto_t *m = NULL;
	bool more = query_next(q, &m);

	pages_add_take(
	    json_pack("{s:s,s:s,s:s,s:I}", "type", "turn", "id", id, "origin",
		json_get_string(m, "origin") ?: "user", "at", h->c->last_at));
	for (; more; more = query_next(q, &m))
		if (is_notice(m))
			h->c->losses++;
		else
			add_message(h, m);
}

static bool
try_entry(struct history *h, const char *turn, const char *kind, json_t *body)
{
	open_turn(h, turn);
	if (!pages_add_take(json_pack("{s:s,s:s,s:I,s:I,s:s,s:O}", "type",
		"entry", "turnId", turn, "seq", h->seq + 1, "at", h->c->last_at,
		"kind", kind, "body", body)))
		return false;
	h->seq++;
	return true;
}

/* Clients hold the later numbers, and pass over an event of an unknown type. */
static void
add_stand_in(struct history *h, const char *turn)
{
	json_auto_t *event = json_pack("{s:s}", "type", "entry_lost");

	try_entry(h, turn, "event", event);
	h->c->losses++;
}

static int
fill_gap(
    struct history *h, int64_t through, const char *turn, struct error *err)
{
	if (through <= h->seq)
		return 0;
	if (through - h->seq > GAPS_MAX - h->gaps)
		return fail(err, ERR_INVALID,
		    "over %d of its entries are missing", GAPS_MAX);
	h->gaps += through - h->seq;
	while (h->seq < through)
		add_stand_in(h, json_string_value(h->last_turn) ?: turn);
	return 0;
}

/* What the journal keeps of a ReplayPayload; NULL if it is none. */
static json_t *
body_of(json_t *payload)
{
	json_t *event = json_object_get(payload, "event");
	const char *user, *assistant;
	json_int_t revision;

	if (json_get_equals(payload, "type", "event"))
		return json_get_string(event, "type") ? json_incref(event) :
							NULL;
	if (json_get_equals(payload, "type", "done"))
		return json_pack("{s:s}", "outcome",
		    json_get_string(payload, "outcome") ?: "completed");
	if (json_get_equals(payload, "type", "error"))
		return json_pack("{s:s,s:s*,s:O*}", "error",
		    json_get_string(payload, "error") ?: "the turn failed",
		    "code", json_get_string(payload, "code"), "retryable",
		    json_object_get(payload, "retryable"));
	if (!json_get_equals(payload, "type", "accepted") ||
	    json_unpack(payload, "{s:s,s:s,s:I}", "userMessageId", &user,
		"assistantMessageId", &assistant, "revision", &revision) < 0)
		return NULL;
	return json_pack("{s:s,s:s,s:I}", "userMessageId", user,
	    "assistantMessageId", assistant, "revision", revision);
}

static void
follow_active(struct history *h, const char *kind, json_t *body)
{
	const char *child = json_get_string(body, "subagentId") ?: "";

	if (strcmp(kind, "done") == 0 || strcmp(kind, "error") == 0)
		h->active = NULL;
	else if (json_get_equals(body, "type", "subagent_started"))
		json_object_set(h->unfinished, child, body);
	else if (json_get_equals(body, "type", "subagent_finished"))
		json_object_del(h->unfinished, child);
}

static int
add_entry(struct history *h, const json_t *row, struct error *err)
{
	const char *turn = json_get_string(row, "msg_id") ?: "";
	int64_t seq = json_get_integer(row, "seq");
	json_auto_t *payload = object_in(row, "payload");
	json_auto_t *body = body_of(payload);
	const char *kind = json_get_string(payload, "type");

	if (seq <= h->seq) {
		h->c->losses++;
		return 0;
	}
	h->c->last_at = time_of(row, "timestamp", h->c->last_at);
	h->c->first_at = h->c->first_at ?: h->c->last_at;
	if (fill_gap(h, seq - 1, turn, err) < 0)
		return -1;
	if (body == NULL || !try_entry(h, turn, kind, body))
		add_stand_in(h, turn);
	else if (h->active != NULL && strcmp(turn, h->active) == 0)
		follow_active(h, kind, body);
	json_decref(h->last_turn);
	h->last_turn = json_string(turn);
	return 0;
}

static void
interrupt(struct history *h)
{
	json_auto_t *terminal = json_pack("{s:s,s:s,s:b}", "error",
	    "the server stopped during this turn", "code", "gateway_offline",
	    "retryable", true);
	const json_t *started;
	const char *id;

	json_object_foreach (h->unfinished, id, started) {
		json_auto_t *event = child_interruption(started, h->c->last_at);

		try_entry(h, h->active, "event", event);
	}
	try_entry(h, h->active, "error", terminal);
}

static int
add_all(struct history *h, struct error *err)
{
	const struct conversation *c = h->c;
	query_auto *entries = query(
	    "SELECT * FROM agent_stream_events WHERE agent_id = ?"
	    " AND conversation_id = ? ORDER BY seq",
	    c->agent_id, c->id, NULL);
	query_auto *turns = query("SELECT turn_id FROM conversation_messages"
				  " WHERE conversation_id = ? ORDER BY ordinal",
	    c->id, NULL);
	json_auto_t *row = NULL;

	while (query_next(entries, &row))
		if (add_entry(h, row, err) < 0)
			return -1;
	if (fill_gap(h, json_get_integer(c->row, "last_seq"), "lost", err) < 0)
		return -1;
	if (h->active != NULL)
		interrupt(h);
	while (c->row != NULL && query_next(turns, &row))
		open_turn(h, json_get_string(row, "turn_id") ?: "");
	return 0;
}

int
history_add(struct conversation *c, struct error *err)
{
	json_auto_t *turns = json_object();
	json_auto_t *unfinished = json_object();
	struct history h = { c, turns, .unfinished = unfinished };

	if (json_get_equals(c->row, "status", "running"))
		h.active = json_get_string(c->row, "active_turn_id");

	int result = add_all(&h, err);
	json_decref(h.last_turn);
	return result;
}
