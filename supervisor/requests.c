#include <string.h>

#include "common/alloc.h"
#include "common/log.h"
#include "supervisor/config.h"
#include "supervisor/daemons.h"
#include "supervisor/lan.h"
#include "supervisor/measure.h"
#include "supervisor/operations.h"
#include "supervisor/reach.h"
#include "supervisor/rehearsal.h"
#include "supervisor/requests.h"
#include "supervisor/server.h"
#include "supervisor/stamp.h"
#include "supervisor/tokens.h"
#include "supervisor/toolboxes.h"
#include "supervisor/webhook.h"

static void
tell_journald_take(struct control_message *m)
{
	process_send_take(process_current(ROLE_JOURNALD, ""), m);
}

static void
describe(const struct process *p)
{
	struct control_message *m = process_describe(p);

	if (p->role < DAEMON_COUNT)
		control_put_number(m, "restarts", daemon_restarts[p->role]);
	tell_journald_take(m);
}

static void
changed(struct process *p)
{
	const struct process *each;

	if (p->role != ROLE_JOURNALD || p->state != PROCESS_STARTING ||
	    p->pid != 0) {
		describe(p);
		return;
	}
	/* A new journald knows nothing yet. */
	TAILQ_FOREACH (each, &processes, entry)
		describe(each);
	tell_journald_take(control_message("listed"));
}

/* instance is 0 if there never was a process. */
static void
report_exit(
    enum role role, int64_t instance, const char *name, const char *reason)
{
	struct control_message *m = control_message("exited");

	control_put(m, "role", role_name(role));
	control_put_number(m, "instance", instance);
	control_put(m, "name", name);
	if (reason != NULL)
		control_put(m, "reason", reason);
	tell_journald_take(m);
}

static void
spawn(struct process *journald, struct control_message *m)
{
	const char *name = control_get(m, "name");
	error_auto err = { 0 };

	if (!server_is_running() || process_current(ROLE_AGENTD, name) != NULL)
		return;
	if (!process_start(
		ROLE_AGENTD, name, control_get(m, "agent"), NULL, &err))
		report_exit(ROLE_AGENTD, 0, name, err.msg);
}

static void
end_process(struct process *journald, struct control_message *m)
{
	struct process *p = process_find(control_number(m, "instance"));

	if (p == NULL)
		return;
	/* Without a namespace, only a toolbox itself can end what it started.
	 */
	if (p->role == ROLE_TOOLBOX && !config.sandbox)
		process_stop(p);
	else
		process_kill(p);
}

static void
retire(struct process *journald, struct control_message *m)
{
	struct process *p = process_find(control_number(m, "instance"));

	if (p != NULL)
		process_drain(p, control_number(m, "now") != 0);
}

static void
ready(struct process *p, struct control_message *m)
{
	p->served = true;
	if (p->state != PROCESS_STARTING)
		return;
	process_set_state(p, PROCESS_READY);
	if (p->role == ROLE_JOURNALD && phase != PHASE_STARTING)
		server_journald_ready();
	if (p->role < DAEMON_COUNT)
		daemons_ready(p);
	else if (options.rehearse)
		rehearsal_review();
	else
		toolbox_ready(p);
}

/* The newest proxy, as a tunnel would keep one that an upgrade is replacing. */
static void
uplink(struct process *channeld, struct control_message *request)
{
	struct process *proxy = daemons_wake(ROLE_PROXY), *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (proxy != NULL && p->role == ROLE_PROXY &&
		    p->instance > proxy->instance)
			proxy = p;

	struct control_message *m = control_message("uplink");
	control_put_number(m, "holder", channeld->instance);
	m->fd = fd_steal(&request->fd);
	process_send_take(proxy, m);
}

static void
closed(struct process *journald, struct control_message *m)
{
	server_turns_closed();
}

static void
shut_down(struct process *mgmtd, struct control_message *m)
{
	server_shut_down();
}

static const struct {
	const char *verb;
	unsigned from;
	void (*run)(struct process *, struct control_message *);
} requests[] = {
	{ "ready", FROM_ANY, ready },
	{ "spawn", FROM_JOURNALD, spawn },
	{ "toolbox", FROM_JOURNALD, toolbox_open },
	{ "stamp", FROM_JOURNALD, stamp_workspace },
	{ "network", FROM_TOOLBOX, toolbox_connect },
	{ "jobs", FROM_TOOLBOX, toolbox_note_jobs },
	{ "retire", FROM_JOURNALD, retire },
	{ "kill", FROM_JOURNALD, end_process },
	{ "closed", FROM_JOURNALD, closed },
	{ "paired", FROM_CHANNELD, lan_paired },
	{ "uplink", FROM_CHANNELD, uplink },
	{ "pinned", FROM_CHANNELD, lan_pinned },
	{ "certified", FROM_CHANNELD, webhook_certified },
	{ "shutdown", FROM_MGMTD, shut_down },
	{ "restart", FROM_MGMTD, operation_restart },
	{ "upgrade", FROM_MGMTD, operation_upgrade },
	{ "rehearse", FROM_MGMTD, operation_rehearse },
	{ "rotate", FROM_MGMTD, tokens_rotate },
	{ "lan", FROM_MGMTD, lan_describe },
	{ "measure", FROM_MGMTD, measure_processes },
	{ "reach", FROM_MGMTD, reach_directory },
};

static void
dispatch(struct process *p, struct control_message *m)
{
	for (size_t i = 0; i < nitems(requests); i++)
		if (strcmp(m->bytes, requests[i].verb) == 0 &&
		    (requests[i].from & 1U << p->role)) {
			requests[i].run(p, m);
			return;
		}
	log_info("%s pid=%d made a request that is not its to make; ending it",
	    role_name(p->role), p->pid);
	process_kill(p);
}

static void
exited(struct process *p, const char *reason)
{
	report_exit(p->role, p->instance, p->name, reason);
	if (p->role < DAEMON_COUNT)
		daemons_exited(p, reason);
	else if (options.rehearse)
		server_abandon(
		    role_name(p->role), reason ? reason : "it exited");
	else
		toolbox_exited(p, reason);
	server_process_exited();
}

const struct process_handlers request_handlers = { changed, dispatch, exited };
