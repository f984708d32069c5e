#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "journald/schedules/zone.h"

#define ZONE_FOLDER "/usr/share/zoneinfo/"
#define ZONE_NAME_MAX 64
#define ZONE_MAGIC "TZif"

/*
 * A name becomes a path, so it has no dot. The folder's other entries, such as
 * localtime and the zones with leap seconds in right/, are in small letters.
 */
static bool
is_name(const char *name)
{
	for (const char *c = name; *c != '\0'; c++)
		if (!isalnum((unsigned char)*c) && strchr("/_+-", *c) == NULL)
			return false;
	return isupper((unsigned char)*name) && strlen(name) <= ZONE_NAME_MAX;
}

/* libc would take any other file for UTC, without a word. */
static bool
holds_zone(const char *path)
{
	char start[sizeof(ZONE_MAGIC)] = { 0 };
	FILE *f = fopen(path, "re");

	if (f == NULL)
		return false;

	bool read = fread(start, strlen(ZONE_MAGIC), 1, f) == 1;
	fclose(f);
	return read && strcmp(start, ZONE_MAGIC) == 0;
}

static void
set_zone(const char *value)
{
	setenv("TZ", value, 1);
	tzset();
}

int
zone_select(const char *name, struct error *err)
{
	/* libc reads a zone's updated rules only after it has had another. */
	set_zone("UTC0");
	if (name == NULL)
		return 0;

	char_auto *path = xasprintf(ZONE_FOLDER "%s", name);
	if (!is_name(name))
		return fail(err, ERR_INVALID,
		    "the time zone must be a name such as Europe/Oslo or UTC");
	if (!holds_zone(path))
		return fail(err, ERR_INVALID,
		    "the server's tzdata has no time zone %s; give a name such "
		    "as Europe/Oslo or UTC",
		    name);
	set_zone(path);
	return 0;
}

time_t
zone_offset(time_t t)
{
	struct tm tm = { 0 };

	localtime_r(&t, &tm);
	return tm.tm_gmtoff;
}

/* The first second that has the offset of after. */
static time_t
change_between(time_t before, time_t after)
{
	time_t offset = zone_offset(after);

	while (after - before > 1) {
		time_t middle = before + (after - before) / 2;

		*(zone_offset(middle) == offset ? &after : &before) = middle;
	}
	return after;
}

/* mktime's choice is unspecified. No zone changes twice within two days. */
struct reading
zone_find(time_t wall)
{
	time_t by_old = wall - zone_offset(wall - DAY_SECONDS);
	time_t by_new = wall - zone_offset(wall + DAY_SECONDS);
	bool old_holds = by_old + zone_offset(by_old) == wall;
	bool new_holds = by_new + zone_offset(by_new) == wall;

	if (old_holds || new_holds)
		return (struct reading){ .first = old_holds ? by_old : by_new,
			.last = new_holds ? by_new : by_old };

	time_t jump = change_between(by_new, by_old);
	return (struct reading){ jump, jump, .skipped = true };
}

struct local_time
zone_show(time_t t)
{
	struct local_time shown = { 0 };
	struct tm tm = { 0 };

	localtime_r(&t, &tm);
	strftime(shown.text, sizeof(shown.text), "%a %F %T %z", &tm);
	return shown;
}
