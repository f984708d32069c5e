/* A conversation's messages and its replay, written a page at a time. */
#ifndef API_HISTORY_H
#define API_HISTORY_H

#include "api/exchange.h"

exchange_fn history_messages, history_replay;

/* Dash's message has no member for why its turn failed. */
exchange_fn history_messages_with_errors;

#endif
