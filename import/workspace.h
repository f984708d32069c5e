/* The files of an agent's default workspace. */
#ifndef IMPORT_WORKSPACE_H
#define IMPORT_WORKSPACE_H

#include "common/error.h"

/*
 * Copies a folder, as the data directory's owner, to be this agent's default
 * workspace: whole or not at all. ERR_CONFLICT if that has files already.
 */
int workspace_install(
    int data_dir, const char *folder, const char *agent, struct error *);

#endif
