/* A turn's beginning and its end. It is live for as long as it has a lease. */
#ifndef JOURNALD_TURNS_H
#define JOURNALD_TURNS_H

#include "journald/request.h"

method_fn turn_accept, turn_accept_legacy, turn_answer, turn_cancel;

/* Cancels the legacy turns of a socket that has closed. */
method_fn turns_abandon;

struct message {
	const char *id;			  /* of its turn; NULL for a new one */
	const char *agent, *conversation; /* as a client names them */
	const char *origin;  /* "user", "notification" or "parent" */
	const char *preview; /* NULL keeps the last */
	const struct part
	    *parts; /* the "user" entry, then notes for the model */
	size_t nparts;
	const char *request_id; /* for subscribers to know it by, or NULL */
	const json_t *events;	/* the first of its turn, or NULL */
};

/*
 * Accepts a message in a conversation that has no live turn, and returns the
 * turn's key. Blobs must have been kept. With its agent disabled, it fails at
 * once.
 */
int64_t turn_open(
    struct request *, int64_t conversation, const struct message *);

/* Starts a turn on a hidden conversation's context, with this configuration. */
void turn_begin_oneoff(struct request *, int64_t conversation, json_t *config);

enum outcome {
	OUTCOME_COMPLETED,
	OUTCOME_CANCELLED,
	OUTCOME_FAILED,
	OUTCOME_INTERRUPTED,
};

const char *outcome_name(enum outcome);

/*
 * Writes a live turn's one terminal, gives each open tool call a result and
 * frees the conversation for what waits in its inbox; a cancel empties that.
 * reason is for the last two outcomes.
 */
void turn_end(struct request *, int64_t turn, enum outcome, const char *reason);

/* Cancels it. False if it goes on until its engine has stopped. */
bool turn_stop(struct request *, int64_t turn);

/* Reports a failure and closes the open calls, for a legacy turn that goes on.
 */
void turn_fail_run(
    struct request *, int64_t conversation, int64_t turn, const char *reason);

/*
 * Cancels the live turns: only an agent's unless that is NULL, and only the
 * legacy ones of a front daemon's instance unless that is 0.
 */
void turns_cancel_where(struct request *, const char *agent, int64_t front);

#endif
