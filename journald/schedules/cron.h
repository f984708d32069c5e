/* The five fields of crontab(5), with cron(8)'s rules for daylight saving. */
#ifndef JOURNALD_SCHEDULES_CRON_H
#define JOURNALD_SCHEDULES_CRON_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "common/error.h"

enum cron_field {
	CRON_MINUTE,
	CRON_HOUR,
	CRON_DAY,
	CRON_MONTH,
	CRON_WEEKDAY,
	CRON_FIELDS,
};

struct cron {
	uint64_t values[CRON_FIELDS]; /* a bit for each */
	bool starred[CRON_FIELDS];    /* the field begins with a star */
};

int cron_parse(const char *, struct cron *, struct error *);

/*
 * Whether it names times of day, with no star in the minute or the hour. Such
 * a time comes once on its day: when the clocks jump over it, or when they
 * first read it. Any other expression matches whatever the clocks read.
 */
bool cron_is_fixed(const struct cron *);

/* Its first time after this one, in the selected zone; 0 if it has none. */
time_t cron_next(const struct cron *, time_t after);

/* The fewest minutes between two of its times, if that is under a day. */
int cron_shortest_gap(const struct cron *);

#endif
