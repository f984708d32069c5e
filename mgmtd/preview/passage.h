/*
 * A passage is one connection to a preview's server. It carries one request and
 * its reply, or a WebSocket, and ends no later than the preview's name does.
 */
#ifndef MGMTD_PREVIEW_PASSAGE_H
#define MGMTD_PREVIEW_PASSAGE_H

#include "api/exchange.h"

/* For both, the exchange's state is the preview, as journald gives it. */
exchange_fn passage_carry;

/* Only connects, and replies with the state and "listening". */
exchange_fn passage_probe;

/* Ends those of one name, or with NULL of all, within so long. */
void passages_end(const char *name, int64_t ms);

/* The parameters of a journal method about previews. name may be NULL. */
json_t *preview_params(const char *name);

/* Replies in plain text, which is for a person at a browser. */
void passage_refuse(struct exchange *, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
