/* The daemon: its one TLS port, its certificate and its signals. */
#ifndef RELAYD_SERVICE_H
#define RELAYD_SERVICE_H

#include "common/error.h"

/* Returns on SIGTERM or SIGINT, or if it cannot start. */
int service_run(struct error *);

#endif
