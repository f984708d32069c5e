#include "egressd/keyless/keyless.h"
#include "common/child.h"
#include "common/journal.h"
#include "common/loop.h"
#include "egressd/keyless/connection.h"
#include "egressd/keyless/networks.h"
#include "egressd/keyless/uplink.h"
#include "egressd/keyless/verdict.h"
#include "egressd/multi.h"

#define REVIEW_MS 2000
#define DRAIN_REVIEW_MS 50

static struct timer *review;
static bool draining;

/* The next toolbox that wants a connection has another started. */
static void
exit_if_unused(void *arg)
{
	if (!networks_exist() && !connections_exist() && !uplinks_exist() &&
	    (draining || !child_number("rehearsal")))
		child_stop();
	timer_start(review, draining ? DRAIN_REVIEW_MS : REVIEW_MS);
}

static void
drain(struct control_message *m)
{
	draining = true;
	networks_leave();
	exit_if_unused(NULL);
}

static void
on_push(const struct record *r)
{
	verdicts_review();
}

int
keyless_main(void)
{
	static const struct child_verb verbs[] = {
		{ "network", networks_add },
		{ "uplink", uplink_add },
		{ "drain", drain },
		{ 0 },
	};
	static const struct journal_handlers handlers = {
		.connected = verdicts_review,
		.push = on_push,
	};

	child_init(verbs);
	multi_trust(child_descriptor());
	journal_connect(&handlers);
	review = timer_new(exit_if_unused, NULL);
	timer_start(review, REVIEW_MS);
	child_ready();
	return child_run();
}
