#include <string.h>
#include <sys/socket.h>

#include "common/alloc.h"
#include "common/places.h"
#include "common/terminals.h"
#include "supervisor/config.h"
#include "supervisor/daemons.h"
#include "supervisor/server.h"
#include "supervisor/toolboxes.h"

#define SURVEYS_MAX 16

/* Each has places of its own, as a turn may hold the last of the first kind. */
enum pool {
	POOL_TURNS,
	POOL_SURVEYS,
	POOL_TERMINALS
};

/* With neither a socket nor an error, the holder asks again in a moment. */
static void
answer_holder(const struct control_message *request, int64_t toolbox, int fd,
    const char *error)
{
	struct control_message *m = control_message("toolbox");

	control_put(m, "turn", control_get(request, "turn"));
	control_put(m, "epoch", control_get(request, "epoch"));
	control_put(m, "part", control_get(request, "part"));
	control_put_number(m, "instance", toolbox);
	control_put(m, "error", error);
	m->fd = fd;
	process_send_take(process_find(control_number(request, "holder")), m);
}

static enum pool
pool_of(const char *name)
{
	if (strncmp(name, SURVEY_OWNER, strlen(SURVEY_OWNER)) == 0)
		return POOL_SURVEYS;
	return is_terminal_toolbox(name) ? POOL_TERMINALS : POOL_TURNS;
}

static void
defer(const struct control_message *request)
{
	answer_holder(request, 0, -1, "");
	if (pool_of(control_get(request, "name")) != POOL_TURNS)
		return;

	struct control_message *m = control_message("crowded");
	control_put(m, "name", control_get(request, "name"));
	process_send_take(process_current(ROLE_JOURNALD, ""), m);
}

/* We only join the two, and never see a value. */
static int
connect_egressd(struct process *toolbox, const struct control_message *request)
{
	int pair[2];

	if (control_next(request, "secret", NULL) == NULL)
		return 0;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;

	struct control_message *from = control_message("secrets");
	struct control_message *to = control_message("secrets");
	control_put_all(from, "secret", request);
	from->fd = pair[0];
	to->fd = pair[1];
	process_send_take(process_current(ROLE_EGRESSD, ""), from);
	process_send_take(toolbox, to);
	return 0;
}

static void
connect_holder(struct process *toolbox, const struct control_message *request)
{
	int pair[2];

	if (connect_egressd(toolbox, request) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
		defer(request);
		return;
	}

	struct control_message *m = control_message("attach");
	control_put(m, "epoch", control_get(request, "epoch"));
	control_put_all(m, "once", request);
	m->fd = pair[0];
	process_send_take(toolbox, m);
	answer_holder(request, toolbox->instance, pair[1], "");
}

/* For a preview. It leaves the toolbox's link alone, and starts no toolbox. */
static void
dial(struct process *toolbox, const struct control_message *request)
{
	int pair[2];

	if (toolbox == NULL || toolbox->state != PROCESS_READY ||
	    toolbox->control == NULL || control_is_busy(toolbox->control) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
		answer_holder(request, 0, -1, "");
		return;
	}

	struct control_message *m = control_message("dial");
	control_put(m, "port", control_get(request, "dial"));
	m->fd = pair[0];
	process_send_take(toolbox, m);
	answer_holder(request, toolbox->instance, pair[1], "");
}

static struct process *
start(const struct control_message *request, struct error *err)
{
	static const char *const passed[] = { "variable", "skills", "port",
		"definitions", "command", "cols", "rows" };
	const long places[] = { [POOL_TURNS] = config.max_toolboxes,
		[POOL_SURVEYS] = SURVEYS_MAX,
		[POOL_TERMINALS] = TERMINALS_MAX };
	enum pool pool = pool_of(control_get(request, "name"));
	struct process *p;
	long count = 0;

	TAILQ_FOREACH (p, &processes, entry)
		count += p->role == ROLE_TOOLBOX && pool_of(p->name) == pool;
	if (count >= places[pool]) {
		fail(err, ERR_UNAVAILABLE, "too many toolboxes");
		return NULL;
	}
	p = process_start(ROLE_TOOLBOX, control_get(request, "name"),
	    control_get(request, "agent"), request, err);

	/* Or a new terminal would seem to have ended, until it said otherwise.
	 */
	if (p != NULL)
		p->has_jobs = pool == POOL_TERMINALS;

	struct control_message *m = control_message("variables");
	for (size_t i = 0; i < nitems(passed); i++)
		control_put_all(m, passed[i], request);
	process_send_take(p, m);
	return p;
}

void
toolbox_open(struct process *journald, struct control_message *m)
{
	struct process *p = process_current(
	    ROLE_TOOLBOX, control_get(m, "name"));
	error_auto err = { 0 };

	if (!server_is_running())
		return;
	if (control_number(m, "dial") != 0)
		dial(p, m);
	else if (p == NULL && control_number(m, "existing"))
		defer(m);
	else if (p == NULL && (p = start(m, &err)) == NULL) {
		if (err.code == ERR_UNAVAILABLE)
			defer(m);
		else
			answer_holder(m, 0, -1, err.msg);
	} else if (p->state == PROCESS_READY)
		connect_holder(p, m);
	else {
		if (p->waiting != NULL)
			control_message_free(p->waiting);
		p->waiting = control_message_copy(m);
	}
}

void
toolbox_ready(struct process *p)
{
	if (p->waiting == NULL)
		return;
	connect_holder(p, p->waiting);
	control_message_free(p->waiting);
	p->waiting = NULL;
}

/* One that was killed may well start next time; one that gave a reason will
 * not. */
void
toolbox_exited(struct process *p, const char *reason)
{
	if (p->waiting != NULL)
		answer_holder(p->waiting, p->instance, -1,
		    reason != NULL && !p->signalled ? reason : "");
}

/* A line that is dropped here closes, and its toolbox tries again. */
void
toolbox_connect(struct process *toolbox, struct control_message *request)
{
	struct process *proxy = daemons_wake(ROLE_PROXY);

	if (proxy == NULL || proxy->control == NULL ||
	    control_is_busy(proxy->control))
		return;

	struct control_message *m = control_message("network");
	control_put(m, "name", toolbox->name);
	control_put_number(m, "instance", toolbox->instance);
	m->fd = fd_steal(&request->fd);
	process_send_take(proxy, m);
}

/* It is only a hint, so no toolbox may fill journald's queue with it. */
void
toolbox_note_jobs(struct process *toolbox, struct control_message *m)
{
	struct process *journald = process_current(ROLE_JOURNALD, "");

	toolbox->has_jobs = control_number(m, "live") != 0;
	if (journald != NULL && journald->control != NULL &&
	    !control_is_busy(journald->control))
		process_send_take(journald, process_describe(toolbox));
}
