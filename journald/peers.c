#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/link.h"
#include "common/listener.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/sql.h"
#include "journald/commit.h"
#include "journald/events.h"
#include "journald/peers.h"

#define FRAME_MAX (12 * RECORD_MAX)
#define HELLO_MS 10000

/* An honest agentd has a call or two refused when a turn is cancelled. */
#define REFUSALS_MAX 10000
#define REFUSALS_MS 60000

/* With this much unread, a peer's feed waits; with far more, it is cut off. */
#define FEED_BACKLOG (4 * RECORD_MAX)
#define BACKLOG_MAX (64 * RECORD_MAX)

struct peer {
	LIST_ENTRY(peer) entry; /* in fronts, if it is one */
	struct link *link;
	struct timer *hello; /* NULL once it is admitted */
	struct identity who;
	bool waiting;	/* for the answer to a batch */
	int64_t cursor; /* its place in the feed */
	size_t refusals;
	int64_t refusals_since;
};

static void *admitted;
static LIST_HEAD(, peer) fronts;

static int
compare(const void *a, const void *b)
{
	const struct peer *p = a, *q = b;

	return (p->who.instance > q->who.instance) -
	    (p->who.instance < q->who.instance);
}

static struct peer *
find(int64_t instance)
{
	struct peer **found = tfind(
	    &(struct peer){ .who.instance = instance }, &admitted, compare);

	return found != NULL ? *found : NULL;
}

static bool
is_front(const struct peer *p)
{
	return FROM_FRONT & 1U << p->who.role;
}

static void
peer_free(void *arg)
{
	struct peer *p = arg;

	if (p->hello == NULL)
		tdelete(p, &admitted, compare);
	if (p->waiting)
		commit_withdraw(p->who.instance);
	if (is_front(p))
		LIST_REMOVE(p, entry);
	timer_free(&p->hello);
	link_free(&p->link);
	free(p);
}

/* An agentd that breaks the protocol cannot be trusted with its turns. */
static void
cut_off(struct peer *p, const char *why)
{
	log_info("link cut peer=%s instance=%lld: %s",
	    p->hello == NULL ? role_name(p->who.role) : "unknown",
	    (long long)p->who.instance, why);
	if (p->who.role == ROLE_AGENTD) {
		struct control_message *m = control_message("kill");

		control_put_number(m, "instance", p->who.instance);
		child_send_take(m);
	}
	peer_free(p);
}

void
peers_drop(int64_t instance)
{
	struct peer *p = find(instance);

	if (p != NULL)
		peer_free(p);
}

static void
greet(struct peer *p, const char *at, size_t size)
{
	error_auto err = { 0 };
	record_auto r = { 0 };
	struct identity who;
	const char *token;
	int version;

	if (record_read(&at, at + size, &r, &err) < 0) {
		cut_off(p, err.msg);
		return;
	}
	if (json_unpack(
		r.head, "{s:i,s:s}", "hello", &version, "token", &token) < 0 ||
	    version < LINK_OLDEST || version > LINK_VERSION ||
	    token_check(child_get("link_key"), token, &who) < 0 ||
	    who.role == ROLE_JOURNALD) {
		cut_off(p, "wrong version or token");
		return;
	}
	peers_drop(who.instance);
	timer_free(&p->hello);
	p->who = who;
	p->cursor = events_feed_end();
	tsearch(p, &admitted, compare);
	if (is_front(p))
		LIST_INSERT_HEAD(&fronts, p, entry);
	link_send_take(p->link, json_pack("{s:b}", "admitted", true), NULL);
}

static void
on_frame(const char *frame, size_t size, void *arg)
{
	error_auto err = { 0 };
	struct peer *p = arg;
	struct batch *b;

	if (p->hello != NULL)
		greet(p, frame, size);
	else if (p->waiting || link_backlog(p->link) > BACKLOG_MAX)
		cut_off(p, "it sends without waiting for answers");
	else if ((b = batch_parse(&p->who, frame, size, &err)) == NULL)
		cut_off(p, err.msg);
	else {
		p->waiting = true;
		commit_submit_take(b);
	}
}

static void
on_closed(const struct error *err, void *arg)
{
	if (err->code == ERR_INVALID)
		cut_off(arg, err->msg);
	else
		peer_free(arg);
}

static void
feed(void *arg)
{
	struct peer *p = arg;

	while (p->who.role == ROLE_CHANNELD && p->cursor < events_feed_end() &&
	    link_backlog(p->link) < FEED_BACKLOG) {
		json_auto_t *head = json_pack("{s:s}", "push", "entries");
		buffer_auto *parts = evbuffer_new();
		buffer_auto *frame = evbuffer_new();
		error_auto err = { 0 };

		p->cursor = events_feed(
		    &(struct request){ .result = head, .result_parts = parts },
		    p->cursor);
		if (sql_collect(&err) < 0)
			fatal("cannot read the journal: %s", err.msg);
		record_write_gathered(frame, head, parts);
		link_send_frame(p->link, frame);
	}
}

static void
on_accept(struct evconnlistener *listener, evutil_socket_t fd,
    struct sockaddr *address, int size, void *arg)
{
	static const struct link_handlers handlers = {
		.frame = on_frame,
		.closed = on_closed,
		.drained = feed,
	};
	struct peer *p = xcalloc(1, sizeof(*p));

	p->link = link_open(fd, FRAME_MAX, &handlers, p);
	p->hello = timer_new(peer_free, p);
	timer_start(p->hello, HELLO_MS);
}

void
peers_listen(void)
{
	listener_inherit(on_accept);
}

void
peers_answer(struct batch *b)
{
	struct peer *p = find(b->from.instance);

	if (p == NULL)
		return;
	p->waiting = false;
	link_send_frame(p->link, b->answer);
	if (b->refused == 0 || p->who.role != ROLE_AGENTD)
		return;
	if (monotonic_ms() - p->refusals_since > REFUSALS_MS) {
		p->refusals_since = monotonic_ms();
		p->refusals = 0;
	}
	if ((p->refusals += b->refused) > REFUSALS_MAX)
		cut_off(p, "it floods the journal with calls that are refused");
}

/* A peer that misses a push must reconnect, to know that it did. */
static void
push(struct peer *p, json_t *head)
{
	if (link_backlog(p->link) > 8 * BACKLOG_MAX)
		cut_off(p, "it does not read");
	else
		link_send_take(p->link, json_incref(head), NULL);
}

void
peers_push(int64_t instance, json_t *head)
{
	struct peer *p = find(instance);

	if (p != NULL)
		push(p, head);
}

void
peers_broadcast(enum role role, json_t *head)
{
	for (struct peer *p = LIST_FIRST(&fronts), *next; p != NULL; p = next) {
		next = LIST_NEXT(p, entry);
		if (p->who.role == role)
			push(p, head);
	}
}

void
peers_announce_notices(void)
{
	json_auto_t *head = json_pack("{s:s}", "push", "notices");

	peers_broadcast(ROLE_MGMTD, head);
	peers_broadcast(ROLE_CHANNELD, head);
}

void
peers_feed(void)
{
	struct peer *p;

	LIST_FOREACH (p, &fronts, entry)
		feed(p);
}
