/* A conversation's cards of changes. They are made from its events when asked
 * for. */
#ifndef MGMTD_CHANGES_H
#define MGMTD_CHANGES_H

#include "api/exchange.h"

exchange_fn changes_list;

#endif
