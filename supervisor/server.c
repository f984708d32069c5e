#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/loop.h"
#include "supervisor/config.h"
#include "supervisor/exposed.h"
#include "supervisor/listeners.h"
#include "supervisor/process.h"
#include "supervisor/server.h"
#include "supervisor/systemd.h"

#define GRACE_MS 5000 /* for each step of a shutdown */

enum phase phase;

static struct timer *deadline;
static int64_t closes_at;
static char *failure;

static void
end_processes(void (*end)(struct process *))
{
	struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (phase == PHASE_STOPPING_JOURNAL || p->role != ROLE_JOURNALD)
			end(p);
	timer_start(deadline, GRACE_MS);
}

/* journald goes last, so that the others can finish what they tell it. */
void
server_process_exited(void)
{
	struct process *p;

	if (server_is_running())
		return;
	TAILQ_FOREACH (p, &processes, entry)
		if (p->role != ROLE_JOURNALD)
			return;
	if (phase == PHASE_STOPPING_PEERS) {
		phase = PHASE_STOPPING_JOURNAL;
		end_processes(process_stop);
	}
	if (TAILQ_EMPTY(&processes))
		event_base_loopbreak(loop);
}

void
server_turns_closed(void)
{
	if (!server_is_running())
		return;
	phase = PHASE_STOPPING_PEERS;
	end_processes(process_stop);
	server_process_exited();
}

static void
overdue(void *arg)
{
	if (phase == PHASE_CLOSING)
		server_turns_closed();
	else
		end_processes(process_kill);
}

void
server_journald_ready(void)
{
	if (phase != PHASE_CLOSING)
		return;

	struct control_message *m = control_message("closing");
	control_put_number(m, "wait_ms", closes_at - monotonic_ms());
	process_send_take(process_current(ROLE_JOURNALD, ""), m);
}

void
server_shut_down(void)
{
	int64_t wait_ms = phase == PHASE_SERVING ? config.drain_seconds * 1000 :
						   0;

	if (phase == PHASE_STARTING)
		server_turns_closed();
	if (!server_is_running())
		return;
	log_info("stopping");
	systemd_notify_stopping(wait_ms + 4 * (int64_t)GRACE_MS);
	phase = PHASE_CLOSING;
	closes_at = monotonic_ms() + wait_ms;
	server_journald_ready();
	timer_start(deadline, wait_ms + GRACE_MS);
}

void
server_abandon(const char *what, const char *reason)
{
	if (!server_is_running())
		return;
	if (strstr(reason, "bwrap: execvp") != NULL)
		log_info("the programs in libexec/muster must be whole, built "
			 "for this system, and executable by the sandboxes' "
			 "user (mode 755)");
	else if (config.sandbox &&
	    (strstr(reason, "bwrap:") || strstr(reason, "sandbox's mounts")))
		log_info("sandboxes need unprivileged user namespaces and "
			 "bubblewrap 0.8 or later: set the sysctls "
			 "user.max_user_namespaces above 0 and "
			 "kernel.unprivileged_userns_clone to 1, or give bwrap "
			 "an AppArmor profile with \"userns\". In a container "
			 "that confines Muster itself, use --sandbox off");
	failure = xasprintf("cannot start %s: %s", what, reason);
	phase = PHASE_STOPPING_JOURNAL;
	end_processes(process_kill);
	server_process_exited();
}

static void
announce_exposed(const char *what, const struct exposed *e)
{
	char_auto *where = e->fd >= 0 ? exposed_authority(e) : NULL;

	if (where != NULL)
		printf("%s on %s\n", what, where);
}

void
server_announce(void)
{
	phase = PHASE_SERVING;
	printf("Management API on http://127.0.0.1:%d\n"
	       "Chat on ws://127.0.0.1:%d/ws/chat\n",
	    listeners_port(listeners[ROLE_MGMTD]),
	    listeners_port(listeners[ROLE_CHANNELD]));
	announce_exposed("Phones, with TLS,", &exposed[EXPOSED_LAN]);
	announce_exposed("Webhooks", &exposed[EXPOSED_WEBHOOK]);
	puts("Server ready");
	fflush(stdout);
	systemd_notify("READY=1");
}

void
server_init(enum phase first)
{
	phase = first;
	deadline = timer_new(overdue, NULL);
}

bool
server_is_running(void)
{
	return phase <= PHASE_CLOSING;
}

int
server_end(void)
{
	if (failure != NULL)
		log_info("%s", failure);
	return failure != NULL;
}
