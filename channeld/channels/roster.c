#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "channeld/channels/adapter.h"
#include "channeld/channels/courier.h"
#include "channeld/channels/roster.h"
#include "channeld/channels/webhook.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/journal.h"
#include "common/log.h"

#define BACK_OFF_MS 1000
#define BACK_OFF_DOUBLINGS 6
#define STEADY_MS 120000
#define ROUTINE_MS 100
#define REREAD_MS 1000

struct listener {
	LIST_ENTRY(listener) entry;
	char *name;
	json_t *connection;
	struct task *task;
	struct timer *start;
	int64_t started_at;
	int failures;
	json_t *told; /* the last report to the journal */
};

static LIST_HEAD(, listener) listeners;
static json_t *channels; /* as the journal last listed them */
static struct call *reading, *releasing;
static struct timer *reread;
static bool leaving, holding;

static void
tell_state(struct listener *l, const char *account, const char *problem)
{
	json_auto_t *state = json_pack("{s:s,s:s*,s:s*}", "channel", l->name,
	    "account", account, "problem", problem);

	if (json_equal(state, l->told))
		return;
	log_info("channel %s: %s", l->name, problem ?: "listening");
	json_decref(l->told);
	l->told = json_copy(state);
	journal_tell_take("channel.report", json_incref(state), NULL, 0);
}

static void
listening(const char *account, void *arg)
{
	struct listener *l = arg;

	tell_state(l, account,
	    l->task->adapter->read_webhook != NULL ? webhook_problem() : NULL);
}

static void
listener_failed(json_t *report, void *arg)
{
	struct listener *l = arg;

	task_free(&l->task);
	if (json_get_bool(report, "routine")) {
		timer_start(l->start, ROUTINE_MS);
		return;
	}

	/* A rival poller lets some polls through, but an outage does not. */
	if (monotonic_ms() - l->started_at > STEADY_MS ||
	    (json_get_bool(report, "doubt") &&
		json_object_get(l->told, "problem") == NULL))
		l->failures = 0;
	tell_state(l, NULL, json_get_string(report, "problem"));
	timer_start(l->start,
	    MAX(json_get_integer(report, "waitMs"),
		BACK_OFF_MS << l->failures));
	l->failures = MIN(l->failures + 1, BACK_OFF_DOUBLINGS);
}

static void
listener_start(void *arg)
{
	struct listener *l = arg;

	l->task = task_new(l->name, l->connection, NULL, listener_failed, l);
	l->task->listening = listening;
	l->task->failing = json_object_get(l->told, "problem") != NULL;
	l->started_at = monotonic_ms();
	l->task->adapter->listen(l->task);
}

static void
listener_free(struct listener *l)
{
	LIST_REMOVE(l, entry);
	task_free(&l->task);
	timer_free(&l->start);
	json_decref(l->connection);
	json_decref(l->told);
	free(l->name);
	free(l);
}

static json_t *
find(const char *name)
{
	json_t *channel;
	size_t i;

	json_array_foreach (channels, i, channel)
		if (json_get_equals(channel, "name", name))
			return channel;
	return NULL;
}

bool
roster_is_known(void)
{
	return channels != NULL;
}

json_t *
roster_connection(const char *name)
{
	return json_object_get(find(name), "connection");
}

static void
listen_to(const json_t *channel)
{
	struct listener *l;

	LIST_FOREACH (l, &listeners, entry)
		if (json_get_equals(channel, "name", l->name))
			return;
	l = xmalloc(sizeof(*l));
	*l = (struct listener){
		.name = xstrdup(json_get_string(channel, "name")),
		.connection = json_incref(
		    json_object_get(channel, "connection")),
		.start = timer_new(listener_start, l),
	};
	LIST_INSERT_HEAD(&listeners, l, entry);
	timer_start(l->start, 0);
}

static void
review_listeners(void)
{
	const json_t *channel;
	size_t i;

	for (struct listener *l = LIST_FIRST(&listeners), *next; l != NULL;
	     l = next) {
		next = LIST_NEXT(l, entry);
		if (leaving || !json_get_bool(find(l->name), "held") ||
		    !json_equal(l->connection, roster_connection(l->name)))
			listener_free(l);
	}
	json_array_foreach (channels, i, channel)
		if (!leaving && json_get_bool(channel, "held"))
			listen_to(channel);
	courier_allow(!LIST_EMPTY(&listeners));
}

static bool
adopt(const struct record *reply, const struct error *err)
{
	call_free(&reading);
	if (err != NULL) {
		timer_start(reread, REREAD_MS);
		return false;
	}
	json_decref(channels);
	channels = json_incref(json_object_get(reply->head, "channels"));
	review_listeners();
	return true;
}

static void
claimed(const struct record *reply, const struct error *err, void *arg)
{
	adopt(reply, err);
}

/* A claim is a write, which a server without channels is spared. */
static void
surveyed(const struct record *reply, const struct error *err, void *arg)
{
	bool any_free = false;

	if (!adopt(reply, err) || leaving || child_number("rehearsal"))
		return;
	for (size_t i = 0; i < json_array_size(channels); i++)
		any_free |= !json_get_bool(json_array_get(channels, i), "held");
	if (!any_free)
		return;
	holding = true;
	reading = journal_call_take(
	    "channel.claim", NULL, NULL, 0, claimed, NULL);
}

static void
survey(void *arg)
{
	call_free(&reading);
	reading = journal_call_take(
	    "channel.survey", NULL, NULL, 0, surveyed, NULL);
}

void
roster_refresh(void)
{
	if (reread == NULL)
		reread = timer_new(survey, NULL);
	survey(NULL);
}

static void
released(const struct record *reply, const struct error *err, void *arg)
{
	call_free(&releasing);
}

void
roster_leave(void)
{
	leaving = true;
	review_listeners();
}

bool
roster_is_busy(void)
{
	if (courier_is_busy())
		return true;
	if (leaving && holding) {
		holding = false;
		releasing = journal_call_take(
		    "channel.release", NULL, NULL, 0, released, NULL);
	}
	return releasing != NULL;
}
