#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "journald/schedules/timing.h"

#include <cmocka.h>

#define OSLO "Europe/Oslo"

struct row {
	const char *kind, *value, *zone;
	const char *now;      /* in UTC, as are the times that are expected */
	const char *expected; /* the next times, or a part of the refusal */
};

static int64_t
moment(const char *minute)
{
	char_auto *whole = xasprintf("%s:00.000Z", minute);

	return timestamp_parse(whole);
}

static json_t *
input_of(const struct row *r)
{
	return json_pack("{s:s,s:s*}", r->kind, r->value, "timeZone", r->zone);
}

static void
check_times(const struct row *r)
{
	json_auto_t *input = input_of(r);
	buffer_auto *times = evbuffer_new();
	error_auto err = { 0 };
	int64_t now = moment(r->now);
	struct timing t;

	if (timing_read(input, now, &t, &err) < 0)
		fail_msg("%s: %s", r->value, err.msg);
	while (evbuffer_get_length(times) < strlen(r->expected)) {
		now = timing_next(&t, now, &err);
		evbuffer_add_printf(times, "%s%.16s",
		    evbuffer_get_length(times) > 0 ? " " : "",
		    timestamp_of(now).text);
	}

	char_auto *text = buffer_string(times);
	assert_string_equal(text, r->expected);
}

static void
cron_reads_as_a_crontab_does(void **state)
{
	static const struct row rows[] = {
		{ "cron", "* * * * *", "UTC", "2026-12-31T23:58",
		    "2026-12-31T23:59 2027-01-01T00:00" },
		{ "cron", " 30\t9  * * MON-fri ", OSLO, "2026-07-10T00:00",
		    "2026-07-10T07:30 2026-07-13T07:30" },
		{ "cron", "5,10-20/10,50/5 0 * * *", "UTC", "2026-07-10T00:05",
		    "2026-07-10T00:10 2026-07-10T00:20 2026-07-10T00:50 "
		    "2026-07-10T00:55 2026-07-11T00:05" },
		{ "cron", "0 0 * * 7", "UTC", "2026-07-10T00:00",
		    "2026-07-12T00:00 2026-07-19T00:00" },
		{ "cron", "0 0 * * sat-sun", "UTC", "2026-07-10T00:00",
		    "2026-07-11T00:00 2026-07-12T00:00 2026-07-18T00:00" },
		{ "cron", "0 0 31 * *", "UTC", "2026-01-31T00:00",
		    "2026-03-31T00:00 2026-05-31T00:00" },
		{ "cron", "0 0 29 feb *", "UTC", "2096-03-01T00:00",
		    "2104-02-29T00:00" },
		/* Either day will do, unless one of the two has a star. */
		{ "cron", "0 0 15 * fri", "UTC", "2026-07-10T00:00",
		    "2026-07-15T00:00 2026-07-17T00:00" },
		{ "cron", "0 0 */2 * fri", "UTC", "2026-07-04T00:00",
		    "2026-07-17T00:00 2026-07-31T00:00" },
		{ "cron", "0 0 29 2 */7", "UTC", "2088-03-01T00:00",
		    "2128-02-29T00:00" },
		{ "cron", "@monthly", "Asia/Kathmandu", "2026-07-10T00:00",
		    "2026-07-31T18:15 2026-08-31T18:15" },
		{ "cron", "0 9 * * *", "America/Lima", "1970-01-01T00:00",
		    "1970-01-01T14:00" },
	};

	for (size_t i = 0; i < nitems(rows); i++)
		check_times(&rows[i]);
}

/* Oslo's clocks jump at 01:00 UTC on March 29 and October 25, 2026. */
static void
a_time_of_day_comes_once_when_the_clocks_change(void **state)
{
	static const struct row rows[] = {
		{ "cron", "0 9 * * *", OSLO, "2026-03-28T00:00",
		    "2026-03-28T08:00 2026-03-29T07:00" },
		{ "cron", "30 2 * * *", OSLO, "2026-03-28T00:00",
		    "2026-03-28T01:30 2026-03-29T01:00 2026-03-30T00:30" },
		{ "cron", "0,30 2,3 * * *", OSLO, "2026-03-29T00:00",
		    "2026-03-29T01:00 2026-03-29T01:30 2026-03-30T00:00" },
		{ "cron", "30 2 * * *", OSLO, "2026-10-24T00:00",
		    "2026-10-24T00:30 2026-10-25T00:30 2026-10-26T01:30" },
		{ "cron", "30 2 * * *", OSLO, "2026-10-25T01:10",
		    "2026-10-26T01:30" },
		/* At midnight, by half an hour, and by a whole day. */
		{ "cron", "@daily", "America/Havana", "2024-03-09T12:00",
		    "2024-03-10T05:00 2024-03-11T04:00" },
		{ "cron", "15 2 * * *", "Australia/Lord_Howe",
		    "2024-10-05T00:00", "2024-10-05T15:30 2024-10-06T15:15" },
		{ "cron", "0 12 * * *", "Pacific/Apia", "2011-12-29T00:00",
		    "2011-12-29T22:00 2011-12-30T10:00 2011-12-30T22:00" },
		{ "at", "2026-03-29 02:30", OSLO, "2026-03-01T00:00",
		    "2026-03-29T01:00" },
		{ "at", "2026-10-25 02:30", OSLO, "2026-03-01T00:00",
		    "2026-10-25T00:30" },
		{ "at", "09:00", OSLO, "2026-03-28T08:00", "2026-03-29T07:00" },
	};

	for (size_t i = 0; i < nitems(rows); i++)
		check_times(&rows[i]);
}

static void
stars_and_intervals_keep_their_pace_when_the_clocks_change(void **state)
{
	static const struct row rows[] = {
		{ "cron", "30 * * * *", OSLO, "2026-03-29T00:00",
		    "2026-03-29T00:30 2026-03-29T01:30 2026-03-29T02:30" },
		{ "cron", "*/30 * * * *", OSLO, "2026-10-24T23:45",
		    "2026-10-25T00:00 2026-10-25T00:30 2026-10-25T01:00 "
		    "2026-10-25T01:30 2026-10-25T02:00" },
		{ "cron", "*/30 2 * * *", OSLO, "2026-03-29T00:00",
		    "2026-03-30T00:00" },
		{ "every", "1d", OSLO, "2026-03-28T08:00",
		    "2026-03-29T08:00 2026-03-30T08:00" },
	};

	for (size_t i = 0; i < nitems(rows); i++)
		check_times(&rows[i]);
}

static void
times_and_durations_are_read_as_people_write_them(void **state)
{
	static const char *const cases[][3] = {
		{ "at", "2026-07-14 09:30", "2026-07-14T07:30" },
		{ "at", "2026-07-14T09:30:00", "2026-07-14T07:30" },
		{ "at", "2026-07-14T09:30:00.000Z", "2026-07-14T09:30" },
		{ "at", "2026-07-14T09:30-05:30", "2026-07-14T15:00" },
		{ "at", "2026-07-14 09:30:00 +0100", "2026-07-14T08:30" },
		{ "at", "14:01", "2026-07-10T12:01" },
		{ "at", "9:30", "2026-07-11T07:30" },
		{ "in", "120s", "2026-07-10T12:02" },
		{ "in", "1h30m", "2026-07-10T13:30" },
		{ "in", "1w 2d", "2026-07-19T12:00" },
	};

	for (size_t i = 0; i < nitems(cases); i++)
		check_times(&(struct row){ cases[i][0], cases[i][1], OSLO,
		    "2026-07-10T12:00", cases[i][2] });
}

static void
the_rest_is_refused_with_its_cause(void **state)
{
	static const char *const cases[][4] = {
		{ "cron", "", OSLO, "five fields" },
		{ "cron", "0 9 * *", OSLO, "five fields" },
		{ "cron", "0 0 9 * * *", OSLO, "five fields" },
		{ "cron", "@reboot", OSLO, "five fields" },
		{ "cron", "60 * * * *", OSLO, "minute must be" },
		{ "cron", "*/0 * * * *", OSLO, "minute must be" },
		{ "cron", "*/90 * * * *", OSLO, "minute must be" },
		{ "cron", "1, * * * *", OSLO, "minute must be" },
		{ "cron", "99999999999 * * * *", OSLO, "minute must be" },
		{ "cron", "0 22-2 * * *", OSLO, "hour must be" },
		{ "cron", "0 0 0 * *", OSLO, "day of the month must be" },
		{ "cron", "0 0 L * *", OSLO, "day of the month must be" },
		{ "cron", "0 0 * 13 *", OSLO, "'s month must be" },
		{ "cron", "0 0 * * 1#2", OSLO, "day of the week must be" },
		{ "cron", "0 0 30 2 *", OSLO, "no time that will come" },
		{ "cron", "* 2 25-31 3 */7", OSLO, "no time that will come" },
		{ "cron", "0 9 * * *", NULL, "needs a time zone" },
		{ "at", "09:30", NULL, "needs a time zone" },
		{ "at", "2026-07-14 09:30", NULL, "needs a time zone" },
		{ "at", "tomorrow", OSLO, "is written as" },
		{ "at", "2026-07-14", OSLO, "is written as" },
		{ "at", "2027-02-29 09:30", OSLO, "is written as" },
		{ "at", "9:30pm", OSLO, "is written as" },
		{ "at", "2026-07-10 14:00", OSLO,
		    "now Fri 2026-07-10 14:00:00 +0200" },
		{ "at", "2037-01-01 00:00", OSLO, "within 3660 days" },
		{ "in", "10", NULL, "a duration is" },
		{ "in", "-1m", NULL, "a duration is" },
		{ "in", "3661d", NULL, "a duration is" },
		{ "every", "0s", NULL, "a duration is" },
		{ "every", "1.5h", NULL, "a duration is" },
		{ "every", "1ms", NULL, "a duration is" },
		{ "every", "99999999999999999999w", NULL, "a duration is" },
		{ "when", "1h", NULL, "give one of" },
		{ "in", "1h", "Mars/Olympus", "no time zone Mars/Olympus" },
		{ "in", "1h", "Europe", "no time zone" },
		{ "in", "1h", "UTC+2", "no time zone" },
		{ "in", "1h", "", "must be a name" },
		{ "in", "1h", "right/UTC", "must be a name" },
		{ "in", "1h", "Europe/../UTC", "must be a name" },
		{ "in", "1h", "/UTC", "must be a name" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		const struct row r = { cases[i][0], cases[i][1],
			.zone = cases[i][2] };
		json_auto_t *input = input_of(&r);
		error_auto err = { 0 };
		struct timing t;

		if (timing_read(input, moment("2026-07-10T12:00"), &t, &err) ==
			0 ||
		    strstr(err.msg, cases[i][3]) == NULL)
			fail_msg("%s: %s", r.value, err.msg ?: "accepted");
	}
}

static void
the_shortest_gap_crosses_hours_and_midnight(void **state)
{
	static const struct {
		const char *cron;
		int minutes;
	} cases[] = {
		{ "*/5 * * * *", 5 },
		{ "*/7 * * * *", 4 },
		{ "*/7 9 * * *", 7 },
		{ "0,59 0,23 * * *", 1 },
		{ "@weekly", 1440 },
	};

	for (size_t i = 0; i < nitems(cases); i++)
		assert_int_equal(timing_shortest_gap(
				     &(struct timing){ .cron = cases[i].cron }),
		    cases[i].minutes * MINUTE_MS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cron_reads_as_a_crontab_does),
		cmocka_unit_test(
		    a_time_of_day_comes_once_when_the_clocks_change),
		cmocka_unit_test(
		    stars_and_intervals_keep_their_pace_when_the_clocks_change),
		cmocka_unit_test(
		    times_and_durations_are_read_as_people_write_them),
		cmocka_unit_test(the_rest_is_refused_with_its_cause),
		cmocka_unit_test(the_shortest_gap_crosses_hours_and_midnight),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
