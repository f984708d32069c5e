/* A channel's lease: one channeld at a time polls it and sends its outbox. */
#ifndef JOURNALD_CHANNELS_HOLDERS_H
#define JOURNALD_CHANNELS_HOLDERS_H

#include "journald/request.h"

/*
 * Gives all the "channels", each as {name, held, connection}, where a change of
 * the last calls for a fresh start. holder_claim first takes those that are
 * free.
 */
method_fn holder_survey, holder_claim;

method_fn holder_release;

/* {channel, account?, problem?}: how its holder is faring. */
method_fn holder_report;

/*
 * For egressd: {channel, holder} gives {adapter, apiBaseUrl?}, if that process
 * holds it.
 */
method_fn holder_authorize;

/* Frees what a process held, or with 0 what any did. */
void holders_forget(struct request *, int64_t instance);

/* Has each channeld read the channels again. */
void holders_announce(struct request *);

#endif
