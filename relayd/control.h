/* The control plane's routes; see muster-relay(7). */
#ifndef RELAYD_CONTROL_H
#define RELAYD_CONTROL_H

#include "api/exchange.h"

exchange_fn control_serve;

#endif
