/* The state is a row of control messages, each after its size, in a memfd. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/log.h"
#include "supervisor/cgroup.h"
#include "supervisor/collector.h"
#include "supervisor/config.h"
#include "supervisor/daemons.h"
#include "supervisor/exposed.h"
#include "supervisor/handoff.h"
#include "supervisor/lan.h"
#include "supervisor/listeners.h"
#include "supervisor/programs.h"
#include "supervisor/state.h"

#define VARIABLE "MUSTER_HANDOFF"

struct writer {
	int fd;
	bool failed;
	int *kept;
	size_t nkept;
};

static void
put_fd(struct writer *w, struct control_message *m, const char *key, int fd)
{
	control_put_number(m, key, fd);
	if (fd < 0)
		return;
	w->kept = xreallocarray(w->kept, w->nkept + 1, sizeof(*w->kept));
	w->kept[w->nkept++] = fd;
}

static int
get_fd(const struct control_message *m, const char *key)
{
	int fd = *control_get(m, key) ? (int)control_number(m, key) : -1;

	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static void
write_take(struct writer *w, struct control_message *m)
{
	w->failed |= write(w->fd, &m->size, sizeof(m->size)) !=
		sizeof(m->size) ||
	    write(w->fd, m->bytes, m->size) != (ssize_t)m->size;
	control_message_free(m);
}

static void
write_server(struct writer *w)
{
	struct control_message *m = config_message("server", true);

	control_put(m, "boot", boot.id);
	control_put(m, "link_key", boot.link_key);
	control_put_number(m, "started_at", boot.started_at);
	control_put_number(m, "last_instance", boot.last_instance);
	control_put(m, "path", state.path);
	control_put(m, "admin_token", state.admin_token);
	control_put(m, "chat_token", state.chat_token);
	control_put_number(m, "has_devices", lan_has_devices);
	put_fd(w, m, "dir", state.dir);
	put_fd(w, m, "lock", state.lock);
	put_fd(w, m, "web", program_web_fd);
	put_fd(w, m, "referrals", referrals_fd);
	put_fd(w, m, "cgroup", cgroup_root);
	write_take(w, m);
}

static void
read_server(const struct control_message *m)
{
	settings_init(&config);
	settings_receive(&config, m);
	boot = (struct boot){ xstrdup(control_get(m, "boot")),
		xstrdup(control_get(m, "link_key")),
		control_number(m, "started_at"),
		control_number(m, "last_instance") };
	state = (struct state){ xstrdup(control_get(m, "path")),
		get_fd(m, "dir"), get_fd(m, "lock"),
		xstrdup(control_get(m, "admin_token")),
		xstrdup(control_get(m, "chat_token")) };
	lan_has_devices = control_number(m, "has_devices") != 0;
	program_web_fd = get_fd(m, "web");
	referrals_fd = get_fd(m, "referrals");
	cgroup_root = get_fd(m, "cgroup");
}

static void
write_role(struct writer *w, enum role role)
{
	struct control_message *m = control_message("role");

	control_put(m, "role", role_name(role));
	put_fd(w, m, "listener", listeners[role]);
	put_fd(w, m, "program", program_fds[role]);
	if (role < DAEMON_COUNT)
		control_put_number(m, "restarts", daemon_restarts[role]);
	write_take(w, m);
}

static void
read_role(const struct control_message *m)
{
	enum role role = role_parse(control_get(m, "role"));

	if (role == ROLE_COUNT)
		return;
	listeners[role] = get_fd(m, "listener");
	program_fds[role] = get_fd(m, "program");
	if (role < DAEMON_COUNT)
		daemon_restarts[role] = control_number(m, "restarts");
}

static void
write_exposed(struct writer *w, const struct exposed *e)
{
	struct control_message *m = control_message("exposed");

	control_put(m, "name", e->name);
	control_put(m, "address", e->address);
	control_put_number(m, "port", e->port);
	put_fd(w, m, "listener", e->fd);
	write_take(w, m);
}

static void
read_exposed(const struct control_message *m)
{
	for (struct exposed *e = exposed; e < exposed + EXPOSED_COUNT; e++)
		if (strcmp(e->name, control_get(m, "name")) == 0) {
			e->fd = get_fd(m, "listener");
			e->address = xstrdup(control_get(m, "address"));
			e->port = control_number(m, "port");
		}
}

static void
write_process(struct writer *w, const struct process *p)
{
	struct control_message *m = process_describe(p);

	collector_finish(p->log);
	control_put_number(m, "child", p->child);
	control_put_number(m, "drained_at", p->drained_at);
	put_fd(w, m, "pidfd", p->pidfd);
	put_fd(w, m, "control", p->control ? control_fd(p->control) : -1);
	put_fd(w, m, "log", collector_fd(p->log));
	write_take(w, m);
}

static void
read_process(const struct control_message *m)
{
	process_adopt(
	    &(struct process){
		.role = role_parse(control_get(m, "role")),
		.instance = control_number(m, "instance"),
		.name = xstrdup(control_get(m, "name")),
		.agent = xstrdup(control_get(m, "agent")),
		.state = process_state_parse(control_get(m, "state")),
		.served = control_number(m, "served") != 0,
		.has_jobs = control_number(m, "jobs") != 0,
		.started_at = control_number(m, "started_at"),
		.drained_at = control_number(m, "drained_at"),
		.child = (pid_t)control_number(m, "child"),
		.pid = (pid_t)control_number(m, "pid"),
		.pidfd = get_fd(m, "pidfd"),
	    },
	    get_fd(m, "control"), get_fd(m, "log"));
}

static void
set_kept_flags(const struct writer *w, int flags)
{
	for (size_t i = 0; i < w->nkept; i++)
		fcntl(w->kept[i], F_SETFD, flags);
}

int
handoff_exec(const char *program, const struct control_message *request,
    struct error *err)
{
	fd_auto fd = memfd_create("handoff", 0);
	char_auto *number = xasprintf("%d", fd);
	struct writer w = { .fd = fd };
	const struct process *p;
	sigset_t all, before;

	write_server(&w);
	for (enum role role = 0; role < ROLE_COUNT; role++)
		write_role(&w, role);
	for (size_t i = 0; i < EXPOSED_COUNT; i++)
		if (exposed[i].fd >= 0)
			write_exposed(&w, &exposed[i]);
	TAILQ_FOREACH (p, &processes, entry)
		write_process(&w, p);
	write_take(&w, control_message_copy(request));

	/* Signals wait until the next program has its handlers. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	set_kept_flags(&w, 0);
	if (!w.failed && lseek(fd, 0, SEEK_SET) == 0 &&
	    setenv(VARIABLE, number, 1) == 0)
		execv(program, config_arguments(NULL));
	fail(err, ERR_SYSTEM, "cannot run %s: %m", program);
	unsetenv(VARIABLE);
	set_kept_flags(&w, FD_CLOEXEC);
	sigprocmask(SIG_SETMASK, &before, NULL);
	free(w.kept);
	return -1;
}

static struct control_message *
read_message(int fd)
{
	struct control_message *m = control_message("");

	if (read(fd, &m->size, sizeof(m->size)) != sizeof(m->size))
		fatal("the handoff from the last supervisor is cut short");
	m->bytes = xrealloc(m->bytes, m->size);
	if (read(fd, m->bytes, m->size) != (ssize_t)m->size)
		fatal("the handoff from the last supervisor is cut short");
	return m;
}

struct control_message *
handoff_receive(void)
{
	static const struct {
		const char *verb;
		void (*read)(const struct control_message *);
	} parts[] = {
		{ "server", read_server },
		{ "role", read_role },
		{ "exposed", read_exposed },
		{ "process", read_process },
	};
	const char *number = getenv(VARIABLE);

	if (number == NULL)
		return NULL;

	fd_auto fd = (int)strtol(number, NULL, 10);
	unsetenv(VARIABLE);
	for (;;) {
		struct control_message *m = read_message(fd);

		if (strcmp(m->bytes, "upgrade") == 0)
			return m;
		for (size_t i = 0; i < nitems(parts); i++)
			if (strcmp(m->bytes, parts[i].verb) == 0)
				parts[i].read(m);
		control_message_free(m);
	}
}
