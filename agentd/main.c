/* muster-agentd: holds the leases of one agent's turns, and runs them. */
#include <stdlib.h>
#include <sys/queue.h>

#include "agentd/attachment.h"
#include "agentd/outbox.h"
#include "agentd/turn.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/json.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/visit.h"

struct lease {
	LIST_ENTRY(lease) entry;
	json_int_t key, epoch;
	struct turn *turn;
};

static LIST_HEAD(, lease) leases;
static struct call *claim;
static bool claim_again, reread;
static bool draining, hurried;
static struct timer *idle;

static struct lease *
find(json_int_t key)
{
	struct lease *l;

	LIST_FOREACH (l, &leases, entry)
		if (l->key == key)
			break;
	return l;
}

/* Leases come only by our own claim, so leaving without one strands nothing. */
static void
watch_idleness(void)
{
	if (!LIST_EMPTY(&leases) || claim != NULL)
		timer_stop(idle);
	else
		timer_start(
		    idle, draining ? 0 : settings.agent_idle_seconds * 1000);
}

static void
drop(void *arg)
{
	struct lease *l = arg;

	LIST_REMOVE(l, entry);
	turn_free(l->turn);
	free(l);
	watch_idleness();
}

static bool
is_listed(const json_t *list, const struct lease *l)
{
	json_t *row;
	size_t i;

	json_array_foreach (list, i, row)
		if (json_get_integer(row, "turn") == l->key &&
		    json_get_integer(row, "epoch") == l->epoch)
			return true;
	return false;
}

static void
adopt(json_int_t key, json_int_t epoch)
{
	struct lease *l = find(key);

	if (l != NULL && l->epoch == epoch)
		return;
	if (l != NULL)
		drop(l);
	l = xmalloc(sizeof(*l));
	*l = (struct lease){ .key = key, .epoch = epoch };
	l->turn = turn_start(key, epoch, drop, l);
	LIST_INSERT_HEAD(&leases, l, entry);
	if (draining)
		turn_hand_over(l->turn, hurried);
}

static void claim_work(void);

static void
claimed(const struct record *reply, const struct error *err, void *complete)
{
	json_t *list = json_object_get(reply->head, "leases"), *row;
	size_t i;

	if (err != NULL)
		fatal("cannot claim turns: %s", err->msg);
	call_free(&claim);
	for (struct lease *l = LIST_FIRST(&leases), *next;
	     complete != NULL && l != NULL; l = next) {
		next = LIST_NEXT(l, entry);
		if (!is_listed(list, l))
			drop(l);
	}
	json_array_foreach (list, i, row)
		adopt(json_get_integer(row, "turn"),
		    json_get_integer(row, "epoch"));
	if (claim_again)
		claim_work();
	watch_idleness();
}

static void
claim_work(void)
{
	claim_again = claim != NULL;
	if (claim_again)
		return;
	claim = journal_call_take("lease.claim",
	    json_pack("{s:b}", "all", reread), NULL, 0, claimed,
	    reread ? &reread : NULL);
	reread = false;
	watch_idleness();
}

static void
connected(void)
{
	struct lease *l;

	child_ready();
	reread = true;
	claim_work();
	LIST_FOREACH (l, &leases, entry)
		turn_fetch_orders(l->turn);
}

static void
pushed(const struct record *r)
{
	struct lease *l = find(json_get_integer(r->head, "turn"));

	if (json_get_equals(r->head, "push", "work"))
		claim_work();
	else if (json_get_equals(r->head, "push", "ended") && l != NULL)
		drop(l);
	else if (json_get_equals(r->head, "push", "orders") && l != NULL)
		turn_fetch_orders(l->turn);
}

static void
toolbox_offered(struct control_message *m)
{
	struct lease *l = find(control_number(m, "turn"));

	if (visit_offered(m))
		return;
	if (*control_get(m, "part") != '\0')
		attachment_offered_named(m);
	else if (l != NULL)
		turn_toolbox_offered(l->turn, m);
}

static void
stamped(struct control_message *m)
{
	struct lease *l = find(control_number(m, "turn"));

	if (l != NULL)
		turn_stamped(l->turn, control_get(m, "stamp"));
}

static void
drain(struct control_message *m)
{
	struct lease *l;

	draining = true;
	hurried |= control_number(m, "now") != 0;
	LIST_FOREACH (l, &leases, entry)
		turn_hand_over(l->turn, hurried);
	watch_idleness();
}

static void
leave(void *arg)
{
	child_stop();
}

int
main(void)
{
	static const struct child_verb verbs[] = {
		{ "toolbox", toolbox_offered },
		{ "stamp", stamped },
		{ "drain", drain },
		{ 0 },
	};
	static const struct journal_handlers handlers = { connected, pushed,
		outboxes_gather };

	child_init(verbs);
	idle = timer_new(leave, NULL);
	journal_connect(&handlers);
	return child_run();
}
