#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "journald/schedules/cron.h"
#include "journald/schedules/timing.h"
#include "journald/schedules/zone.h"

#define DAY_MS (DAY_SECONDS * INT64_C(1000))
#define AHEAD_DAYS 3660
#define DURATION_LENGTH_MAX 32

/* As in cron(8): up to this, no time of day runs twice. */
#define CORRECTION_MS (180 * MINUTE_MS)

/* As in 90s or 1h30m. */
static int64_t
read_duration(const char *text, struct error *err)
{
	static const char units[] = "smhdw";
	static const int64_t sizes[] = { 1000, MINUTE_MS, 60 * MINUTE_MS,
		DAY_MS, 7 * DAY_MS };
	const char *p = text;
	int64_t total = 0;

	while (isdigit((unsigned char)*p) && p - text < DURATION_LENGTH_MAX) {
		char *end;
		long count = strtol(p, &end, 10);
		const char *unit = *end != '\0' ? strchr(units, *end) : NULL;

		if (unit == NULL || count > AHEAD_DAYS * DAY_SECONDS)
			break;
		total += count * sizes[unit - units];
		p = end + 1 + (end[1] == ' ');
	}
	if (*p != '\0' || total == 0 || total > AHEAD_DAYS * DAY_MS)
		return fail(err, ERR_INVALID,
		    "a duration is from 1s to %dd, in whole numbers of s, m, "
		    "h, d and w, as in 90s or 1h30m",
		    AHEAD_DAYS);
	return total;
}

static int
require_zone(const struct timing *t, struct error *err)
{
	if (t->zone == NULL)
		return fail(err, ERR_INVALID,
		    "a time of day needs a time zone, such as Europe/Oslo or "
		    "UTC");
	return 0;
}

/* What follows HH:MM and any seconds, or NULL. */
static const char *
take_time_of_day(const char *text, struct tm *tm)
{
	const char *rest = strptime(text, "%H:%M", tm);

	if (rest != NULL && *rest == ':' &&
	    (rest = strptime(rest, ":%S", tm)) != NULL && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	return rest;
}

static int
refuse_time(struct error *err)
{
	return fail(err, ERR_INVALID,
	    "a time is written as 09:30, as 2026-07-14 09:30, or as "
	    "2026-07-14T09:30:00+02:00, and its date must exist");
}

/* The next time that the clocks read this. */
static int64_t
read_time_of_day(
    const char *text, const struct timing *t, time_t now, struct error *err)
{
	time_t wall = now + zone_offset(now);
	struct tm tm = { 0 };

	gmtime_r(&wall, &tm);
	tm.tm_sec = 0;

	const char *rest = take_time_of_day(text, &tm);
	if (rest == NULL || *rest != '\0')
		return refuse_time(err);
	if (require_zone(t, err) < 0)
		return -1;
	wall = timegm(&tm);
	if (zone_find(wall).first <= now)
		wall += DAY_SECONDS;
	return zone_find(wall).first * INT64_C(1000);
}

static int64_t
read_time(
    const char *text, const struct timing *t, time_t now, struct error *err)
{
	struct tm tm = { 0 }, given = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &tm);

	if (rest == NULL)
		return read_time_of_day(text, t, now, err);
	if ((*rest != 'T' && *rest != ' ') ||
	    (rest = take_time_of_day(rest + 1, &tm)) == NULL)
		return refuse_time(err);

	bool local = *rest == '\0';
	int day = tm.tm_mday;
	time_t wall = timegm(&tm);
	if (!local)
		rest = strptime(rest, "%z", &given);
	if (rest == NULL || *rest != '\0' || tm.tm_mday != day)
		return refuse_time(err);
	if (local && require_zone(t, err) < 0)
		return -1;

	time_t at = local ? zone_find(wall).first : wall - given.tm_gmtoff;
	if (at <= now || at > now + AHEAD_DAYS * DAY_SECONDS)
		return fail(err, ERR_INVALID,
		    "the time must be to come, within %d days; it is now %s",
		    AHEAD_DAYS, zone_show(now).text);
	return at * INT64_C(1000);
}

int
timing_read(json_t *input, int64_t now, struct timing *t, struct error *err)
{
	const char *at = NULL, *in = NULL;

	*t = (struct timing){ .at = now };
	if (json_read(input, err, "{s?s,s?s,s?s,s?s,s?s}", "at", &at, "in", &in,
		"every", &t->every, "cron", &t->cron, "timeZone",
		&t->zone) < 0 ||
	    zone_select(t->zone, err) < 0)
		return -1;
	if (!!at + !!in + !!t->every + !!t->cron != 1)
		return fail(
		    err, ERR_INVALID, "give one of at, in, every and cron");
	if (at != NULL)
		t->at = read_time(at, t, now / 1000, err);
	else if (in != NULL)
		t->at = now + read_duration(in, err);
	else if (t->cron != NULL)
		require_zone(t, err);
	return err->code != ERR_NONE || timing_next(t, now, err) < 0 ? -1 : 0;
}

bool
timing_repeats(const struct timing *t)
{
	return t->every != NULL || t->cron != NULL;
}

static int64_t
next_by_interval(const struct timing *t, int64_t now, struct error *err)
{
	int64_t every = read_duration(t->every, err);

	if (every <= 0)
		return -1;

	/* The clock may have been set back to before the start. */
	int64_t elapsed = ((now - t->at) % every + every) % every;
	return now - elapsed + every;
}

static int64_t
next_by_cron(const struct timing *t, int64_t now, struct error *err)
{
	struct cron c;

	if (cron_parse(t->cron, &c, err) < 0 || zone_select(t->zone, err) < 0)
		return -1;
	return cron_next(&c, now / 1000) * INT64_C(1000) ?:
							   fail(err, ERR_INVALID,
							       "the cron expression names no time that will come");
}

int64_t
timing_next(const struct timing *t, int64_t now, struct error *err)
{
	if (t->every != NULL)
		return next_by_interval(t, now, err);
	return t->cron != NULL ? next_by_cron(t, now, err) : t->at;
}

int64_t
timing_shortest_gap(const struct timing *t)
{
	error_auto err = { 0 };
	struct cron c;

	if (t->every != NULL)
		return read_duration(t->every, &err);
	cron_parse(t->cron, &c, &err);
	return cron_shortest_gap(&c) * MINUTE_MS;
}

int64_t
timing_tolerance(const struct timing *t)
{
	error_auto err = { 0 };
	struct cron c;

	return t->cron != NULL && cron_parse(t->cron, &c, &err) == 0 &&
		cron_is_fixed(&c) ?
	    CORRECTION_MS :
	    MINUTE_MS;
}

char *
timing_show(const char *zone, int64_t ms)
{
	error_auto err = { 0 };
	bool known = zone_select(zone, &err) == 0 && zone != NULL;

	return xasprintf(
	    "%s (%s)", zone_show(ms / 1000).text, known ? zone : "UTC");
}
