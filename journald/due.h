/* The one table of due times: what must happen later, whatever restarts. */
#ifndef JOURNALD_DUE_H
#define JOURNALD_DUE_H

#include "journald/request.h"

/* These are stored, so new ones go last. */
enum due {
	DUE_CHILD_TIMEOUT,
	DUE_CHILD_PROGRESS,
	DUE_CHILD_QUESTION, /* has waited long enough */
	DUE_WORKERS,	    /* a turn's wait_workers has, too */
	DUE_RUN_NOTICE,	    /* a turn's children have changed */
	DUE_CHAT,	    /* its arrivals may be able to go on */
	DUE_SCHEDULE,
	DUE_ENGINE_STOP,  /* a turn's stop has not been confirmed */
	DUE_CONTINUATION, /* of an executor, after a passing fault */
};

typedef void due_fn(struct request *, int64_t subject);

/* A time that is already set for this kind and subject stands. */
void due_set(struct request *, enum due, int64_t subject, int64_t delay_ms);
void due_clear(enum due, int64_t subject);

/* The earliest time, or 0. */
int64_t due_next(void);

method_fn due_run;

#endif
