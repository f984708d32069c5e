/* /api/v1/console: signing a browser in by a one-time link, and out. */
#ifndef MGMTD_CONSOLE_SESSIONS_H
#define MGMTD_CONSOLE_SESSIONS_H

#include "api/exchange.h"

exchange_fn sessions_invite, sessions_begin, sessions_end;

#endif
