/* An agent that keeps the id, status and age that it had elsewhere. */
#ifndef JOURNALD_IMPORT_AGENTS_H
#define JOURNALD_IMPORT_AGENTS_H

#include "journald/request.h"

/* {id, status, registeredAt, config}. The first only says if it would do. */
method_fn import_check_agent, import_agent;

#endif
