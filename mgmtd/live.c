/*
 * Each stream goes in rounds: read the journal, send what differs, and wait
 * until the client has taken that. So nothing queues for a slow client, which
 * just has fewer rounds.
 */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/entry.h"
#include "common/loop.h"
#include "mgmtd/live.h"
#include "mgmtd/ndjson.h"

#define STREAMS_MAX 64
#define WATCHED_MAX 32
#define BATCH_MS 100

struct watch {
	json_int_t conversation, cursor, last;
	bool gone, reset;
};

struct stream {
	LIST_ENTRY(stream) entry;
	struct exchange *x;
	json_t *question; /* for live.read, with our place in the notices */
	json_t *sent;	  /* the last work, stats and approvals */
	struct watch watches[WATCHED_MAX];
	size_t count, next;
	struct timer *timer;
	struct call *call;
	int64_t began_at, spoke_at;
	bool in_round, stale, behind;
};

static LIST_HEAD(, stream) streams;
static size_t nstreams;

static void next_transcript(struct exchange *);

static void
schedule(struct stream *s)
{
	int64_t at = s->behind ? 0 :
	    s->stale	       ? s->began_at + BATCH_MS :
				 s->spoke_at + NDJSON_PING_MS;
	int64_t wait = at - monotonic_ms();

	if (!s->in_round)
		timer_start(s->timer, wait > 0 ? wait : 0);
}

static void
end_round(struct exchange *x)
{
	struct stream *s = x->work;

	s->in_round = false;
	schedule(s);
}

static void
send_then(struct exchange *x, exchange_fn *next)
{
	struct stream *s = x->work;

	if (evbuffer_get_length(x->out) == 0) {
		next(x);
		return;
	}
	s->spoke_at = monotonic_ms();
	exchange_flush(x, next);
}

static json_t *
watched_id(const struct stream *s, size_t i)
{
	return json_array_get(json_object_get(s->question, "watch"), i);
}

/* Bodies go in unparsed, as on every other way to a client. */
static void
write_transcript(struct exchange *x, const struct record *reply)
{
	struct stream *s = x->work;
	char_auto *key = json_text(watched_id(s, s->next));
	struct watch *w = &s->watches[s->next++];
	struct entry e;

	evbuffer_add_printf(x->out,
	    "{\"type\":\"transcript\",\"key\":%s,\"value\":{%s\"entries\":[",
	    key, w->reset ? "\"reset\":true," : "");
	for (size_t i = 0; entry_at(reply, i, &e); i++) {
		char_auto *turn = json_text(e.turn_id);

		evbuffer_add_printf(x->out,
		    "%s{\"seq\":%lld,\"msgId\":%s,\"timestamp\":\"%s\","
		    "\"payload\":{",
		    i > 0 ? "," : "", e.seq, turn, timestamp_of(e.at).text);
		entry_write_payload(x->out, &e);
		buffer_add_string(x->out, "}");
		w->cursor = e.seq;
	}
	evbuffer_add_printf(x->out, "],\"seq\":%lld}}\n", w->cursor);
	w->reset = false;
	s->behind |= json_get_bool(reply->head, "more");
	send_then(x, next_transcript);
}

/* One that has just been deleted is reported by the next round. */
static void
page_read(const struct record *reply, const struct error *err, void *arg)
{
	struct stream *s = arg;

	call_free(&s->call);
	if (err == NULL)
		write_transcript(s->x, reply);
	else if (err->code == ERR_GONE)
		end_round(s->x);
	else
		exchange_abort(s->x);
}

static void
next_transcript(struct exchange *x)
{
	struct stream *s = x->work;

	for (; s->next < s->count; s->next++) {
		const struct watch *w = &s->watches[s->next];

		if (w->gone || (!w->reset && w->cursor == w->last))
			continue;
		s->call = journal_call_take("events.read",
		    json_pack("{s:I,s:I}", "conversation", w->conversation,
			"after", w->cursor),
		    NULL, 0, page_read, s);
		return;
	}
	end_round(x);
}

/* A restore or a power cut can leave a client ahead of the journal. */
static void
update_watches(struct stream *s, const json_t *places)
{
	for (size_t i = 0; i < s->count; i++) {
		struct watch *w = &s->watches[i];

		if (!w->gone &&
		    json_unpack(json_array_get(places, i), "[II]",
			&w->conversation, &w->last) < 0) {
			w->gone = true;
			ndjson_add_take(s->x,
			    json_pack("{s:s,s:O,s:n}", "type", "transcript",
				"key", watched_id(s, i), "value"));
		}
		if (w->cursor > w->last) {
			w->cursor = 0;
			w->reset = true;
		}
	}
}

/* What differs from the last. If the map is whole, what it lacks has gone. */
static json_t *
difference(struct stream *s, const json_t *head, const char *name, bool whole)
{
	json_t *before = json_object_get(s->sent, name);
	json_t *now = json_object_get(head, name), *value;
	json_t *changed = json_object();
	const char *id;

	if (now == NULL)
		return changed;
	json_object_foreach (now, id, value)
		if (!json_equal(value, json_object_get(before, id)))
			json_object_set(changed, id, value);
	json_object_foreach (before, id, value)
		if (whole && json_object_get(now, id) == NULL)
			json_object_set_new(changed, id, json_null());
	json_object_set(s->sent, name, now);
	return changed;
}

static void
write_live(struct stream *s, const json_t *head)
{
	static const struct {
		const char *name;
		bool whole;
	} maps[] = { { "work", true }, { "stats", false },
		{ "sessions", false }, { "approvals", true } };
	bool reset = json_get_bool(head, "reset");
	json_auto_t *line = json_pack("{s:s}", "type", "live");
	json_t *queues = json_object_get(head, "queues");
	size_t changes = json_array_size(queues);

	if (changes > 0)
		json_object_set(line, "queues", queues);
	if (reset) {
		json_object_clear(s->sent);
		json_object_set_new(line, "reset", json_true());
	}
	for (size_t i = 0; i < nitems(maps); i++) {
		json_t *map = difference(s, head, maps[i].name, maps[i].whole);

		changes += json_object_size(map);
		json_object_set_new(line, maps[i].name, map);
	}
	if (reset || changes > 0)
		ndjson_add_take(s->x, json_incref(line));
}

static void
journal_read(struct exchange *x, const struct record *reply)
{
	struct stream *s = x->work;
	json_t *head = reply->head;

	if (json_object_get(s->question, "after") == NULL)
		ndjson_begin(x);
	json_object_set(s->question, "after", json_object_get(head, "reached"));
	json_object_set(s->question, "asked", json_object_get(head, "asked"));
	s->behind = json_get_bool(head, "more");
	if (json_object_get(head, "struct") != NULL)
		ndjson_add_take(x,
		    json_pack("{s:s,s:O,s:O}", "type", "structure", "struct",
			json_object_get(head, "struct"), "changed",
			json_object_get(head, "changed")));
	write_live(s, head);
	update_watches(s, json_object_get(head, "watched"));
	s->next = 0;
	send_then(x, next_transcript);
}

static void
begin_round(void *arg)
{
	struct stream *s = arg;

	s->in_round = true;
	if (monotonic_ms() >= s->spoke_at + NDJSON_PING_MS)
		ndjson_add_ping(s->x);
	if (!s->stale && !s->behind) {
		send_then(s->x, end_round);
		return;
	}
	s->stale = false;
	s->began_at = monotonic_ms();
	exchange_ask_take(
	    s->x, "live.read", json_copy(s->question), journal_read);
}

static void
stream_free(struct exchange *x)
{
	struct stream *s = x->work;

	LIST_REMOVE(s, entry);
	nstreams--;
	call_free(&s->call);
	timer_free(&s->timer);
	json_decref(s->question);
	json_decref(s->sent);
	free(s);
}

/* ID[:SEQ],... */
static int
read_watches(struct stream *s, const char *text, struct error *err)
{
	char_auto *copy = xstrdup(text ?: "");
	char *rest = text != NULL ? copy : NULL;

	for (char *item; (item = strsep(&rest, ",")) != NULL; s->count++) {
		const char *id = strsep(&item, ":");
		size_t digits = item != NULL ? strspn(item, "0123456789") : 0;

		if (s->count == WATCHED_MAX)
			return fail(err, ERR_INVALID,
			    "a stream watches at most %d conversations",
			    WATCHED_MAX);
		if (*id == '\0' ||
		    (item != NULL &&
			(digits == 0 || digits > 15 || item[digits] != '\0')))
			return fail(err, ERR_INVALID,
			    "watch must be ID or ID:SEQ, with commas between");
		json_array_append_new(
		    json_object_get(s->question, "watch"), json_string(id));
		s->watches[s->count].cursor = strtoll(item ?: "0", NULL, 10);
	}
	return 0;
}

void
live_stream(struct exchange *x)
{
	static const char *const allowed[] = { "watch", NULL };
	struct stream *s = xmalloc(sizeof(*s));
	error_auto err = { 0 };
	json_auto_t *query = exchange_query(x, allowed, &err);

	*s = (struct stream){ .x = x,
		.question = json_pack("{s:[]}", "watch"),
		.sent = json_object(),
		.timer = timer_new(begin_round, s),
		.spoke_at = monotonic_ms(),
		.stale = true };
	LIST_INSERT_HEAD(&streams, s, entry);
	x->work = s;
	x->cleanup = stream_free;
	if (++nstreams > STREAMS_MAX)
		fail(&err, ERR_CONFLICT, "there are %d live streams already",
		    STREAMS_MAX);
	if (err.code != ERR_NONE ||
	    read_watches(s, json_get_string(query, "watch"), &err) < 0)
		exchange_fail(x, 0, &err);
	else
		begin_round(s);
}

void
live_stir(void)
{
	struct stream *s;

	LIST_FOREACH (s, &streams, entry) {
		s->stale = true;
		schedule(s);
	}
}

void
live_end_streams(void)
{
	for (struct stream *s = LIST_FIRST(&streams), *next; s != NULL;
	     s = next) {
		next = LIST_NEXT(s, entry);
		if (json_object_get(s->question, "after") != NULL)
			exchange_end(s->x, 200);
	}
}
