/* A schedule's next time, in the table of due times. */
#ifndef JOURNALD_SCHEDULES_PLAN_H
#define JOURNALD_SCHEDULES_PLAN_H

#include "journald/due.h"

/* Makes it active, from now. If its zone is gone, it is paused and says so. */
void plan_next(struct request *, int64_t schedule);

/* state is "paused" or "finished". */
void plan_stop(int64_t schedule, const char *state);

/* Makes one run, however many times have passed. */
due_fn plan_fire;

/* Plans anew what was planned by a clock that has since been set back. */
void plans_mind_clock(struct request *);

#endif
