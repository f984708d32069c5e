/* A list that journald gives in pages, as one reply. */
#ifndef API_LISTS_H
#define API_LISTS_H

#include "api/exchange.h"

/*
 * The method's parts are the items, and its "next" is "after" for the page that
 * follows. The reply is a bare array if member is NULL, or else the first
 * page's head with that member added.
 */
void lists_reply_take(
    struct exchange *, const char *method, json_t *params, const char *member);

/* The bare array as a part of a longer reply, which then goes on with. */
void lists_write_take(
    struct exchange *, const char *method, json_t *params, exchange_fn *then);

#endif
