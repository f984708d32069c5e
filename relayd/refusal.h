/* The relay's own refusals, as a status or as a close code. */
#ifndef RELAYD_REFUSAL_H
#define RELAYD_REFUSAL_H

#include "api/exchange.h"

/* ERR_DENIED is 401, ERR_BUSY is 429 and ERR_UPSTREAM is 502. */
void refuse_with(struct exchange *, const struct error *);

/* Agrees to a WebSocket and closes it, as only that reaches a browser. */
void refuse_socket(
    struct exchange *, const char *protocol, const struct error *);

#endif
