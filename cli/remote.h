/* Joins this program's stdin and stdout to a terminal on the server. */
#ifndef CLI_REMOTE_H
#define CLI_REMOTE_H

#include <jansson.h>

#include "common/error.h"

/* In place of an exit status: the user has left it running, with Ctrl-]. */
#define REMOTE_DETACHED 256

/* Adds cols and rows to the body that makes a terminal, if we have a size. */
void remote_add_size(json_t *body);

/*
 * Shows all the output that it has kept, and goes on until its program exits.
 * Gives the status as a shell would, or -1. The second is for a terminal that
 * the caller has made: it also passes on the end of stdin, and closes the
 * terminal unless the user has detached.
 */
int remote_attach(const char *id, struct error *);
int remote_run(const char *id, struct error *);

#endif
