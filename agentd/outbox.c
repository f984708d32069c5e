#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "agentd/outbox.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/egress.h"
#include "common/json.h"

/* Merging stops here, so that an event stays a frame of ordinary size. */
#define MERGED_MAX 32768

/* A reply that outruns the journal leaves in appends of this many events. */
#define EVENTS_MAX 256

/* With this much not yet stored, providers' streams are left unread. */
#define BACKLOG_MAX (4 * RECORD_MAX)

struct outbox {
	TAILQ_ENTRY(outbox) entry; /* in due, while is_due */
	bool is_due;
	json_int_t turn, epoch, output;
	json_int_t fed, appending; /* how far the feed has come, and gone */
	json_t *events;
	const char *text_type; /* of the last event, which can still grow */
	struct evbuffer *text;
	struct call *append;
	void (*refused)(const struct error *, void *);
	void (*stored)(json_int_t, void *);
	void *arg;
};

static TAILQ_HEAD(, outbox) due = TAILQ_HEAD_INITIALIZER(due);

static bool
is_empty(const struct outbox *o)
{
	return o->text_type == NULL && json_array_size(o->events) == 0;
}

/* One append at a time keeps a slow journal's queue short. */
static void
update_due(struct outbox *o)
{
	bool is_due = !is_empty(o) && o->append == NULL;

	if (is_due && !o->is_due) {
		TAILQ_INSERT_TAIL(&due, o, entry);
		journal_wake();
	}
	if (!is_due && o->is_due)
		TAILQ_REMOVE(&due, o, entry);
	o->is_due = is_due;
}

struct outbox *
outbox_new(json_int_t turn, json_int_t epoch,
    void (*refused)(const struct error *, void *),
    void (*stored)(json_int_t, void *), void *arg)
{
	struct outbox *o = xmalloc(sizeof(*o));

	*o = (struct outbox){ .turn = turn,
		.epoch = epoch,
		.events = json_array(),
		.text = evbuffer_new(),
		.refused = refused,
		.stored = stored,
		.arg = arg };
	return o;
}

void
outbox_free(struct outbox *o)
{
	if (o->is_due)
		TAILQ_REMOVE(&due, o, entry);
	call_free(&o->append);
	json_decref(o->events);
	evbuffer_free(o->text);
	free(o);
}

static void
seal_text(struct outbox *o)
{
	if (o->text_type == NULL)
		return;

	struct part text = part_of_buffer(o->text);
	json_array_append_new(o->events,
	    json_pack("{s:s,s:s%}", "type", o->text_type, "text", text.data,
		text.size));
	buffer_clear(o->text);
	o->text_type = NULL;
}

static void
flush_if_full(struct outbox *o)
{
	if (json_array_size(o->events) < EVENTS_MAX)
		return;
	outbox_flush(o);
	egress_pause(journal_backlog() > BACKLOG_MAX);
}

void
outbox_add_text(
    struct outbox *o, const char *type, const char *text, size_t size)
{
	if (o->text_type != NULL &&
	    (strcmp(type, o->text_type) != 0 ||
		evbuffer_get_length(o->text) + size > MERGED_MAX))
		seal_text(o);
	flush_if_full(o);
	o->text_type = type;
	evbuffer_add(o->text, text, size);
	update_due(o);
}

void
outbox_add_take(struct outbox *o, json_t *event)
{
	seal_text(o);
	flush_if_full(o);
	json_array_append_new(o->events, event);
	update_due(o);
}

void
outbox_add_output(
    struct outbox *o, const char *text, size_t size, json_int_t end)
{
	json_auto_t *piece = json_clean_string(text, size);
	char_auto *quoted = json_text(piece);

	outbox_add_take(o,
	    json_pack(
		"{s:s,s:s}", "type", "tool_use_delta", "partial_json", quoted));
	o->output = end;
}

void
outbox_reach(struct outbox *o, json_int_t fed)
{
	o->fed = fed;
}

struct call *
outbox_call_take(struct outbox *o, const char *method, json_t *params,
    const json_t *entry, call_fn *done, void *arg)
{
	seal_text(o);
	if (entry != NULL) {
		json_array_insert(o->events, 0, (json_t *)entry);
		json_object_set_new(params, "entries", json_integer(1));
	}
	if (o->output > 0)
		json_object_set_new(params, "output", json_integer(o->output));
	if (o->fed > 0)
		json_object_set_new(params, "fed", json_integer(o->fed));
	json_object_set_new(params, "turn", json_integer(o->turn));
	json_object_set_new(params, "epoch", json_integer(o->epoch));

	size_t count = json_array_size(o->events);
	struct part *parts = xcalloc(count, sizeof(*parts));
	for (size_t i = 0; i < count; i++)
		parts[i] = part_of_string(
		    json_text(json_array_get(o->events, i)));
	struct call *c = journal_call_take(
	    method, params, parts, count, done, arg);
	for (size_t i = 0; i < count; i++)
		free((char *)parts[i].data);
	free(parts);
	json_array_clear(o->events);
	o->output = 0;
	update_due(o);
	return c;
}

static void
appended(const struct record *reply, const struct error *err, void *arg)
{
	struct outbox *o = arg;

	call_free(&o->append);
	update_due(o);
	if (err != NULL)
		o->refused(err, o->arg);
	else if (o->appending > 0)
		o->stored(o->appending, o->arg);
}

void
outbox_append_take(struct outbox *o, const char *method, json_t *params)
{
	call_free(&o->append);
	o->appending = o->fed;
	o->append = outbox_call_take(o, method, params, NULL, appended, o);
}

void
outbox_flush(struct outbox *o)
{
	if (!is_empty(o))
		outbox_append_take(o, "step.append", json_object());
}

void
outboxes_gather(void)
{
	while (!TAILQ_EMPTY(&due))
		outbox_flush(TAILQ_FIRST(&due));
	egress_pause(journal_backlog() > BACKLOG_MAX);
}
