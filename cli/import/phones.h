/* What paired phones hold: the identity, the certificate and the chat token. */
#ifndef CLI_IMPORT_PHONES_H
#define CLI_IMPORT_PHONES_H

#include "cli/import/job.h"

record_fn take_identity;

/* After the last record. Returns as a record_fn. */
int phones_admit(struct job *, struct error *);

#endif
