/* The server as a whole: its identity, its health and its processes. */
#ifndef JOURNALD_SERVER_H
#define JOURNALD_SERVER_H

#include "journald/request.h"

/* From the supervisor. */
struct server {
	const char *boot; /* changes at each cold start */
	const char *data_dir;
	const char *file; /* storage_identity */
	int64_t pid, started_at;
	bool sandbox;
	bool rehearsal;
	bool recovered; /* the records agree with the table of processes */
	bool closing;	/* new turns are refused */
};

extern struct server server;

/* A stored path is relative if it lies in the data directory. Free the result.
 */
char *data_path(const char *stored);

/* Whether this call is the shutdown, which cancels turns but not what waits. */
bool server_is_shutting_down(const struct request *);

method_fn server_health, server_status, server_get_identity,
    server_put_identity;

#endif
