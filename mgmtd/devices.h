/* Pairing phones with the LAN listener. */
#ifndef MGMTD_DEVICES_H
#define MGMTD_DEVICES_H

#include "api/exchange.h"

exchange_fn devices_list, devices_pair, devices_revoke, devices_fingerprint;

#endif
