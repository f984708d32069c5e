/*
 * An executor is a child with its own role's configuration and a row in
 * delegation. These are the ways in which its runs differ from a sub-agent's.
 */
#ifndef JOURNALD_TEAMS_EXECUTORS_H
#define JOURNALD_TEAMS_EXECUTORS_H

#include "journald/due.h"
#include "journald/turns.h"

#define EXECUTOR_RETRIES 5

/* In SQL, of a row of child. */
#define IS_EXECUTOR "conversation IN (SELECT conversation FROM delegation)"

bool executor_is(int64_t conversation);

/* Fails if the lead's slots are all held by others than this one, which may be
 * 0. */
int executor_check_slot(int64_t lead, int64_t executor, struct error *);

/* A run begins: for a queued task, or else for what the user has to say. */
int executor_begin(struct request *, int64_t executor, struct error *);
bool executor_is_queued(int64_t conversation);

/* The user writes in a child that is live. */
int executor_admit(int64_t conversation, struct error *);

/* For any turn: starts the tasks that it queued, or if not done cancels them.
 */
void executors_dispatch(struct request *, int64_t conversation, bool done);

/* Whether a child's run goes on, although its last turn has ended. */
bool executor_goes_on(
    struct request *, int64_t child, enum outcome, const char *reason);
due_fn executor_continue;

/* by is "lead" or "user". An engine's run ends later, when it has stopped. */
void executor_stop(struct request *, int64_t executor, const char *by);

/* A child's run ends with this status. Returns why, or a better sentence. */
const char *executor_end(
    struct request *, int64_t child, const char *status, const char *why);

#endif
