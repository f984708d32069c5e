/* A command that journald needs run in a toolbox: a one-off turn with no model.
 */
#ifndef JOURNALD_ERRANDS_H
#define JOURNALD_ERRANDS_H

#include "journald/oneoffs.h"

/* An empty directory, for an errand that has only mounts. */
#define ERRAND_WORKSPACE "workspaces/" NO_AGENT

/*
 * config holds the toolbox's grants. With a NULL agent it is the server's own,
 * and can reach no host. Returns the hidden conversation, or -1.
 */
int64_t errand_start(struct request *, const char *agent, json_t *config,
    const char *command, struct error *);

/* Once its turn is over: erases it, and returns the output or why it failed. */
char *errand_finish(struct request *, int64_t conversation, bool *failed);

#endif
