/* The beginning and the end of a child's run. */
#ifndef JOURNALD_CHILDREN_LIFE_H
#define JOURNALD_CHILDREN_LIFE_H

#include "journald/children/record.h"
#include "journald/due.h"
#include "journald/turns.h"

#define STOPPED_BY_USER "The user stopped it."

/*
 * Begins a run, if the caps and the parent's grants allow. The caller then
 * gives it a turn. call is the parent's that waits for the report, or NULL.
 */
int child_begin(
    struct request *, int64_t key, const char *call, struct error *);

/* For a run that was queued, and is about to get its turn. */
int child_prepare(struct request *, int64_t key, struct error *);

/*
 * Whether what waits in a conversation's inbox may start a turn. A notification
 * begins a new run of a child that had ended by itself.
 */
bool child_wake(struct request *, int64_t conversation, bool notification);

/* Keeps what a child's step says of its "reply", or that it hit a "limit". */
void child_note_step(int64_t key, const json_t *step);

/* Stops it and all below it, the deepest first. Only its own report wakes. */
void child_cancel(struct request *, int64_t key, const char *why);

/* The same for all below a conversation, which is not woken. How many ran. */
int children_cancel(struct request *, int64_t parent, const char *why);

/* Stops every child of an agent that is disabled or deleted. */
void children_cancel_agent(struct request *, const char *agent);

/* For a server that is stopping, or has started cold. */
void children_interrupt(struct request *);

/* For any turn: before its terminal is written, and once it is over. */
void children_turn_ending(
    struct request *, int64_t conversation, int64_t turn, enum outcome);
void children_turn_ended(
    struct request *, int64_t conversation, enum outcome, const char *reason);

due_fn child_time_out;

#endif
