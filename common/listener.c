#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/address.h"
#include "common/alloc.h"
#include "common/control.h"
#include "common/listener.h"
#include "common/log.h"
#include "common/loop.h"

#define REST_MS 100

struct acceptor {
	LIST_ENTRY(acceptor) entry;
	struct evconnlistener *listener;
	bool kept;
};

static LIST_HEAD(, acceptor) acceptors;
static struct timer *rest;
static bool stopped;

int
listener_bind(const char *address, long port)
{
	struct sockaddr_storage place;
	struct in6_addr parsed;
	int on = 1;

	if (!address_parse(address, &parsed)) {
		errno = EADDRNOTAVAIL;
		return -1;
	}

	socklen_t size = address_to_socket(&parsed, (uint16_t)port, &place);
	fd_auto fd = socket(place.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	/* Accepted sockets inherit TCP_NODELAY. */
	if (fd >= 0 &&
	    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0 &&
	    bind(fd, (struct sockaddr *)&place, size) == 0)
		return fd_steal(&fd);
	return -1;
}

static void
review(void *arg)
{
	struct acceptor *a;

	LIST_FOREACH (a, &acceptors, entry)
		if (stopped && !a->kept)
			evconnlistener_disable(a->listener);
		else
			evconnlistener_enable(a->listener);
}

static void
accept_failed(struct evconnlistener *l, void *arg)
{
	log_debug("cannot accept a connection: %m");
	evconnlistener_disable(l);
	timer_start(rest, REST_MS);
}

static struct evconnlistener *
accept_on(int fd, evconnlistener_cb accepted, unsigned flags)
{
	struct acceptor *a = xcalloc(1, sizeof(*a));

	evutil_make_socket_nonblocking(fd);
	a->listener = evconnlistener_new(loop, accepted, NULL,
	    flags | LEV_OPT_CLOSE_ON_EXEC | (stopped ? LEV_OPT_DISABLED : 0), 0,
	    fd);
	if (a->listener == NULL)
		fatal("cannot use the listening socket: %m");
	if (rest == NULL)
		rest = timer_new(review, NULL);
	evconnlistener_set_error_cb(a->listener, accept_failed);
	LIST_INSERT_HEAD(&acceptors, a, entry);
	return a->listener;
}

struct evconnlistener *
listener_inherit(evconnlistener_cb accepted)
{
	return accept_on(CHILD_FD_LISTENER, accepted, 0);
}

struct evconnlistener *
listener_adopt(int fd, evconnlistener_cb accepted)
{
	return accept_on(fd, accepted, LEV_OPT_CLOSE_ON_FREE);
}

static struct acceptor *
acceptor_of(const struct evconnlistener *l)
{
	struct acceptor *a = LIST_FIRST(&acceptors);

	while (a->listener != l)
		a = LIST_NEXT(a, entry);
	return a;
}

void
listener_keep(struct evconnlistener *l)
{
	acceptor_of(l)->kept = true;
}

void
listener_forget(struct evconnlistener *l)
{
	struct acceptor *a = acceptor_of(l);

	LIST_REMOVE(a, entry);
	free(a);
}

void
listener_stop(void)
{
	stopped = true;
	review(NULL);
}
