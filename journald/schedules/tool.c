#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/sql.h"
#include "journald/calls.h"
#include "journald/schedules/records.h"
#include "journald/schedules/runs.h"
#include "journald/schedules/tool.h"

/* Of an agent's own that have not finished. */
#define PER_CONVERSATION 20
#define PER_AGENT 100

#define GAP_MINUTES_MIN 5

bool
schedules_suit(int64_t conversation)
{
	return sql_number(
	    "SELECT kind = 'user' FROM conversation WHERE key = ?", "i",
	    conversation);
}

static void
describe(struct evbuffer *out, int64_t key)
{
	json_auto_t *s = schedule_summary(key);
	const char *every = json_get_string(s, "every");
	const char *cron = json_get_string(s, "cron");
	const char *next = json_get_string(s, "nextAt");
	const char *last = json_get_string(
	    json_object_get(s, "lastRun"), "status");
	char_auto *when = next != NULL ?
	    timing_show(json_get_string(s, "timeZone"), timestamp_parse(next)) :
	    NULL;

	evbuffer_add_printf(out, "%s: %s%s, by %s; %s%s%s%s: %s\n",
	    json_get_string(s, "id"),
	    every    ? "every " :
		cron ? "cron " :
		       "",
	    every    ?:
		cron ?:
		       "once",
	    json_get_equals(s, "author", "agent") ? "you" : "the operator",
	    when != NULL ? "next " : "", when ?: json_get_string(s, "state"),
	    last != NULL ? "; last run " : "", last ?: "",
	    json_get_string(s, "preview"));
}

static int
check_limits(
    const struct request *req, const struct schedule *s, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT count(*), total(conversation = ?) FROM schedule s"
	    " CROSS JOIN conversation c ON c.key = conversation"
	    " WHERE author = 'agent' AND agent = ? AND " SCHEDULE_IS_LIVE,
	    "is", s->conversation, req->from->agent);

	if (sql_row(q) &&
	    (sqlite3_column_int(q, 0) >= PER_AGENT ||
		sqlite3_column_int(q, 1) >= PER_CONVERSATION))
		return fail(err, ERR_CONFLICT,
		    "you can have %d schedules in a conversation, and %d in "
		    "all; remove one",
		    PER_CONVERSATION, PER_AGENT);
	if (!timing_repeats(&s->timing))
		return 0;
	if (s->unasked)
		return fail(err, ERR_DENIED,
		    "no user began this turn, so it can add only a schedule "
		    "that runs once");
	if (timing_shortest_gap(&s->timing) < GAP_MINUTES_MIN * MINUTE_MS)
		return fail(err, ERR_INVALID,
		    "runs must be at least %d minutes apart", GAP_MINUTES_MIN);
	return 0;
}

static int
add(struct request *req, const struct tool_use *use, struct evbuffer *out,
    struct error *err)
{
	struct schedule s = { use->lease.conversation, .author = "agent",
		.unasked = sql_number(
		    "SELECT origin != 'user' FROM turn WHERE key = ?", "i",
		    use->lease.turn) };

	if (schedule_read(use->input, req->now, &s, err) < 0 ||
	    check_limits(req, &s, err) < 0)
		return -1;
	buffer_add_string(out, "Added ");
	describe(out, schedule_store(req, &s));
	return 0;
}

static int
list(struct request *req, const struct tool_use *use, struct evbuffer *out,
    struct error *err)
{
	stmt_auto *q = sql_bind("SELECT key FROM schedule s WHERE conversation "
				"= ? AND " SCHEDULE_IS_LIVE " ORDER BY key",
	    "i", use->lease.conversation);

	while (sql_row(q))
		describe(out, sqlite3_column_int64(q, 0));
	if (evbuffer_get_length(out) == 0)
		buffer_add_string(out, "This conversation has no schedules.\n");
	return 0;
}

static int
remove_own(struct request *req, const struct tool_use *use,
    struct evbuffer *out, struct error *err)
{
	const char *id = json_get_string(use->input, "id");
	int64_t key = sql_number(
	    "SELECT key FROM schedule WHERE id = ? AND conversation = ?", "si",
	    id, use->lease.conversation);

	if (key == 0)
		return fail(err, ERR_NOT_FOUND,
		    "this conversation has no schedule with that id");
	if (sql_number("SELECT author != 'agent' FROM schedule WHERE key = ?",
		"i", key))
		return fail(err, ERR_DENIED,
		    "the operator added that one, and can remove it with "
		    "`muster schedule remove %s`",
		    id);
	schedule_erase(req, key);
	evbuffer_add_printf(out, "Removed %s.\n", id);
	return 0;
}

static const struct {
	const char *name;
	int (*run)(struct request *, const struct tool_use *, struct evbuffer *,
	    struct error *);
} actions[] = {
	{ "add", add },
	{ "list", list },
	{ "remove", remove_own },
};

json_t *
schedule_tool(
    struct request *req, const struct tool_use *use, struct error *err)
{
	const json_t *input = tool_input(use);
	buffer_auto *out = evbuffer_new();
	size_t i = 0;

	while (i < nitems(actions) &&
	    !json_get_equals(input, "action", actions[i].name))
		i++;
	if (!schedules_suit(use->lease.conversation))
		fail(err, ERR_DENIED,
		    "this kind of conversation cannot have schedules");
	else if (i == nitems(actions))
		fail(err, ERR_INVALID, "action must be add, list or remove");
	if (err->code != ERR_NONE || actions[i].run(req, use, out, err) < 0)
		return NULL;

	char_auto *text = buffer_string(out);
	char_auto *now = timing_show(
	    json_get_string(input, "timeZone"), req->now);
	return call_result(false, "%sIt is now %s.", text, now);
}
