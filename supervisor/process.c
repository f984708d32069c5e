#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/engine_settings.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/workspace.h"
#include "supervisor/authorities.h"
#include "supervisor/cgroup.h"
#include "supervisor/collector.h"
#include "supervisor/config.h"
#include "supervisor/lan.h"
#include "supervisor/launch.h"
#include "supervisor/listeners.h"
#include "supervisor/prices.h"
#include "supervisor/process.h"
#include "supervisor/profile.h"
#include "supervisor/server.h"
#include "supervisor/standby.h"
#include "supervisor/state.h"
#include "supervisor/systemd.h"
#include "supervisor/tokens.h"
#include "supervisor/webhook.h"

/* bwrap reports a signal as a shell does. */
#define SIGNAL_STATUS 128

struct process_list processes = TAILQ_HEAD_INITIALIZER(processes);
struct boot boot;

static const struct process_handlers *handlers;
static const char *const states[] = { "starting", "ready", "draining",
	"ending" };

static bool
take_hello(struct process *p, const struct control_message *m)
{
	if (p->pid != 0 || strcmp(m->bytes, "hello") != 0)
		return false;
	p->pid = m->sender;
	p->pidfd = pidfd_open(p->pid, 0);
	return true;
}

static void
on_message(struct control_message *m, void *arg)
{
	struct process *p = arg;

	if (m == NULL) {
		control_free(&p->control);
	} else if (strcmp(m->bytes, "pong") == 0) {
		p->missed_pings = 0;
	} else if (take_hello(p, m)) {
		handlers->changed(p);
	} else
		handlers->message(p, m);
}

static void
put_socket(struct control_message *m, const char *key, const char *folder)
{
	char_auto *inside = launch_state_path(folder);
	char_auto *path = xasprintf("%s/socket", inside);

	control_put(m, key, path);
}

/* A file that has gone since the start must not stop every other provider. */
static void
put_authorities(struct control_message *m)
{
	error_auto err = { 0 };

	if (*config.ca_file != '\0' &&
	    (m->fd = authorities_open(config.ca_file, &err)) < 0)
		log_info("trusting only the system's authorities: %s", err.msg);
}

static struct control_message *
start_message(const struct process *p)
{
	const struct profile *profile = &profiles[p->role];
	struct control_message *m = config_message("start", profile->network);
	struct identity who = { p->role, p->instance, "" };

	control_put_number(m, "instance", p->instance);
	if (profile->network || profile->tools)
		put_authorities(m);
	if (profile->tools) {
		control_put_number(m, "cgroup", cgroup_root >= 0);
		return m;
	}

	memcpy(who.agent, p->agent, strnlen(p->agent, sizeof(who.agent) - 1));
	char_auto *token = token_mint(boot.link_key, &who);
	control_put(m, "token", token);
	control_put(m, "agent", p->agent);
	control_put(m, "boot", boot.id);
	control_put(m, "data_dir", state.path);
	control_put_number(m, "started_at", boot.started_at);
	control_put_number(m, "server_pid", getpid());
	control_put_number(m, "cold", phase == PHASE_STARTING);
	control_put_number(m, "rehearsal", options.rehearse != NULL);
	put_socket(m, "journal_socket", STATE_JOURNAL_RUN);
	put_socket(m, "egress_socket", STATE_EGRESS_RUN);

	char_auto *definitions = launch_state_path(DEFINITIONS);
	char_auto *logs = launch_state_path(STATE_LOGS);
	char_auto *engines = launch_state_path(ENGINES);
	control_put(m, "logs", logs);
	control_put(m, ENGINES, engines);
	control_put(m, "definitions", definitions);
	if (profile->link_key)
		control_put(m, "link_key", boot.link_key);
	if (profile->vault_key)
		control_put_number(m, "vault_key", systemd_has_key());
	tokens_put(m, p->role);
	return m;
}

static struct control_message *
referrals_message(void)
{
	struct control_message *m = control_message("referrals");

	m->fd = fcntl(referrals_fd, F_DUPFD_CLOEXEC, 0);
	return m;
}

static char *
label(const struct process *p)
{
	return xasprintf(
	    *p->name ? "%s[%s]" : "%s%s", role_name(p->role), p->name);
}

struct process *
process_adopt(const struct process *known, int control, int log)
{
	struct process *p = memcpy(xmalloc(sizeof(*p)), known, sizeof(*p));
	char_auto *prefix = label(p);

	p->control = control >= 0 ? control_open(control, on_message, p) : NULL;
	p->log = collector_open(log, prefix, p->agent);
	TAILQ_INSERT_TAIL(&processes, p, entry);
	return p;
}

struct control_message *
process_describe(const struct process *p)
{
	struct control_message *m = control_message("process");

	control_put(m, "role", role_name(p->role));
	control_put_number(m, "instance", p->instance);
	control_put(m, "name", p->name);
	control_put(m, "agent", p->agent);
	control_put(m, "state", states[p->state]);
	control_put_number(m, "served", p->served);
	control_put_number(m, "jobs", p->has_jobs);
	control_put_number(m, "pid", p->pid);
	control_put_number(m, "started_at", p->started_at);
	return m;
}

enum process_state
process_state_parse(const char *name)
{
	enum process_state found = PROCESS_STARTING;

	while (found < PROCESS_ENDING && strcmp(name, states[found]) != 0)
		found++;
	return found;
}

struct process *
process_start(enum role role, const char *name, const char *agent,
    const struct control_message *grants, struct error *err)
{
	struct launch wanted = { role, agent, grants, ++boot.last_instance };
	struct launched made;

	if (!(role == ROLE_AGENTD && standby_take(&made)) &&
	    launch(&wanted, &made, err) < 0)
		return NULL;

	struct process *p = process_adopt(
	    &(struct process){
		.role = role,
		.instance = wanted.instance,
		.name = xstrdup(name),
		.agent = xstrdup(agent),
		.started_at = now_ms(),
		.child = made.child,
		.pidfd = -1,
	    },
	    made.control, made.log);
	if (role == ROLE_AGENTD)
		standby_review();
	process_send_take(p, start_message(p));
	if (role == ROLE_JOURNALD)
		process_send_take(p, prices_message());
	if (role == ROLE_EGRESSD)
		process_send_take(p, referrals_message());
	if (role == ROLE_CHANNELD) {
		lan_tell(p);
		webhook_tell(p);
	}
	handlers->changed(p);
	return p;
}

struct process *
process_current(enum role role, const char *name)
{
	struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == role && p->state <= PROCESS_READY &&
		    strcmp(p->name, name) == 0)
			break;
	return p;
}

struct process *
process_find(int64_t instance)
{
	struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->instance == instance)
			break;
	return p;
}

void
process_set_state(struct process *p, enum process_state next)
{
	if (next <= p->state)
		return;
	p->state = next;
	handlers->changed(p);
}

void
process_send_take(struct process *p, struct control_message *m)
{
	if (p != NULL && p->control != NULL)
		control_send_take(p->control, m);
	else
		control_message_free(m);
}

void
process_drain(struct process *p, bool now)
{
	struct control_message *m = control_message("drain");

	control_put_number(m, "now", now);
	process_send_take(p, m);
	if (p->drained_at == 0)
		p->drained_at = monotonic_ms();
	process_set_state(p, PROCESS_DRAINING);
}

void
process_stop(struct process *p)
{
	process_send_take(p, control_message("stop"));
	process_set_state(p, PROCESS_ENDING);
}

/*
 * A program can outlive a bwrap that dies as it starts. After the shutdown its
 * hello is either here, and names it, or will fail, which makes it exit.
 */
static bool
kill_program(struct process *p)
{
	struct control_message *m = NULL;

	if (p->pid == 0 && p->control != NULL &&
	    shutdown(control_fd(p->control), SHUT_RD) == 0)
		m = control_receive(control_fd(p->control));
	if (m != NULL) {
		take_hello(p, m);
		control_message_free(m);
	}
	return p->pidfd >= 0 &&
	    pidfd_send_signal(p->pidfd, SIGKILL, NULL, 0) == 0;
}

/*
 * Killing a namespace's first process ends all in it, and only then does
 * bwrap exit. Before the hello, bwrap's death or the closed socket ends it.
 */
void
process_kill(struct process *p)
{
	if (!kill_program(p))
		kill(p->child, SIGKILL);
	kill(p->child, SIGCONT);
	control_free(&p->control);
	process_set_state(p, PROCESS_ENDING);
}

static char *
exit_reason(int status, const char *last_line)
{
	int code = WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) :
					 WEXITSTATUS(status);

	if (code == 0)
		return NULL;
	if (code > SIGNAL_STATUS)
		return xasprintf("killed by signal %d", code - SIGNAL_STATUS);
	return *last_line ? xstrdup(last_line) :
			    xasprintf("exit status %d", code);
}

static void
log_death(const struct process *p, const char *who, const char *reason)
{
	char_auto *text = xasprintf("%s died pid=%d: %s", who, p->pid, reason);

	log_as("musterd", p->agent, text);
}

static void
reaped(struct process *p, int status)
{
	char_auto *reason = exit_reason(status, collector_finish(p->log));
	char_auto *who = label(p);

	/* If bwrap alone was killed, the program may still be running. */
	kill_program(p);
	if (reason != NULL && p->state != PROCESS_ENDING)
		log_death(p, who, reason);
	else
		log_debug("%s ended pid=%d", who, p->pid);
	p->signalled = WIFSIGNALED(status) ||
	    WEXITSTATUS(status) > SIGNAL_STATUS;
	TAILQ_REMOVE(&processes, p, entry);
	if (p->role == ROLE_AGENTD)
		standby_review();
	if (p->role == ROLE_TOOLBOX)
		cgroup_remove(p->agent, p->instance);
	handlers->exited(p, reason);
	if (p->waiting != NULL)
		control_message_free(p->waiting);
	control_free(&p->control);
	collector_free(p->log);
	fd_closep(&p->pidfd);
	free(p->name);
	free(p->agent);
	free(p);
}

/*
 * If bwrap dies while it sets up, its own child waits for it for ever. That
 * one is still in bwrap's group, whose number is safe to use until the reaping.
 */
static void
reap(evutil_socket_t sig, short what, void *arg)
{
	const int peek = WEXITED | WNOHANG | WNOWAIT;
	struct process *p;
	int status;

	for (siginfo_t ended = { 0 };
	     waitid(P_ALL, 0, &ended, peek) == 0 && ended.si_pid != 0;
	     ended.si_pid = 0) {
		TAILQ_FOREACH (p, &processes, entry)
			if (p->child == ended.si_pid)
				break;
		if (p != NULL)
			kill(-p->child, SIGKILL);
		else
			standby_exited(ended.si_pid);
		waitpid(ended.si_pid, &status, 0);
		if (p != NULL)
			reaped(p, status);
	}
}

void
processes_init(const struct process_handlers *h)
{
	static struct event *exits;

	handlers = h;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	exits = evsignal_new(loop, SIGCHLD, reap, NULL);
	evsignal_add(exits, NULL);
	event_active(exits, EV_SIGNAL, 1);
}
