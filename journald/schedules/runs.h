/*
 * A run is a notification that has a turn to itself. One id names the run,
 * the message in the inbox and the turn.
 */
#ifndef JOURNALD_SCHEDULES_RUNS_H
#define JOURNALD_SCHEDULES_RUNS_H

#include "journald/turns.h"

/* The rest is SQL. A user can take a run that waits out of the queue. */
#define RUN_STATUS                                                   \
	"iif(r.status != 'waiting', r.status, coalesce((SELECT CASE" \
	" WHEN waiting THEN 'waiting' WHEN turn THEN 'steered' END"  \
	" FROM input WHERE id = r.id), 'removed'))"
#define SCHEDULE_IS_BUSY                                                \
	"EXISTS (SELECT 1 FROM schedule_run r WHERE r.schedule = s.key" \
	" AND " RUN_STATUS " IN ('waiting', 'running'))"
#define SCHEDULE_IS_LIVE "(s.state != 'finished' OR " SCHEDULE_IS_BUSY ")"
#define SCHEDULE_REPEATS "coalesce(every, cron) NOT NULL"

/* False, and no run, while the schedule's last one waits or runs. */
bool schedule_run_post(struct request *, int64_t schedule, int64_t due);

/* Counts a time that its last run was in the way of. */
void schedule_run_skip(int64_t schedule);

/* Takes back the run that waits, if one does. */
void schedule_run_withdraw(struct request *, int64_t schedule);

/* Opens the turn of a run that has left the inbox, and returns its key. */
int64_t schedule_run_open(struct request *, int64_t conversation,
    const char *id, const struct part *entry);

void schedule_turn_ended(
    struct request *, int64_t turn, enum outcome, const char *reason);

/* The latest, newest first, as the API has them. */
json_t *schedule_runs(int64_t schedule, size_t max);

#endif
