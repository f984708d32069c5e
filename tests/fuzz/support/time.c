#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "tests/fuzz/support/time.h"

struct timer {
	TAILQ_ENTRY(timer) entry; /* while it runs */
	bool running;
	int64_t due;
	timer_fn *run;
	void *arg;
};

struct event_base *loop;

static TAILQ_HEAD(, timer) timers = TAILQ_HEAD_INITIALIZER(timers);
static int64_t now;
static struct event
    *soon; /* as in loop.c, no wait means before the next poll */

static bool
is_due(void)
{
	return !TAILQ_EMPTY(&timers) && TAILQ_FIRST(&timers)->due <= now;
}

static void
run_due(evutil_socket_t fd, short what, void *arg)
{
	while (is_due())
		time_skip();
}

void
loop_init(void)
{
	signal(SIGPIPE, SIG_IGN);
	event_set_mem_functions(xmalloc, xrealloc, free);
	loop = event_base_new();
	soon = event_new(loop, -1, 0, run_due, NULL);
}

void
loop_run(void)
{
	abort();
}

struct timer *
timer_new(timer_fn *run, void *arg)
{
	struct timer *t = xmalloc(sizeof(*t));

	*t = (struct timer){ .run = run, .arg = arg };
	return t;
}

void
timer_start(struct timer *t, int64_t ms)
{
	struct timer *later;

	timer_stop(t);
	t->running = true;
	t->due = now + ms;
	TAILQ_FOREACH (later, &timers, entry)
		if (later->due > t->due)
			break;
	if (later != NULL)
		TAILQ_INSERT_BEFORE(later, t, entry);
	else
		TAILQ_INSERT_TAIL(&timers, t, entry);
	if (ms <= 0)
		event_active(soon, EV_TIMEOUT, 0);
}

void
timer_stop(struct timer *t)
{
	if (t->running)
		TAILQ_REMOVE(&timers, t, entry);
	t->running = false;
}

bool
timer_running(const struct timer *t)
{
	return t->running;
}

void
timer_free(struct timer **tp)
{
	if (*tp != NULL)
		timer_stop(*tp);
	free(*tp);
	*tp = NULL;
}

bool
time_skip(void)
{
	struct timer *t = TAILQ_FIRST(&timers);

	if (t == NULL)
		return false;
	now = t->due;
	timer_stop(t);
	t->run(t->arg);
	return true;
}

void
time_settle(void)
{
	event_active(soon, EV_TIMEOUT, 0);
	event_base_loop(loop, EVLOOP_NONBLOCK);
}
