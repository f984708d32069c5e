#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/address.h"
#include "common/alloc.h"
#include "common/loop.h"
#include "common/previews.h"
#include "common/pump.h"
#include "toolbox/dial.h"
#include "toolbox/network.h"

#define CHECK_MS 5000

/* A server that listens on "localhost" may have taken either. */
static const char *const loopbacks[] = { "127.0.0.1", "::1" };

struct dial {
	int caller, server;
	uint16_t port;
	size_t tried;
	struct event *connecting;
	struct pump *up, *down;
	struct timer *check;
};

static size_t ndials;

static void
drop_server(struct dial *d)
{
	if (d->connecting != NULL)
		event_free(d->connecting);
	d->connecting = NULL;
	fd_closep(&d->server);
	d->server = -1;
}

static void
dial_free(struct dial *d)
{
	pump_free(&d->up);
	pump_free(&d->down);
	timer_free(&d->check);
	drop_server(d);
	close(d->caller);
	free(d);
	ndials--;
}

/* While the server takes nothing, no pump would see the caller leave. */
static void
check_caller(void *arg)
{
	struct dial *d = arg;

	if (poll(&(struct pollfd){ d->caller, POLLRDHUP, 0 }, 1, 0) > 0)
		dial_free(d);
	else
		timer_start(d->check, CHECK_MS);
}

static void
caller_left(bool whole, void *arg)
{
	dial_free(arg);
}

/* A server that has stopped reading may yet say why. */
static void
sent(bool whole, void *arg)
{
	struct dial *d = arg;

	if (whole)
		dial_free(d);
	else
		pump_move(d->up, -1, "", PUMP_TO_END, caller_left);
}

static void
server_left(bool whole, void *arg)
{
	const struct dial *d = arg;

	shutdown(d->caller, SHUT_WR);
}

static void try_next(struct dial *);

static void
connected(evutil_socket_t fd, short what, void *arg)
{
	struct dial *d = arg;
	int problem = 0;

	getsockopt(
	    fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){ sizeof(int) });
	if (problem != 0) {
		try_next(d);
		return;
	}
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	d->up = pump_new(d->caller, d);
	d->down = pump_new(d->server, d);
	pump_move(d->up, d->server, "", PUMP_TO_END, sent);
	pump_move(
	    d->down, d->caller, PREVIEW_CONNECTED, PUMP_TO_END, server_left);
}

static void
try_next(struct dial *d)
{
	while (d->tried < nitems(loopbacks)) {
		struct sockaddr_storage to;
		struct in6_addr address;

		drop_server(d);
		address_parse(loopbacks[d->tried++], &address);

		socklen_t size = address_to_socket(&address, d->port, &to);
		d->server = socket(to.ss_family,
		    SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
		if (d->server >= 0 &&
		    (connect(d->server, (struct sockaddr *)&to, size) == 0 ||
			errno == EINPROGRESS)) {
			d->connecting = event_new(
			    loop, d->server, EV_WRITE, connected, d);
			event_add(d->connecting, NULL);
			return;
		}
	}
	dial_free(d);
}

void
dial_start(struct control_message *m)
{
	uint16_t port = (uint16_t)control_number(m, "port");

	if (m->fd < 0 || ndials == PREVIEW_PASSAGES_MAX ||
	    network_leads_out(port))
		return;

	struct dial *d = xmalloc(sizeof(*d));
	*d = (struct dial){ .caller = fd_steal(&m->fd),
		.server = -1,
		.port = port,
		.check = timer_new(check_caller, d) };
	ndials++;
	evutil_make_socket_nonblocking(d->caller);
	timer_start(d->check, CHECK_MS);
	try_next(d);
}
