/* The records of credentials, and of agents and what they own. */
#ifndef CLI_IMPORT_AGENTS_H
#define CLI_IMPORT_AGENTS_H

#include "cli/import/job.h"

record_fn take_credential, take_agent, take_own_keys, take_workspace,
    take_definition;

/* ERR_GONE unless the home's agent of this id is on the server. */
int require_agent(const struct job *, const char *id, struct error *);

#endif
