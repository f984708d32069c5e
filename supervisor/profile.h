/* What each role may see and is told: the one table of confinement. */
#ifndef SUPERVISOR_PROFILE_H
#define SUPERVISOR_PROFILE_H

#include <stdbool.h>

#include "common/role.h"

struct profile {
	const char *folder;	   /* its own part of the data directory */
	const char *const *system; /* patterns of host paths, read-only */
	bool journal, egress;	   /* the sockets that it can reach */
	bool network;		   /* the host's */
	bool tools;		   /* a workspace, a home, /tmp and /dev */
	bool definitions;	   /* the agents' own, of sub-agents */
	bool logs, engines;
	bool vault_key; /* the one that systemd provides, if it does */
	bool link_key, admin_token, chat_token;
};

extern const struct profile profiles[ROLE_COUNT];

#endif
