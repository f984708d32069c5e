#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/alloc.h"
#include "supervisor/exposed.h"
#include "supervisor/listeners.h"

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
