/*
 * The listening sockets. The supervisor holds them and daemons inherit them,
 * so a connection made while a daemon restarts waits instead of being refused.
 */
#ifndef SUPERVISOR_LISTENERS_H
#define SUPERVISOR_LISTENERS_H

#include "common/error.h"
#include "common/role.h"

/* -1 for a role that has none. */
extern int listeners[ROLE_COUNT];

/* The proxy's is one end of a pair, for referrals. This is egressd's end. */
extern int referrals_fd;

/* Binds them all, and records the ports. */
int listeners_open(struct error *);

/* Records them again, with exposed.h's. Not before state_share. */
int listeners_record(struct error *);

/*
 * A TCP listener. remedy says where another port can be chosen. A rehearsal
 * gets any port of the loopback instead.
 */
int listeners_listen(
    const char *address, long port, const char *remedy, struct error *);

int listeners_port(int fd);

#endif
