#include "supervisor/operations.h"
#include "common/alloc.h"
#include "common/log.h"
#include "common/loop.h"
#include "supervisor/answer.h"
#include "supervisor/cgroup.h"
#include "supervisor/config.h"
#include "supervisor/daemons.h"
#include "supervisor/exposed.h"
#include "supervisor/handoff.h"
#include "supervisor/lan.h"
#include "supervisor/prices.h"
#include "supervisor/profile.h"
#include "supervisor/programs.h"
#include "supervisor/rehearsal.h"
#include "supervisor/server.h"
#include "supervisor/state.h"
#include "supervisor/webhook.h"

#define SETTLE_MS 10

/* The request in hand, with the instance that it is "from". */
static struct control_message *current;
static uint64_t rehearsed;
static struct timer *settle;

static void
answer(struct process *to, const struct control_message *request,
    const struct error *err)
{
	process_send_take(to, answer_to(request, err));
}

static void
finish(const char *failure)
{
	const char *role = control_get(current, "role");

	log_info("%s%s%s %s%s", current->bytes, *role ? " of " : "", role,
	    failure ? "failed: " : "done", failure ? failure : "");
	answer(process_find(control_number(current, "from")), current,
	    failure ? &(struct error){ ERR_CONFLICT, (char *)failure } : NULL);
	control_message_free(current);
	current = NULL;
}

static bool
begin(struct process *mgmtd, const struct control_message *request)
{
	error_auto err = { 0 };

	if (phase != PHASE_SERVING)
		fail(&err, ERR_UNAVAILABLE,
		    "the server is starting or stopping");
	else if (current != NULL)
		fail(&err, ERR_UNAVAILABLE,
		    "a restart, an upgrade or a check by muster doctor is "
		    "under way; try again when it ends");
	if (err.code != ERR_NONE) {
		answer(mgmtd, request, &err);
		return false;
	}
	current = control_message_copy(request);
	control_put_number(current, "from", mgmtd->instance);
	return true;
}

void
operation_restart(struct process *mgmtd, struct control_message *m)
{
	enum role role = role_parse(control_get(m, "role"));

	if (role >= DAEMON_COUNT)
		answer(mgmtd, m,
		    &(struct error){ ERR_NOT_FOUND,
			"the daemons are journald, mgmtd, channeld, egressd "
			"and "
			"proxy" });
	else if (begin(mgmtd, m))
		daemons_replace(1U << role, finish);
}

static void
refuse_upgrade(const char *why)
{
	char_auto *failure = xasprintf(
	    "%s; the running version goes on serving", why);

	finish(failure);
}

/* Messages that wait to be sent are in memory, which exec would lose. */
static void
hand_over(void *arg)
{
	error_auto err = { 0 };
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->control != NULL && control_is_busy(p->control)) {
			timer_start(settle, SETTLE_MS);
			return;
		}
	if (phase != PHASE_SERVING)
		finish("the server is stopping");
	else if (programs_fingerprint() != rehearsed)
		refuse_upgrade("the programs changed during their rehearsal");
	else if (handoff_exec(programs_own_path(), current, &err) < 0)
		refuse_upgrade(err.msg);
}

static void
after_rehearsal(const char *failure)
{
	if (failure != NULL) {
		char_auto *why = xasprintf("the rehearsal failed: %s", failure);

		refuse_upgrade(why);
		return;
	}
	if (settle == NULL)
		settle = timer_new(hand_over, NULL);
	timer_start(settle, 0);
}

void
operation_upgrade(struct process *mgmtd, struct control_message *m)
{
	error_auto err = { 0 };

	if (!begin(mgmtd, m))
		return;
	rehearsed = programs_fingerprint();
	if (rehearsal_run(programs_own_path(), after_rehearsal, &err) < 0)
		refuse_upgrade(err.msg);
}

void
operation_rehearse(struct process *mgmtd, struct control_message *m)
{
	error_auto err = { 0 };

	if (begin(mgmtd, m) &&
	    rehearsal_run(programs_own_path(), finish, &err) < 0)
		finish(err.msg);
}

/* Toolboxes stay as they are, with whatever runs in them, until they are idle.
 */
static void
daemons_upgraded(const char *failure)
{
	struct process *p;

	if (failure != NULL) {
		char_auto *why = xasprintf(
		    "%s; the upgrade stopped part of the way: remove the cause "
		    "or put the previous programs back, and upgrade again",
		    failure);

		finish(why);
		return;
	}
	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_AGENTD &&
		    p->instance <= control_number(current, "outdated"))
			process_drain(p, false);
	finish(NULL);
}

void
operation_finish_upgrade_take(struct control_message *request)
{
	current = request;
	control_put_number(current, "outdated", boot.last_instance);
	operation_reload();
	daemons_replace((1U << DAEMON_COUNT) - 1, daemons_upgraded);
}

static void
reload_prices(void)
{
	error_auto err = { 0 };

	if (prices_read(state.path, &err) < 0)
		log_info("prices not reloaded: %s", err.msg);
	else
		process_send_take(
		    process_current(ROLE_JOURNALD, ""), prices_message());
}

static void
reload_listeners(void)
{
	error_auto err = { 0 };

	if (lan_review(&err) < 0)
		log_info("%s", err.msg);
	if (webhook_review(&err) < 0)
		log_info("%s", err.msg);
	exposed_tell_all(lan_tell);
	exposed_tell_all(webhook_tell);
}

void
operation_reload(void)
{
	error_auto err = { 0 };
	struct settings next;
	struct process *p;

	reload_prices();
	if (config_read(&next, state.path, &err) < 0) {
		log_info("settings not reloaded: %s", err.msg);
		return;
	}
	for (size_t i = 0; settings_name(i) != NULL; i++)
		if (settings_keep_fixed(&next, &config, i))
			log_info("%s changes only at the next start",
			    settings_name(i));
	settings_clear(&config);
	config = next;
	log_init("musterd", config.verbose);
	TAILQ_FOREACH (p, &processes, entry)
		process_send_take(
		    p, config_message("settings", profiles[p->role].network));
	cgroups_reload();
	reload_listeners();
	log_info("settings reloaded");
}
