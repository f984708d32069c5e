/* /api/v1/conversations/:id/calls/:call. */
#ifndef MGMTD_DETAILS_H
#define MGMTD_DETAILS_H

#include "api/exchange.h"

exchange_fn details_get;

#endif
