#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/alloc.h"
#include "supervisor/exposed.h"
#include "supervisor/listeners.h"

#define SILENT_SECONDS 300

struct exposed exposed[EXPOSED_COUNT] = {
	[EXPOSED_LAN] = { "lan", .fd = -1 },
	[EXPOSED_WEBHOOK] = { "webhook", .fd = -1 },
};

/* Closing alone would leave it listening in every channeld that has it. */
static void
close_socket(struct exposed *e)
{
	if (e->fd < 0)
		return;
	shutdown(e->fd, SHUT_RDWR);
	close(fd_steal(&e->fd));
	free(char_steal(&e->address));
}

void
exposed_set_trouble(struct exposed *e, const char *why)
{
	free(e->trouble);
	e->trouble = why != NULL ? xstrdup(why) : NULL;
}

/* A phone that leaves the network closes nothing. Connections inherit this. */
static void
probe_silent_peers(int fd)
{
	int on = 1, seconds = SILENT_SECONDS;

	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
}

static int
move_socket(
    struct exposed *e, const char *address, long port, struct error *err)
{
	char_auto *remedy = xasprintf(
	    "%s.address and %s.port in muster.conf", e->name, e->name);

	if (e->fd >= 0 && port == listeners_port(e->fd))
		close_socket(e);

	int fd = listeners_listen(address, port, remedy, err);
	if (fd < 0)
		return -1;
	probe_silent_peers(fd);
	close_socket(e);
	e->fd = fd;
	e->address = xstrdup(address);
	e->port = port;
	return 0;
}

int
exposed_place(
    struct exposed *e, const char *address, long port, struct error *err)
{
	int result = 0;

	if (port < 0)
		close_socket(e);
	else if (e->fd < 0 || port != e->port ||
	    strcmp(address, e->address) != 0)
		result = move_socket(e, address, port, err);
	exposed_set_trouble(e, result < 0 ? err->msg : NULL);
	return listeners_record(err) < 0 ? -1 : result;
}

char *
exposed_authority(const struct exposed *e)
{
	return xasprintf(strchr(e->address, ':') != NULL ? "[%s]:%d" : "%s:%d",
	    e->address, listeners_port(e->fd));
}

struct control_message *
exposed_message(const struct exposed *e)
{
	struct control_message *m = control_message(e->name);

	if (e->fd >= 0)
		m->fd = fcntl(e->fd, F_DUPFD_CLOEXEC, 0);
	return m;
}

void
exposed_tell_all(void (*tell)(struct process *))
{
	struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_CHANNELD && p->state <= PROCESS_READY)
			tell(p);
}

void
exposed_report(struct control_message *m)
{
	for (struct exposed *e = exposed; e < exposed + EXPOSED_COUNT; e++) {
		char_auto *at = xasprintf("%s_at", e->name);
		char_auto *trouble = xasprintf("%s_trouble", e->name);
		char_auto *authority = e->fd >= 0 ? exposed_authority(e) : NULL;

		control_put(m, at, authority ?: "");
		control_put(m, trouble, e->trouble ?: "");
	}
}
