/* What chat platforms post to the webhook listener, at /webhooks/CHANNEL. */
#ifndef CHANNELD_CHANNELS_WEBHOOK_H
#define CHANNELD_CHANNELS_WEBHOOK_H

#include "api/exchange.h"

void webhook_handle(struct exchange *);

/* Why no webhook can arrive, or NULL. */
const char *webhook_problem(void);

#endif
