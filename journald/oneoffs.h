/*
 * One-off turns: each runs in a hidden conversation of its own, which is
 * erased once its result has been read. A front daemon names one of its own
 * by a number, "socket", and loses them all when it exits.
 */
#ifndef JOURNALD_ONEOFFS_H
#define JOURNALD_ONEOFFS_H

#include "journald/request.h"

/*
 * A front daemon opens one, adds the entries of its context, starts it and
 * closes it. A history can be larger than one call, hence the steps.
 */
method_fn oneoff_open, oneoff_add, oneoff_start, oneoff_close;

/* Stands in rows for the agent of a one-off turn that has none. */
#define NO_AGENT "_server"

/*
 * Makes the conversation and returns its key, or -1. With a socket of 0 it
 * belongs to the journal, and else to the caller. agent is NULL for none.
 */
int64_t oneoff_create(
    struct request *, const char *agent, int64_t socket, struct error *);

/* The caller's, by the request's "socket"; -1 if there is none. */
int64_t oneoff_find(struct request *, struct error *);

/* A copy of its agent's stored configuration, to run the turn with. */
json_t *oneoff_config(int64_t conversation);

/* Cancels its turn if that is live. */
void oneoff_erase(struct request *, int64_t conversation);

/* Erases those of a front daemon's instance, or with 0 of every one. */
void oneoffs_forget(struct request *, int64_t front);

#endif
