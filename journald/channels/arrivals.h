/*
 * What comes from a platform. An arrival is stored before the platform is told
 * so, waits in its chat's order, and leaves its id behind to catch a repeat.
 * docs/links.md lists its members.
 */
#ifndef JOURNALD_CHANNELS_ARRIVALS_H
#define JOURNALD_CHANNELS_ARRIVALS_H

#include "journald/due.h"

/* {channel, arrivals}. */
method_fn arrivals_receive;

/* Hands on what waits in a chat, as far as it can. */
due_fn arrivals_advance;

/* The same after this call, if anything waits. */
void arrivals_advance_soon(struct request *, int64_t chat);

/*
 * An arrival's attachment has been fetched. The request's parts are its "user"
 * entry and, with a "fileName", that file.
 */
int arrival_fetched(struct request *, int64_t arrival, struct error *);

/* It could not be, and its sender is told. */
void arrival_unfetched(struct request *, int64_t arrival, const char *why);

/* Drops those that wait ahead of this one, and gives their number. */
int arrivals_drop_before(int64_t arrival);

#endif
