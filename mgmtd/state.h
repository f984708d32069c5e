/* /api/v1/state: what a client of the live stream rereads, or polls without
 * one. */
#ifndef MGMTD_STATE_H
#define MGMTD_STATE_H

#include "api/exchange.h"

exchange_fn state_get;

#endif
