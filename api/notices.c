#include <stdlib.h>
#include <sys/queue.h>

#include "api/notices.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/loop.h"

#define KEEPALIVE_MS 30000
#define UNSENT_MAX ((size_t)4 * 1024 * 1024)

struct stream {
	LIST_ENTRY(stream) entry;
	struct exchange *exchange;
	bool sending;
	json_int_t since; /* the last notice before it began */
};

static LIST_HEAD(, stream) streams;
static struct timer *keepalive;

/* While there are streams: the last notice sent, and the read of the next. */
static json_int_t cursor;
static struct call *reading;
static bool read_again;

/* One chunk at a time, or evhttp would queue without limit. */
static void
send_more(struct exchange *x)
{
	struct stream *s = x->work;

	s->sending = evbuffer_get_length(x->out) > 0;
	if (s->sending)
		exchange_flush(x, send_more);
}

static void
broadcast(const char *text, json_int_t number)
{
	for (struct stream *s = LIST_FIRST(&streams), *next; s != NULL;
	     s = next) {
		next = LIST_NEXT(s, entry);
		if (number <= s->since)
			continue;
		buffer_add_string(s->exchange->out, text);
		if (evbuffer_get_length(s->exchange->out) > UNSENT_MAX)
			exchange_abort(s->exchange);
		else if (!s->sending)
			send_more(s->exchange);
	}
}

static void
keep_alive(void *arg)
{
	broadcast(": keepalive\n\n", INT64_MAX);
	if (!LIST_EMPTY(&streams))
		timer_start(keepalive, KEEPALIVE_MS);
}

/* Clients of this stream may refuse any other. */
static bool
is_for_events(const json_t *event)
{
	static const char *const types[] = { "conversation:changed",
		"conversation:deleted", "agent:config-changed",
		"channel:created", "channel:removed", "channel:config-changed",
		"channel:restarted", "swarm:run-changed", "queue:changed" };

	for (size_t i = 0; i < nitems(types); i++)
		if (json_get_equals(event, "type", types[i]))
			return true;
	return false;
}

static void
publish(const struct part *data)
{
	json_auto_t *event = json_loadb(data->data, data->size, 0, NULL);
	char_auto *text = xasprintf("event: %s\ndata: %.*s\n\n",
	    json_get_string(event, "type"), (int)data->size, data->data);

	cursor++;
	if (is_for_events(event))
		broadcast(text, cursor);
}

static void
fetched(const struct record *reply, const struct error *err, void *arg)
{
	call_free(&reading);
	if (err != NULL || json_get_bool(reply->head, "lost"))
		notices_end_streams();
	for (size_t i = 0; i < reply->nparts; i++)
		publish(&reply->parts[i]);
	if (read_again || json_get_bool(reply->head, "more"))
		notices_fetch();
}

void
notices_fetch(void)
{
	read_again = reading != NULL;
	if (reading == NULL && !LIST_EMPTY(&streams))
		reading = journal_call_take("notices.read",
		    json_pack("{s:I}", "after", cursor), NULL, 0, fetched,
		    NULL);
}

static void
forget(struct exchange *x)
{
	struct stream *s = x->work;

	LIST_REMOVE(s, entry);
	free(s);
}

static void
begin(struct exchange *x, const struct record *reply)
{
	struct stream *s = xmalloc(sizeof(*s));

	*s = (struct stream){ .exchange = x,
		.since = json_get_integer(reply->head, "reached") };
	if (LIST_EMPTY(&streams)) {
		call_free(&reading);
		cursor = s->since;
	}
	LIST_INSERT_HEAD(&streams, s, entry);
	x->work = s;
	x->cleanup = forget;
	exchange_set_header(x, "Content-Type", "text/event-stream");
	exchange_set_header(x, "Cache-Control", "no-cache");
	exchange_set_header(x, "Connection", "keep-alive");
	exchange_flush(x, NULL);
	if (keepalive == NULL)
		keepalive = timer_new(keep_alive, NULL);
	if (!timer_running(keepalive))
		timer_start(keepalive, KEEPALIVE_MS);
	notices_fetch();
}

void
notices_stream(struct exchange *x)
{
	exchange_ask_take(x, "notices.read", NULL, begin);
}

void
notices_end_streams(void)
{
	for (struct stream *s = LIST_FIRST(&streams), *next; s != NULL;
	     s = next) {
		next = LIST_NEXT(s, entry);
		exchange_end(s->exchange, 200);
	}
}
