/* Schedules on a real database, with a clock that the tests set. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/sql.h"
#include "journald/conversations.h"
#include "journald/due.h"
#include "journald/events.h"
#include "journald/inbox.h"
#include "journald/methods.h"
#include "journald/notifications.h"
#include "journald/schedules/timing.h"
#include "journald/schema.h"
#include "journald/tools.h"

#include <cmocka.h>

#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define MIDNIGHT (20644 * DAY_MS)
#define CHAIN_MAX 3
#define CONVERSATION 1

static struct identity mgmtd = { ROLE_MGMTD, .agent = "a" };
static struct request req;

/* Gives the error's code. The result is in req. */
static enum errcode
call_take(const char *method, json_t *params)
{
	error_auto err = { 0 };

	json_object_clear(req.result);
	req.params = params;
	method_find(method, ROLE_MGMTD)->run(&req, &err);
	req.params = NULL;
	json_decref(params);
	return err.code;
}

static enum errcode
add(const char *kind, const char *value)
{
	return call_take("schedule.add",
	    json_pack("{s:{s:s,s:s,s:s,s:s}}", "body", "conversationId", "c",
		"prompt", "Report.", "timeZone", "UTC", kind, value));
}

static enum errcode
call_on_first(const char *method)
{
	char_auto *id = sql_string("SELECT id FROM schedule ORDER BY key", "");

	return call_take(method, json_pack("{s:s}", "id", id));
}

static int64_t
live_turn(void)
{
	return conversation_live_turn(CONVERSATION);
}

static bool
agent_adds(const char *kind, const char *value)
{
	json_auto_t *input = json_pack("{s:s,s:s,s:s,s:s}", "action", "add",
	    "prompt", "Again.", "timeZone", "UTC", kind, value);
	json_auto_t *result = tool_run(&req, "schedule",
	    &(struct tool_use){
		{ .turn = live_turn(), .conversation = CONVERSATION },
		.input = input });

	return !json_get_bool(result, "isError");
}

static void
user_speaks(void)
{
	struct part part = part_of_string(
	    "{\"type\":\"user\",\"text\":\"Hi\"}");

	turn_open(&req, CONVERSATION,
	    &(struct message){ .origin = "user", .parts = &part, .nparts = 1 });
}

static void
finish(void)
{
	assert_int_not_equal(live_turn(), 0);
	turn_end(&req, live_turn(), OUTCOME_COMPLETED, NULL);
}

static void
report_comes(void)
{
	notification_add(
	    &req, &(struct notification){ CONVERSATION, .text = "Done." });
	inbox_advance(&req, CONVERSATION);
}

static void
move_clock(int64_t ms)
{
	error_auto err = { 0 };

	req.now += ms;
	due_run(&req, &err);
}

/* Of the first schedule, newest first, as in "running+2 completed". */
static void
assert_runs(const char *expected)
{
	buffer_auto *seen = evbuffer_new();
	json_t *run;
	size_t i;

	assert_int_equal(call_on_first("schedule.get"), ERR_NONE);
	json_array_foreach (json_object_get(req.result, "runs"), i, run) {
		evbuffer_add_printf(seen, "%s%s", i > 0 ? " " : "",
		    json_get_string(run, "status"));
		if (json_get_integer(run, "skipped") > 0)
			evbuffer_add_printf(
			    seen, "+%lld", json_get_integer(run, "skipped"));
	}

	char_auto *text = buffer_string(seen);
	assert_string_equal(text, expected);
}

static int
open_journal(void **state)
{
	error_auto err = { 0 };

	settings.max_chain = CHAIN_MAX;
	req = (struct request){ &mgmtd, MIDNIGHT, .result = json_object(),
		.result_parts = evbuffer_new(), .hints = json_array() };
	if (sql_open(":memory:", true, &err) < 0 ||
	    schema_prepare(NULL, &err) < 0)
		return -1;
	events_init();
	sql_script("INSERT INTO agent (id, name, status, registered_at, config)"
		   " VALUES ('a', 'a', 'active', 0, '{}');"
		   "INSERT INTO conversation (id, kind, agent, title,"
		   " created_at, updated_at)"
		   " VALUES ('c', 'user', 'a', 'Title', 0, 0)");
	return sql_collect(&err);
}

static int
close_journal(void **state)
{
	error_auto err = { 0 };
	int result = sql_collect(&err);

	if (result < 0)
		print_error("%s\n", err.msg);
	json_decref(req.result);
	json_decref(req.hints);
	evbuffer_free(req.result_parts);
	sql_close();
	return result;
}

static void
missed_times_make_one_run_and_the_pace_is_kept(void **state)
{
	add("every", "1h");
	move_clock(HOUR_MS - 1);
	assert_runs("");
	move_clock(30 * DAY_MS + 10 * MINUTE_MS);
	finish();
	move_clock(0);
	assert_runs("completed");
	assert_int_equal(due_next(), MIDNIGHT + 30 * DAY_MS + 2 * HOUR_MS);
}

static void
runs_neither_overlap_nor_pile_up(void **state)
{
	add("every", "1h");
	user_speaks();
	for (int i = 0; i < 3; i++)
		move_clock(HOUR_MS);
	assert_runs("waiting+2");
	finish();
	move_clock(HOUR_MS);
	assert_int_equal(call_on_first("schedule.run"), ERR_CONFLICT);
	finish();
	assert_runs("completed+3");
	move_clock(HOUR_MS);
	assert_runs("running completed+3");
}

static void
a_run_has_its_own_turn_whatever_becomes_of_reports(void **state)
{
	add("in", "1h");
	user_speaks();
	report_comes();
	move_clock(HOUR_MS);
	finish();
	assert_runs("waiting");
	notifications_hush(CONVERSATION);
	finish();
	assert_runs("running");
}

static void
a_run_that_left_the_queue_does_not_block_the_next(void **state)
{
	add("every", "1h");
	user_speaks();
	move_clock(HOUR_MS);
	inbox_remove(
	    &req, CONVERSATION, sql_number("SELECT key FROM input", ""));
	move_clock(HOUR_MS);
	assert_runs("waiting removed");
	call_on_first("schedule.pause");
	finish();
	move_clock(DAY_MS);
	assert_runs("removed removed");
	call_on_first("schedule.resume");
	assert_int_equal(due_next(), req.now + HOUR_MS);
}

static void
a_clock_that_is_set_right_again_stalls_nothing(void **state)
{
	add("cron", "0 9 * * *");
	move_clock(3000 * DAY_MS);
	finish();
	move_clock(-3000 * DAY_MS);
	assert_int_equal(due_next(), MIDNIGHT + 9 * HOUR_MS);
	assert_runs("completed");
}

static void
a_small_step_back_repeats_no_time_of_day(void **state)
{
	add("cron", "0 9 * * *");
	move_clock(9 * HOUR_MS);
	finish();
	move_clock(-HOUR_MS);
	assert_int_equal(due_next(), MIDNIGHT + DAY_MS + 9 * HOUR_MS);
}

static void
an_interval_follows_the_clock_back(void **state)
{
	add("every", "10m");
	move_clock(-65 * MINUTE_MS);
	assert_int_equal(due_next(), req.now + 5 * MINUTE_MS);
}

static void
a_zone_that_is_gone_pauses_the_schedule(void **state)
{
	add("cron", "0 9 * * *");
	sql_run("UPDATE schedule SET zone = 'Gone'", "");
	move_clock(DAY_MS);
	assert_runs("running");
	assert_string_equal(json_get_string(req.result, "state"), "paused");
	assert_non_null(strstr(json_get_string(req.result, "problem"), "Gone"));
	assert_int_equal(call_on_first("schedule.resume"), ERR_CONFLICT);
}

static void
run_daily_with_a_report_each(void)
{
	for (int day = 0; day < 4 * CHAIN_MAX; day++) {
		move_clock(DAY_MS);
		finish();
		report_comes();
		finish();
	}
}

static void
the_operators_runs_do_not_trip_the_chain(void **state)
{
	add("every", "1d");
	run_daily_with_a_report_each();
	assert_int_equal(
	    sql_number("SELECT count(*) FROM schedule_run", ""), 10);
}

static void
nor_do_those_that_a_user_asked_for(void **state)
{
	user_speaks();
	assert_true(agent_adds("every", "1d"));
	finish();
	run_daily_with_a_report_each();
}

/* Each turn plans the next, beside a schedule that repeats. */
static void
an_agent_cannot_keep_itself_going(void **state)
{
	user_speaks();
	assert_true(agent_adds("every", "1h"));
	finish();
	move_clock(HOUR_MS);
	assert_false(agent_adds("every", "1h"));
	for (int i = 0; i <= CHAIN_MAX; i++) {
		assert_true(agent_adds("in", "61m"));
		finish();
		move_clock(HOUR_MS);
		finish();
		move_clock(MINUTE_MS);
	}
	assert_int_equal(live_turn(), 0);
	move_clock(HOUR_MS);
	assert_int_equal(live_turn(), 0);
	user_speaks();
	finish();
	move_clock(HOUR_MS);
	finish();
}

static void
an_agent_has_limits_that_leave_the_operator_room(void **state)
{
	user_speaks();
	assert_false(agent_adds("every", "299s"));
	assert_false(agent_adds("cron", "0,4 9 * * *"));
	for (int i = 0; i < 21; i++)
		assert_int_equal(agent_adds("cron", "*/5 * * * *"), i < 20);
	for (int i = 0; i < 101; i++)
		assert_int_equal(
		    add("every", "1s"), i < 100 ? ERR_NONE : ERR_CONFLICT);
}

static void
a_hidden_conversation_cannot_have_one(void **state)
{
	user_speaks();
	sql_run("UPDATE conversation SET kind = 'legacy'", "");
	assert_false(agent_adds("in", "1h"));
}

static void
only_the_latest_finished_ones_are_kept(void **state)
{
	for (int i = 0; i < 205; i++) {
		assert_int_equal(add("in", "1s"), ERR_NONE);
		move_clock(1000);
		finish();
	}
	assert_int_equal(sql_number("SELECT count(*) FROM schedule", ""), 201);
	assert_int_equal(
	    sql_number("SELECT min(at) FROM schedule", ""), MIDNIGHT + 5000);
}

#define TEST(name) \
	cmocka_unit_test_setup_teardown(name, open_journal, close_journal)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(missed_times_make_one_run_and_the_pace_is_kept),
		TEST(runs_neither_overlap_nor_pile_up),
		TEST(a_run_has_its_own_turn_whatever_becomes_of_reports),
		TEST(a_run_that_left_the_queue_does_not_block_the_next),
		TEST(a_clock_that_is_set_right_again_stalls_nothing),
		TEST(a_small_step_back_repeats_no_time_of_day),
		TEST(an_interval_follows_the_clock_back),
		TEST(a_zone_that_is_gone_pauses_the_schedule),
		TEST(the_operators_runs_do_not_trip_the_chain),
		TEST(nor_do_those_that_a_user_asked_for),
		TEST(an_agent_cannot_keep_itself_going),
		TEST(an_agent_has_limits_that_leave_the_operator_room),
		TEST(a_hidden_conversation_cannot_have_one),
		TEST(only_the_latest_finished_ones_are_kept),
	};

	settings_init(&settings);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
