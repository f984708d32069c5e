/* The routes under /api/v1/schedules. */
#ifndef MGMTD_SCHEDULES_H
#define MGMTD_SCHEDULES_H

#include "api/exchange.h"

exchange_fn schedules_list, schedules_add, schedules_get, schedules_remove,
    schedules_pause, schedules_resume, schedules_run;

#endif
