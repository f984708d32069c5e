/*
 * The system's time zones, through libc. Times here are in seconds. A wall
 * time is what a zone's clocks read, counted as if it were UTC.
 */
#ifndef JOURNALD_SCHEDULES_ZONE_H
#define JOURNALD_SCHEDULES_ZONE_H

#include <stdbool.h>
#include <time.h>

#include "common/error.h"

#define DAY_SECONDS ((time_t)86400)

/* Chooses the zone for the functions below. NULL is UTC, and cannot fail. */
int zone_select(const char *name, struct error *);

time_t zone_offset(time_t);

/* When the clocks read a wall time. The two differ if they read it twice. */
struct reading {
	time_t first, last;
	bool skipped; /* then both are when they jumped over it */
};
struct reading zone_find(time_t wall);

/* As in Tue 2026-07-14 09:00:00 +0200. */
struct local_time {
	char text[48];
};
struct local_time zone_show(time_t);

#endif
