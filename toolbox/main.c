/*
 * muster-toolbox runs one conversation's tools. In a sandbox it is pid 1, so
 * its exit ends every process there; outside one it kills them itself.
 */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/log.h"
#include "common/loop.h"
#include "toolbox/authorities.h"
#include "toolbox/dial.h"
#include "toolbox/engine/host.h"
#include "toolbox/engine/program.h"
#include "toolbox/environment.h"
#include "toolbox/family.h"
#include "toolbox/holder.h"
#include "toolbox/limits.h"
#include "toolbox/mcp/client.h"
#include "toolbox/network.h"
#include "toolbox/pty.h"
#include "toolbox/secrets.h"

static struct timer *idle;
static struct event *child_ended;
static bool leaving, reported_jobs;

/* So that we are among the last to be ended for want of places. */
static void
report_jobs(bool live)
{
	if (live == reported_jobs)
		return;
	reported_jobs = live;

	struct control_message *m = control_message("jobs");
	control_put_number(m, "live", live);
	child_send_take(m);
}

/* A running call has a worker, so it counts as family. An MCP server does not.
 */
static void
review_idleness(void)
{
	bool busy = pty_serves() ? pty_is_running() :
	    mcp_serves()	 ? mcp_busy() :
				   program_exists() || family_reap();

	report_jobs(busy);
	if (busy || holder_attached())
		timer_stop(idle);
	else if (!timer_running(idle))
		timer_start(idle, settings.toolbox_idle_seconds * 1000);
}

static void
on_idle(void *arg)
{
	child_stop();
}

static void
on_sigchld(evutil_socket_t sig, short what, void *arg)
{
	review_idleness();
}

static void
attach(struct control_message *m)
{
	if (leaving)
		return;
	mcp_init(review_idleness);
	if (m->fd >= 0 && !secrets_defer(m, attach))
		holder_attach(fd_steal(&m->fd), control_number(m, "epoch"),
		    control_number(m, "once") ? child_stop : review_idleness);
	review_idleness();
}

static void
take_variables(struct control_message *m)
{
	environment_grant(m);
	pty_start(m, holder_announce);
	reported_jobs |= pty_serves(); /* as the supervisor assumes */
	review_idleness();
}

static void
drain(struct control_message *m)
{
	child_stop();
}

int
main(void)
{
	static const struct child_verb verbs[] = {
		{ "attach", attach },
		{ "dial", dial_start },
		{ "drain", drain },
		{ "secrets", secrets_expect },
		{ "variables", take_variables },
		{ 0 },
	};

	fcntl(CHILD_FD_WEB, F_SETFD, FD_CLOEXEC);
	limits_volunteer();
	child_init(verbs);
	/* So that ? in a glob is a character rather than a byte. */
	setlocale(LC_CTYPE, "C.UTF-8");
	family_adopt();
	network_open();
	authorities_install(child_descriptor());
	host_init(review_idleness);
	idle = timer_new(on_idle, NULL);
	child_ended = evsignal_new(loop, SIGCHLD, on_sigchld, NULL);
	evsignal_add(child_ended, NULL);
	review_idleness();
	child_ready();

	int status = child_run();
	leaving = true;
	mcp_leave();
	if (!family_kill())
		log_info("some processes could not be killed");
	return status;
}
