/* What chat platforms post to the webhook listener. */
#ifndef CHANNELD_CHANNELS_WEBHOOK_H
#define CHANNELD_CHANNELS_WEBHOOK_H

#include "api/exchange.h"

void webhook_handle(struct exchange *);

#endif
