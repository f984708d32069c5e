#include <stdlib.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/egress.h"
#include "common/json.h"
#include "common/link.h"
#include "common/loop.h"

#define BUCKETS 64

/* During a restart there are two: the old egressd finishes its calls. */
struct line {
	LIST_ENTRY(line) entry;
	struct link *link; /* NULL if it could not be made */
	struct timer *end;
	LIST_HEAD(, egress_call) running[BUCKETS];
	size_t count;
};

struct egress_call {
	LIST_ENTRY(egress_call) entry;
	json_int_t id;
	struct line *line; /* NULL once it is over */
	bool idle;
	egress_fn *received;
	void *arg;
};

static LIST_HEAD(, line) lines;
static struct line *current;
static json_int_t last_id;

static void
end_if_unused(struct line *l)
{
	if (l != current && l->count == 0)
		timer_start(l->end, 0);
}

static void
finish(struct line *l, struct egress_call *c)
{
	LIST_REMOVE(c, entry);
	l->count--;
	end_if_unused(l);
	c->line = NULL;
}

static void
cancel(struct line *l, struct egress_call *c)
{
	if (l->link != NULL)
		link_send_take(l->link,
		    json_pack("{s:s,s:I}", "method", "cancel", "id", c->id),
		    NULL);
	finish(l, c);
}

/* A callback may free other calls, so each search starts afresh. */
static void
fail_calls(struct line *l, bool only_idle)
{
	error_auto err = { 0 };

	fail(&err, ERR_GONE, "muster-egressd was restarted");
	for (size_t i = 0; i < BUCKETS;) {
		struct egress_call *c = LIST_FIRST(&l->running[i]);

		while (c != NULL && only_idle && !c->idle)
			c = LIST_NEXT(c, entry);
		if (c == NULL) {
			i++;
			continue;
		}
		cancel(l, c);
		c->received(NULL, &err, c->arg);
	}
}

static void
on_record(const struct record *r, void *arg)
{
	json_int_t id = json_get_integer(r->head, "id");
	error_auto err = { 0 };
	struct line *l = arg;
	struct egress_call *c;

	if (json_get_bool(r->head, "draining") && l == current) {
		current = NULL;
		fail_calls(l, true);
		end_if_unused(l);
	}
	LIST_FOREACH (c, &l->running[(size_t)id % BUCKETS], entry)
		if (c->id == id)
			break;
	if (c == NULL)
		return;

	bool failed = record_get_error(r->head, &err) < 0;
	if (failed || json_get_bool(r->head, "end"))
		finish(l, c);
	c->received(failed ? NULL : r, failed ? &err : NULL, c->arg);
}

static void
line_end(void *arg)
{
	struct line *l = arg;

	if (l == current)
		current = NULL;
	link_free(&l->link);
	fail_calls(l, false);
	timer_free(&l->end);
	LIST_REMOVE(l, entry);
	free(l);
}

static void
on_closed(const struct error *err, void *arg)
{
	line_end(arg);
}

/* The supervisor holds the listener, so this works while egressd restarts. */
static struct line *
dial(void)
{
	static const struct link_handlers handlers = {
		.record = on_record,
		.closed = on_closed,
	};
	struct line *l = xcalloc(1, sizeof(*l));

	LIST_INSERT_HEAD(&lines, l, entry);
	l->end = timer_new(line_end, l);
	l->link = link_dial(
	    child_get("egress_socket"), EGRESS_FRAME_MAX, &handlers, l);
	if (l->link != NULL)
		child_greet(l->link);
	else
		timer_start(l->end, 0);
	return l;
}

struct egress_call *
egress_call_take(const char *method, json_t *params, const struct part *body,
    egress_fn *received, void *arg)
{
	json_auto_t *head = params != NULL ? params : json_object();
	struct egress_call *c = xmalloc(sizeof(*c));

	if (current == NULL)
		current = dial();
	*c = (struct egress_call){
		.id = ++last_id,
		.line = current,
		.idle = json_get_bool(head, "idle"),
		.received = received,
		.arg = arg,
	};
	LIST_INSERT_HEAD(&current->running[c->id % BUCKETS], c, entry);
	current->count++;
	json_object_set_new(head, "method", json_string(method));
	json_object_set_new(head, "id", json_integer(c->id));
	if (current->link != NULL)
		link_send_take(current->link, json_incref(head), body);
	return c;
}

void
egress_call_free(struct egress_call **cp)
{
	struct egress_call *c = *cp;

	if (c == NULL)
		return;
	*cp = NULL;
	if (c->line != NULL)
		cancel(c->line, c);
	free(c);
}

void
egress_pause(bool paused)
{
	struct line *l;

	LIST_FOREACH (l, &lines, entry)
		if (l->link != NULL)
			link_pause(l->link, paused);
}
