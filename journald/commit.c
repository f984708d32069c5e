#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/loop.h"
#include "journald/activity.h"
#include "journald/checkpoint.h"
#include "journald/commit.h"
#include "journald/due.h"
#include "journald/examination.h"
#include "journald/peers.h"
#include "journald/scheduler.h"
#include "journald/server.h"
#include "journald/surface/live.h"

#define CALLS_PER_COMMIT 1024
#define RETRY_MS 250
#define CLOCK_CHECK_MS 15000 /* timers do not notice when the clock is set */
#define PURGE_PAUSE_MS 2
#define INDEX_PAUSE_MS 1
#define INDEX_DELAY_MS \
	1000 /* so that the turns of a busy second share a commit */

static struct batch **queue;
static size_t queued;
static struct timer *soon, *due, *purge;
static bool disk_refuses;
static struct timer *indexing;
static bool indexing_due;

static void
remove_range(size_t from, size_t count)
{
	queued -= count;
	memmove(queue + from, queue + from + count,
	    (queued - from) * sizeof(void *));
}

static void
await_due(void)
{
	int64_t at = due_next();

	if (at != 0 && !server.rehearsal)
		timer_start(due, MIN(MAX(at - now_ms(), 0), CLOCK_CHECK_MS));
}

static void
follow_hint(enum hint kind, json_t *detail)
{
	switch (kind) {
	case HINT_NOTICES:
		peers_announce_notices();
		scheduler_records_changed();
		break;
	case HINT_PRESTART:
		scheduler_prestart(json_get_string(detail, "agent"));
		break;
	case HINT_PUSH:
		peers_push(json_get_integer(detail, "to"), detail);
		break;
	case HINT_CHATS:
		peers_broadcast(ROLE_CHANNELD, detail);
		break;
	case HINT_FRONTS:
		peers_broadcast(ROLE_MGMTD, detail);
		peers_broadcast(ROLE_CHANNELD, detail);
		break;
	case HINT_DUE:
		await_due();
		break;
	case HINT_SUPERVISOR:
		scheduler_ask_supervisor(detail);
		break;
	case HINT_SCHEDULE:
		scheduler_wake();
		break;
	case HINT_PROCESSES:
		scheduler_review_processes();
		break;
	case HINT_TITLE:
		commit_submit_take(
		    batch_own_take("title.review", json_copy(detail)));
		break;
	case HINT_INDEX:
		if (json_get_bool(detail, "promptly"))
			timer_start(indexing, INDEX_PAUSE_MS);
		else if (!indexing_due)
			timer_start(indexing, INDEX_DELAY_MS);
		indexing_due = true;
		break;
	case HINT_PURGE:
		timer_start(purge, PURGE_PAUSE_MS);
		break;
	case HINT_ACTIVITY:
		activity_publish(detail);
		break;
	case HINT_EXAMINE:
		examination_start();
		break;
	case HINT_SHRINK:
		checkpoint_and_shrink();
		break;
	}
}

/*
 * Clients are told at once, and can still read. What a running turn has to
 * store waits in the queue until there is room.
 */
static void
refuse_clients(const struct error *cause)
{
	error_auto why = { 0 };

	if (!disk_refuses)
		log_info("cannot store: %s; refusing changes until it can",
		    cause->msg);
	disk_refuses = true;
	fail(&why, ERR_STORAGE,
	    "nothing was stored, because the server cannot write its journal "
	    "(%s); if the disk is full, free some space and try again",
	    cause->msg);
	for (size_t i = 0; i < queued;) {
		struct batch *b = queue[i];

		if (!(FROM_FRONT & 1U << b->from.role)) {
			i++;
			continue;
		}
		remove_range(i, 1);
		batch_refuse_writes(b, now_ms(), &why);
		peers_answer(b);
		batch_free(b);
	}
	if (queued > 0)
		timer_start(soon, RETRY_MS);
}

int
commit_now(struct error *err)
{
	json_auto_t *hints = json_array();
	size_t count = 0, i;
	json_t *hint;

	for (size_t calls = 0; count < queued && calls < CALLS_PER_COMMIT;)
		calls += queue[count++]->ncalls;
	if (count == 0)
		return 0;
	if (batches_commit(
		queue, count, now_ms(), settings.sync_full, hints, err) < 0) {
		refuse_clients(err);
		return -1;
	}
	if (disk_refuses && json_array_size(hints) > 0) {
		log_info("storing again");
		disk_refuses = false;
	}
	for (i = 0; i < count; i++) {
		peers_answer(queue[i]);
		batch_free(queue[i]);
	}
	remove_range(0, count);
	peers_feed();
	live_committed();
	json_array_foreach (hints, i, hint)
		follow_hint(
		    (enum hint)json_integer_value(json_array_get(hint, 0)),
		    json_array_get(hint, 1));
	if (queued > 0)
		timer_start(soon, 0);
	return 0;
}

static void
commit_waiting(void *arg)
{
	error_auto err = { 0 };

	commit_now(&err);
}

static void
purge_slice(void *arg)
{
	commit_submit_take(batch_own_take("purge.continue", NULL));
}

static void
index_slice(void *arg)
{
	indexing_due = false;
	commit_submit_take(batch_own_take("search.index", NULL));
}

static void
run_due(void *arg)
{
	commit_submit_take(batch_own_take("due.run", NULL));
}

void
commit_init(void)
{
	due = timer_new(run_due, NULL);
	soon = timer_new(commit_waiting, NULL);
	purge = timer_new(purge_slice, NULL);
	indexing = timer_new(index_slice, NULL);
}

void
commit_submit_take(struct batch *b)
{
	queue = xreallocarray(queue, queued + 1, sizeof(void *));
	queue[queued++] = b;
	timer_start(soon, 0);
}

void
commit_withdraw(int64_t instance)
{
	for (size_t i = 0; i < queued; i++)
		if (queue[i]->from.instance == instance) {
			batch_free(queue[i]);
			remove_range(i, 1);
			return;
		}
}
