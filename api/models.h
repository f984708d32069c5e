/* The list of models: each usable provider's own, kept for a while. */
#ifndef API_MODELS_H
#define API_MODELS_H

#include "api/exchange.h"

exchange_fn models_get, models_refresh;

/* A key or a provider has changed. */
void models_forget(void);

/* The same, in channeld too. */
void models_outdate(void);

#endif
