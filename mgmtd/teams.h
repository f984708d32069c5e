/* Teams, and the board of their delegations. */
#ifndef MGMTD_TEAMS_H
#define MGMTD_TEAMS_H

#include "api/exchange.h"

exchange_fn teams_get, teams_put, teams_board;

#endif
