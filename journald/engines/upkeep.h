/* Installing an engine and logging it in. Each is a terminal. */
#ifndef JOURNALD_ENGINES_UPKEEP_H
#define JOURNALD_ENGINES_UPKEEP_H

#include "journald/request.h"

/* {name, verb: install or update, body: {version?, cols?, rows?}} */
method_fn engine_install;

/* {name, body: {arguments?, cols?, rows?}} */
method_fn engine_login;

#endif
