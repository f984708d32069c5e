#include <sys/param.h>

#include "common/child.h"
#include "common/sql.h"
#include "journald/children/caps.h"
#include "journald/notifications.h"
#include "journald/teams/executors.h"

/* Whatever is configured: a subtree is walked by recursion. */
#define DEPTH_MAX 16
#define CAP_MAX 1000000000

json_t *
delegation_setting(const json_t *config, const char *name)
{
	return json_object_get(json_object_get(config, "subagents"), name) ?:
	    json_object_get(json_object_get(config, "swarm"), name);
}

int64_t
child_cap(const json_t *config, enum child_cap cap)
{
	const struct {
		const char *name, *older;
		long otherwise;
	} caps[] = {
		[CAP_CONCURRENT] = { "maxConcurrent", "maxConcurrentWorkers",
		    settings.max_children },
		[CAP_PER_TURN] = { "maxPerTurn", "maxWorkersPerRun",
		    settings.max_spawns },
		[CAP_RUN_SECONDS] = { "maxRunSeconds", NULL,
		    settings.child_seconds },
		[CAP_MESSAGES] = { "maxSteersPerWorker", NULL,
		    settings.max_child_messages },
		[CAP_DEPTH] = { "maxDepth", NULL, settings.max_depth },
	};
	json_t *given = delegation_setting(config, caps[cap].name) ?:
	    delegation_setting(config, caps[cap].older);

	return MIN(
	    given != NULL ? json_integer_value(given) : caps[cap].otherwise,
	    cap == CAP_DEPTH ? DEPTH_MAX : CAP_MAX);
}

bool
caps_allow_spawning(const json_t *config)
{
	json_t *tools = json_object_get(config, "tools");

	return !json_is_false(delegation_setting(config, "enabled")) &&
	    (tools == NULL || json_array_size(tools) > 0) &&
	    json_get_integer(json_object_get(config, "child"), "depth") <
	    child_cap(config, CAP_DEPTH);
}

/* One that waits for children of its own has no process, and is not counted. */
static int64_t
working_children(int64_t about_to_wait)
{
	return sql_number(
	    "SELECT count(*) FROM child WHERE ended_at IS NULL"
	    " AND NOT " IS_EXECUTOR
	    " AND conversation != ? AND conversation NOT IN (SELECT parent"
	    " FROM child WHERE ended_at IS NULL AND call NOT NULL)",
	    "i", about_to_wait);
}

int
caps_check_run(
    int64_t parent, const json_t *config, bool waits, struct error *err)
{
	long long live = sql_number(
	    "SELECT count(*) FROM child WHERE parent = ? AND ended_at IS NULL"
	    " AND NOT " IS_EXECUTOR,
	    "i", parent);

	if (live >= child_cap(config, CAP_CONCURRENT))
		return fail(err, ERR_CONFLICT,
		    "this conversation is at its limit of %lld running "
		    "sub-agents "
		    "(maxConcurrent); wait for one to finish",
		    live);
	if (working_children(waits ? parent : 0) >=
	    settings.max_server_children)
		return fail(err, ERR_CONFLICT,
		    "the server is at its limit of %ld running sub-agents "
		    "(subagents.max_concurrent_global); try again later",
		    settings.max_server_children);
	if (!waits && live + notifications_count(parent) >= NOTIFICATIONS_MAX)
		return fail(err, ERR_CONFLICT,
		    "%d reports are waiting or to come; end the turn to get "
		    "them",
		    NOTIFICATIONS_MAX);
	return 0;
}
