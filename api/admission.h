/*
 * Who a request is from. A device's token opens what the chat token does. The
 * journal is asked about it every time, so a revoked one is never let in.
 */
#ifndef API_ADMISSION_H
#define API_ADMISSION_H

#include "api/exchange.h"

/*
 * Each sets the exchange's bearer, which is BEARER_NONE for a stranger, and
 * runs decided, now or later; or it fails the exchange. authorization is the
 * header, or NULL. A ticket is spent, and stands for whoever got it.
 */
void admission_by_token(struct exchange *, const char *authorization,
    enum bearer wanted, exchange_fn *decided);
void admission_by_ticket(
    struct exchange *, const char *ticket, exchange_fn *decided);

/*
 * Cuts the requests of devices that have been revoked. then, unless it is NULL,
 * gets {keys, onLan} of those that remain. Call it on the push "devices", and
 * after every connection to the journal.
 */
void admission_review(void (*then)(const json_t *devices));

#endif
