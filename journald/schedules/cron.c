#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "journald/schedules/cron.h"
#include "journald/schedules/zone.h"

#define EXPRESSION_MAX 512
#define BLANKS " \t"
#define NAME_LENGTH 3
#define SUNDAY_AGAIN 7
#define DAY_MINUTES (24 * 60)

/* February 29 can take 40 years to fall on one weekday again. */
#define HORIZON (DAY_SECONDS * 366 * 41)

static const struct field {
	const char *title;
	int min, max;
	const char *names; /* from min on, of NAME_LENGTH letters each */
} fields[CRON_FIELDS] = {
	{ "minute", 0, 59, "" },
	{ "hour", 0, 23, "" },
	{ "day of the month", 1, 31, "" },
	{ "month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec" },
	{ "day of the week", 0, SUNDAY_AGAIN, "sunmontuewedthufrisat" },
};

static const char *const shorthands[][2] = {
	{ "@hourly", "0 * * * *" },
	{ "@daily", "0 0 * * *" },
	{ "@midnight", "0 0 * * *" },
	{ "@weekly", "0 0 * * 0" },
	{ "@monthly", "0 0 1 * *" },
	{ "@yearly", "0 0 1 1 *" },
	{ "@annually", "0 0 1 1 *" },
};

static bool
take(const char **p, char c)
{
	if (**p != c)
		return false;
	++*p;
	return true;
}

/* -1 if there is none. */
static int
take_number(const char **p)
{
	int n = isdigit((unsigned char)**p) ? 0 : -1;

	for (; isdigit((unsigned char)**p) && n < 100; ++*p)
		n = n * 10 + **p - '0';
	return n;
}

static int
take_value(const char **p, const struct field *f)
{
	int value = f->min;

	for (const char *name = f->names; *name; name += NAME_LENGTH, value++)
		if (strncasecmp(*p, name, NAME_LENGTH) == 0) {
			*p += NAME_LENGTH;
			return value;
		}
	return take_number(p);
}

/* One item of a list, as bits; none if it is malformed. */
static uint64_t
take_range(const char **p, const struct field *f)
{
	int from = f->min, to = f->max, step = 1;
	uint64_t values = 0;

	if (!take(p, '*')) {
		from = take_value(p, f);
		if (take(p, '-'))
			to = take_value(p, f);
		else if (**p != '/')
			to = from;
	}
	if (take(p, '/'))
		step = take_number(p);
	if (f == &fields[CRON_WEEKDAY] && from > 0 && to == 0)
		to = SUNDAY_AGAIN;
	if (from < 0 || from < f->min || to > f->max || step < 1 ||
	    step > f->max)
		return 0;
	for (int value = from; value <= to; value += step)
		values |= UINT64_C(1) << value;
	return values;
}

static int
take_field(const char **p, enum cron_field i, struct cron *c, struct error *err)
{
	const struct field *f = &fields[i];
	uint64_t values;

	c->starred[i] = **p == '*';
	do
		c->values[i] |= values = take_range(p, f);
	while (values != 0 && take(p, ','));
	if (values == 0 || strcspn(*p, BLANKS) > 0)
		return fail(err, ERR_INVALID,
		    "the cron expression's %s must be *, or values and rising "
		    "ranges from %d to %d, with steps of at most %d",
		    f->title, f->min, f->max, f->max);
	*p += strspn(*p, BLANKS);
	return 0;
}

int
cron_parse(const char *text, struct cron *c, struct error *err)
{
	enum cron_field i = 0;

	*c = (struct cron){ 0 };
	if (strlen(text) > EXPRESSION_MAX)
		return fail(err, ERR_INVALID,
		    "a cron expression is limited to %d bytes", EXPRESSION_MAX);
	text += strspn(text, BLANKS);
	for (size_t s = 0; s < nitems(shorthands); s++)
		if (strcasecmp(text, shorthands[s][0]) == 0)
			text = shorthands[s][1];
	for (; i < CRON_FIELDS && *text != '\0' && *text != '@'; i++)
		if (take_field(&text, i, c, err) < 0)
			return -1;
	if (i < CRON_FIELDS || *text != '\0')
		return fail(err, ERR_INVALID,
		    "a cron expression has five fields: minute, hour, day of "
		    "the month, month and day of the week, as in '30 9 * * "
		    "mon-fri'");
	c->values[CRON_WEEKDAY] |= c->values[CRON_WEEKDAY] >> SUNDAY_AGAIN;
	return 0;
}

static bool
has(const struct cron *c, enum cron_field field, int value)
{
	return c->values[field] >> value & 1;
}

static bool
has_day(const struct cron *c, time_t day)
{
	struct tm tm = { 0 };

	gmtime_r(&day, &tm);

	bool date = has(c, CRON_DAY, tm.tm_mday);
	bool weekday = has(c, CRON_WEEKDAY, tm.tm_wday);
	bool both = c->starred[CRON_DAY] || c->starred[CRON_WEEKDAY];
	return has(c, CRON_MONTH, tm.tm_mon + 1) &&
	    (both ? date && weekday : date || weekday);
}

/* Its first minute of a day from this one on, or DAY_MINUTES. */
static int
next_minute(const struct cron *c, int minute)
{
	while (minute < DAY_MINUTES &&
	    !(has(c, CRON_HOUR, minute / 60) &&
		has(c, CRON_MINUTE, minute % 60)))
		minute++;
	return minute;
}

/* 0 if there is none before the limit. */
static time_t
next_wall_time(const struct cron *c, time_t after, time_t limit)
{
	int minute = (int)(after % DAY_SECONDS / 60) + 1;

	for (time_t day = after - after % DAY_SECONDS; day < limit;
	     day += DAY_SECONDS, minute = 0)
		if (has_day(c, day) &&
		    (minute = next_minute(c, minute)) < DAY_MINUTES)
			return day + (time_t)minute * 60;
	return 0;
}

bool
cron_is_fixed(const struct cron *c)
{
	return !c->starred[CRON_MINUTE] && !c->starred[CRON_HOUR];
}

time_t
cron_next(const struct cron *c, time_t after)
{
	/* If the clocks are about to go back, earlier wall times come again. */
	time_t wall = after +
	    MIN(zone_offset(after), zone_offset(after + DAY_SECONDS));
	time_t repeated = 0;

	/* A clock that has lost its time can put a zone before 1970. */
	wall = MAX(wall, 0);
	while ((wall = next_wall_time(c, wall, after + HORIZON)) != 0) {
		struct reading r = zone_find(wall);

		if (r.skipped && !cron_is_fixed(c))
			continue;
		if (r.first > after)
			return repeated != 0 ? MIN(repeated, r.first) : r.first;
		if (repeated == 0 && r.last > after && !cron_is_fixed(c))
			repeated = r.last;
	}
	return repeated;
}

int
cron_shortest_gap(const struct cron *c)
{
	int first = next_minute(c, 0), last = first, gap = DAY_MINUTES;

	for (int m; (m = next_minute(c, last + 1)) < DAY_MINUTES; last = m)
		gap = MIN(gap, m - last);
	return MIN(gap, first + DAY_MINUTES - last);
}
