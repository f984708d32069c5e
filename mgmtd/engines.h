/* /api/v1/engines: the journal's catalog, and what the disk has installed. */
#ifndef MGMTD_ENGINES_H
#define MGMTD_ENGINES_H

#include "api/exchange.h"

exchange_fn engines_list, engines_install, engines_update, engines_login;

#endif
