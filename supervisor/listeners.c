#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/datadir.h"
#include "common/file.h"
#include "common/listener.h"
#include "supervisor/config.h"
#include "supervisor/exposed.h"
#include "supervisor/listeners.h"
#include "supervisor/state.h"

#define BACKLOG 4096
#define RECORD_BYTES 64
#define LOOPBACK "127.0.0.1"

int listeners[ROLE_COUNT], referrals_fd;

int
listeners_listen(
    const char *address, long port, const char *remedy, struct error *err)
{
	fd_auto fd = options.rehearse ? listener_bind(LOOPBACK, 0) :
					listener_bind(address, port);

	if (fd >= 0 && listen(fd, BACKLOG) == 0)
		return fd_steal(&fd);
	return fail(err, ERR_SYSTEM,
	    "cannot listen on %s port %ld: %m; %schoose another with %s",
	    address, port, errno == EADDRINUSE ? "free it, or " : "", remedy);
}

static int
listen_in_folder(const char *folder, struct error *err)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	fd_auto dir = state_open_folder(folder, err);
	fd_auto fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (dir < 0)
		return -1;
	/* The real path may be longer than a socket's address can be. */
	snprintf(address.sun_path, sizeof(address.sun_path),
	    "/proc/self/fd/%d/socket", dir);
	unlinkat(dir, "socket", 0);
	/* The folder's mode keeps other users out. */
	if (fd >= 0 &&
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	    fchmodat(dir, "socket", 0666, 0) == 0 && listen(fd, BACKLOG) == 0)
		return fd_steal(&fd);
	return fail(err, ERR_SYSTEM, "cannot make a socket in %s/%s: %m",
	    state.path, folder);
}

static int
open_referrals(struct error *err)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK,
		0, pair) < 0)
		return fail(err, ERR_SYSTEM, "cannot make a socket: %m");
	referrals_fd = pair[1];
	return pair[0];
}

int
listeners_port(int fd)
{
	/* Both families have the port in the same place. */
	struct sockaddr_in6 address = { 0 };
	socklen_t size = sizeof(address);

	getsockname(fd, (struct sockaddr *)&address, &size);
	return ntohs(address.sin6_port);
}

static int
listen_for(enum role role, struct error *err)
{
	switch (role) {
	case ROLE_JOURNALD:
		return listen_in_folder(STATE_JOURNAL_RUN, err);
	case ROLE_EGRESSD:
		return listen_in_folder(STATE_EGRESS_RUN, err);
	case ROLE_PROXY:
		return open_referrals(err);
	case ROLE_MGMTD:
		return listeners_listen(
		    LOOPBACK, config.management_port, "--management-port", err);
	case ROLE_CHANNELD:
		return listeners_listen(
		    LOOPBACK, config.channel_port, "--channel-port", err);
	default:
		return -1;
	}
}

/* Returns 1 if the file had to be replaced. */
static int
write_ports(struct error *err)
{
	buffer_auto *lines = evbuffer_new();
	error_auto unread = { 0 };

	if (options.rehearse)
		return 0;
	evbuffer_add_printf(lines, "%d %d\n",
	    listeners_port(listeners[ROLE_MGMTD]),
	    listeners_port(listeners[ROLE_CHANNELD]));
	for (size_t i = 0; i < EXPOSED_COUNT; i++)
		if (exposed[i].fd >= 0)
			evbuffer_add_printf(lines, "%s %d\n", exposed[i].name,
			    listeners_port(exposed[i].fd));

	char_auto *ports = buffer_string(lines);
	char_auto *stored = file_read(
	    state.dir, DATADIR_PORTS, RECORD_BYTES, NULL, &unread);
	if (stored != NULL && strcmp(stored, ports) == 0)
		return 0;
	if (file_replace(state.dir, DATADIR_PORTS, ports, strlen(ports), err) <
	    0)
		return -1;
	return 1;
}

int
listeners_record(struct error *err)
{
	int replaced = write_ports(err);

	return replaced > 0 ? state_share(err) : replaced;
}

int
listeners_open(struct error *err)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		listeners[role] = listen_for(role, err);
		if (err->code != ERR_NONE)
			return -1;
	}
	return write_ports(err) < 0 ? -1 : 0;
}
