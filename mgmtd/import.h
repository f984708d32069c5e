/* The routes under /api/v1/import. journald/import/ does the work. */
#ifndef MGMTD_IMPORT_H
#define MGMTD_IMPORT_H

#include "api/exchange.h"

exchange_fn imports_mark, imports_check_agent, imports_add_agent,
    imports_add_channel, imports_begin, imports_add_rows, imports_finish;

#endif
