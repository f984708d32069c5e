/*
 * All that a phone can reach: /mobile/v1 and /ws/chat. Nothing here knows how a
 * request arrived.
 */
#ifndef CHANNELD_REMOTE_H
#define CHANNELD_REMOTE_H

#include "api/exchange.h"

exchange_fn remote_serve;

/* At the start, and after every connection to the journal. */
void remote_catch_up(void);

/* For every push from the journal. */
void remote_pushed(const struct record *);

/* For http_leave. It ends the event streams, which never end by themselves. */
bool remote_is_busy(void);

#endif
