/* When a schedule runs: once, by interval or by cron. Times are in ms. */
#ifndef JOURNALD_SCHEDULES_TIMING_H
#define JOURNALD_SCHEDULES_TIMING_H

#include <stdbool.h>
#include <stdint.h>

#include "common/json.h"

#define MINUTE_MS INT64_C(60000)

/* The strings are borrowed. With neither every nor cron, it runs once. */
struct timing {
	int64_t at; /* its one time, or the one that intervals count from */
	const char *every, *cron;
	const char *zone; /* NULL if none was needed or given */
};

/* Reads timeZone and one of at, in, every and cron. It has a time to come. */
int timing_read(json_t *, int64_t now, struct timing *, struct error *);

bool timing_repeats(const struct timing *);

/* Its first time after now, or its one time; -1 if its zone is gone. */
int64_t timing_next(const struct timing *, int64_t now, struct error *);

/* The least time between two runs of one that repeats. */
int64_t timing_shortest_gap(const struct timing *);

/* How far the clock may be set back before its next time is found anew. */
int64_t timing_tolerance(const struct timing *);

/* For a model, as in Tue 2026-07-14 09:00:00 +0200 (Europe/Oslo). */
char *timing_show(const char *zone, int64_t);

#endif
