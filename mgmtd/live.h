/* /api/v1/live: one stream of all that a console shows as it changes. */
#ifndef MGMTD_LIVE_H
#define MGMTD_LIVE_H

#include "api/exchange.h"

exchange_fn live_stream;

/* The journal may have changed since it was last read. */
void live_stir(void);

void live_end_streams(void);

#endif
