#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/log.h"
#include "common/loop.h"
#include "common/places.h"
#include "common/sql.h"
#include "common/terminals.h"
#include "journald/commit.h"
#include "journald/eviction.h"
#include "journald/leases.h"
#include "journald/mcp.h"
#include "journald/oneoffs.h"
#include "journald/peers.h"
#include "journald/processes.h"
#include "journald/scheduler.h"
#include "journald/server.h"
#include "journald/surface/terminals.h"

/* A crowd of sandboxes starting at once would starve the running turns. */
#define STARTING_MAX 8
#define RESPAWN_PAUSE_MS 100
#define TERMINAL_REVIEW_MS 100

static struct timer *pass, *review, *terminal_review, *drain;
static bool has_terminals;

/* The names of the agentds that were asked for, and are not yet ready. */
static json_t *starting;

/* An array is a field that repeats. */
static void
put_field(struct control_message *m, const char *key, const json_t *value)
{
	if (json_is_string(value))
		control_put(m, key, json_string_value(value));
	else if (!json_is_array(value))
		control_put_number(m, key, json_integer_value(value));
	for (size_t i = 0; i < json_array_size(value); i++)
		control_put(
		    m, key, json_string_value(json_array_get(value, i)));
}

void
scheduler_ask_supervisor(json_t *request)
{
	struct control_message *m = control_message(
	    json_get_string(request, "verb"));
	const char *key;
	json_t *value;

	json_object_foreach (request, key, value)
		put_field(m, key, value);
	child_send_take(m);
}

static void
ask_about(const char *verb, const struct process *p, bool now)
{
	json_auto_t *request = json_pack(
	    "{s:s,s:I,s:i}", "verb", verb, "instance", p->instance, "now", now);

	scheduler_ask_supervisor(request);
}

static void
spawn(const char *name, const char *agent)
{
	json_auto_t *request = json_pack(
	    "{s:s,s:s,s:s}", "verb", "spawn", "name", name, "agent", agent);

	scheduler_ask_supervisor(request);
}

/* The key of the oldest turn that it runs or is about to; 0 if it is idle. */
static int64_t
oldest_turn(const struct process *p)
{
	return sql_number("SELECT min(turn) FROM lease WHERE holder = ?"
			  " OR (holder IS NULL AND agent = ? AND " LEASE_PROCESS
			  " = ? AND ?)",
	    "issb", p->instance, p->owner, p->name, p->current);
}

/* Returns how many more places are wanted. */
static long
retire_where(long wanted, int64_t oldest_from, int64_t oldest_to)
{
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry) {
		if (wanted == 0)
			break;

		int64_t oldest = p->role == ROLE_AGENTD ? oldest_turn(p) : -1;
		if (oldest < oldest_from || oldest > oldest_to)
			continue;
		if (p->current)
			ask_about("retire", p, false);
		wanted--;
	}
	return wanted;
}

/*
 * At the limit, places go to the oldest turns. Idle processes give theirs up
 * first, then those whose turns all came after the first that has no place.
 */
static void
make_room(long wanted, int64_t first_unplaced)
{
	retire_where(retire_where(wanted, 0, 0), first_unplaced, INT64_MAX);
}

static long
agentds_promised(void)
{
	long count = (long)processes_count(ROLE_AGENTD);
	const char *name;
	json_t *value;

	json_object_foreach (starting, name, value)
		count += process_current_agentd(name) == NULL;
	return count;
}

static void
check_reads(void)
{
	error_auto err = { 0 };

	if (sql_collect(&err) < 0)
		fatal("cannot read the journal: %s", err.msg);
}

static void
place_waiting_turns(void *arg)
{
	stmt_auto *q = sql_bind("SELECT " LEASE_PROCESS
				" AS name, agent, min(turn)"
				" FROM lease WHERE holder IS NULL"
				" GROUP BY name ORDER BY min(turn)",
	    "");
	long room = settings.max_agent_processes - agentds_promised();
	json_auto_t *work = json_pack("{s:s}", "push", "work");
	int64_t first_unplaced = INT64_MAX;

	while (sql_row(q)) {
		const char *name = sql_text(q, 0);
		const struct process *p = process_current_agentd(name);

		if (p != NULL)
			peers_push(p->instance, work);
		if (p != NULL || json_object_get(starting, name) != NULL)
			continue;
		if (room-- <= 0 && first_unplaced == INT64_MAX)
			first_unplaced = sqlite3_column_int64(q, 2);
		if (room < 0 || json_object_size(starting) >= STARTING_MAX)
			continue;
		json_object_set(starting, name, json_true());
		spawn(name, sql_text(q, 1));
	}
	if (room < 0)
		make_room(-room, first_unplaced);
	if (server.closing &&
	    !sql_number("SELECT 1 FROM lease WHERE NOT " LEASE_LASTS, ""))
		child_send_take(control_message("closed"));
	check_reads();
}

static void
review_agentd(const struct process *p)
{
	const char *turn = strchr(p->name, '.');
	stmt_auto *q = sql_bind(
	    "SELECT status != 'disabled' AND retired < ?1, hurried >= ?1"
	    " FROM agent WHERE id = ?",
	    "is", p->instance, p->owner);
	bool found = sql_row(q);
	bool now = found && sqlite3_column_int(q, 1);
	bool wanted = (found ? sqlite3_column_int(q, 0) :
			       strcmp(p->owner, NO_AGENT) == 0) &&
	    (turn == NULL ||
		sql_number(
		    "SELECT 1 FROM lease WHERE turn = ? AND holder IS NOT -1",
		    "s", turn + 1));

	if (now || (!wanted && p->current))
		ask_about("retire", p, now);
}

static int64_t
terminal_key(const char *name)
{
	return -strtoll(name, NULL, 10);
}

static bool
toolbox_is_wanted(const struct process *p)
{
	if (is_terminal_toolbox(p->name))
		return terminal_is_wanted(terminal_key(p->name));
	return strcmp(p->owner, SURVEY_OWNER) == 0 ||
	    sql_number("SELECT ? || '.' GLOB key || '.' || toolbox || '.*'"
		       " FROM conversation WHERE key = ?",
		"ss", p->name, p->owner);
}

static void
review_process(const struct process *p)
{
	if (server.rehearsal)
		return;
	if (p->role == ROLE_TOOLBOX && p->current && !toolbox_is_wanted(p))
		ask_about(mcp_is_remote(p->name) ? "retire" : "kill", p, true);
	if (p->role == ROLE_AGENTD)
		review_agentd(p);
	check_reads();
}

static void
review_all(void *arg)
{
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		review_process(p);
}

static void
review_terminals(void *arg)
{
	const struct process *p;

	has_terminals = false;
	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_TOOLBOX && is_terminal_toolbox(p->name)) {
			has_terminals = true;
			review_process(p);
		}
}

static void
note_terminal(const char *name, bool gone)
{
	commit_submit_take(batch_own_take("terminal.changed",
	    json_pack("{s:I,s:b}", "key", terminal_key(name), "gone", gone)));
}

static void
drain_over(void *arg)
{
	commit_submit_take(batch_own_take("recover.close", NULL));
}

void
scheduler_init(void)
{
	pass = timer_new(place_waiting_turns, NULL);
	review = timer_new(review_all, NULL);
	terminal_review = timer_new(review_terminals, NULL);
	drain = timer_new(drain_over, NULL);
	starting = json_object();
}

void
scheduler_wake(void)
{
	if (!timer_running(pass))
		timer_start(pass, 0);
}

void
scheduler_review_processes(void)
{
	timer_start(review, 0);
}

void
scheduler_records_changed(void)
{
	if (has_terminals && !timer_running(terminal_review))
		timer_start(terminal_review, TERMINAL_REVIEW_MS);
}

/* The supervisor ignores this unless it has heard "retire" first. */
void
scheduler_prestart(const char *agent)
{
	review_all(NULL);
	if (agentds_promised() < settings.max_agent_processes)
		spawn(agent, agent);
}

void
scheduler_free_toolbox(struct control_message *m)
{
	const struct process *p = eviction_choose(control_get(m, "name"));

	if (p != NULL && p->current)
		ask_about("kill", p, true);
	check_reads();
}

void
scheduler_process_changed(struct control_message *m)
{
	const struct process *p = process_note(m);
	bool terminal = p->role == ROLE_TOOLBOX && is_terminal_toolbox(p->name);

	has_terminals |= terminal;
	if (!server.recovered)
		return;
	review_process(p);
	if (terminal && p->served)
		note_terminal(p->name, false);
	if (p->role == ROLE_AGENTD && strcmp(p->state, "starting") != 0) {
		json_object_del(starting, p->name);
		scheduler_wake();
	}
}

void
scheduler_process_exited(struct control_message *m)
{
	int64_t instance = control_number(m, "instance");
	struct process *p = process_find(instance);
	enum role role = role_parse(control_get(m, "role"));
	const char *name = control_get(m, "name");
	const char *reason = control_get(m, "reason");
	bool served = p != NULL && p->served;

	if (p != NULL)
		process_forget(p);
	if (role == ROLE_TOOLBOX && is_terminal_toolbox(name) &&
	    server.recovered)
		note_terminal(name, true);
	if (role == ROLE_TOOLBOX)
		return;
	peers_drop(instance);
	if (role == ROLE_AGENTD && !served) {
		json_object_del(starting, name);
		timer_start(pass, RESPAWN_PAUSE_MS);
	}
	/* The supervisor lacked descriptors or processes, which is no turn's
	 * fault. */
	if (instance == 0) {
		make_room(1, INT64_MAX);
		scheduler_free_toolbox(m);
		return;
	}
	commit_submit_take(batch_own_take("recover.exit",
	    json_pack("{s:I,s:s*,s:o*,s:b}", "instance", instance, "name",
		role == ROLE_AGENTD ? name : NULL, "reason",
		*reason ? json_clean_string(reason, strlen(reason)) : NULL,
		"served", served)));
}

void
scheduler_close(struct control_message *m)
{
	server.closing = true;
	timer_start(drain, control_number(m, "wait_ms"));
	scheduler_wake();
}
