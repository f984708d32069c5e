#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/alloc.h"
#include "supervisor/answer.h"
#include "supervisor/cgroup.h"
#include "supervisor/exposed.h"
#include "supervisor/measure.h"
#include "supervisor/procfs.h"

static void
write_row(int fd, int64_t instance, const struct usage *u)
{
	dprintf(fd, "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
	    instance, u->memory, u->cpu_us, u->tasks);
}

static void
write_one(int fd, int64_t instance, pid_t pid)
{
	struct task t;

	if (procfs_read(pid, &t))
		write_row(fd, instance, &t.own);
}

static void
write_rows(int fd)
{
	struct census *census = NULL;
	const struct process *p;

	write_one(fd, 0, getpid());
	TAILQ_FOREACH (p, &processes, entry) {
		if (p->pid == 0)
			continue;
		if (p->role != ROLE_TOOLBOX) {
			write_one(fd, p->instance, p->pid);
			continue;
		}
		if (census == NULL)
			census = census_take();

		struct usage family = census_family(census, p->pid);
		write_row(fd, p->instance, &family);
	}
	census_free(census);
}

void
measure_processes(struct process *mgmtd, struct control_message *request)
{
	int fd = memfd_create("usage", MFD_CLOEXEC);
	error_auto err = { 0 };

	if (fd < 0)
		fail(&err, ERR_UNAVAILABLE, "cannot measure the processes: %m");
	else {
		write_rows(fd);
		lseek(fd, 0, SEEK_SET);
	}

	struct control_message *m = answer_to(request, &err);
	control_put(m, "limits", cgroup_root >= 0 ? "cgroup" : "rlimit");
	control_put(m, "limits_note", cgroup_absence());
	exposed_report(m);
	m->fd = fd;
	process_send_take(mgmtd, m);
}
