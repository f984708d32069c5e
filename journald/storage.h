/* The database as a file: checked before use, and tried out in a rehearsal. */
#ifndef JOURNALD_STORAGE_H
#define JOURNALD_STORAGE_H

#include <stdbool.h>

#include "common/error.h"

/* With check, a damaged database is refused, and not written to. */
int storage_open(bool check, struct error *);

/* Tries any migration on a copy, then opens an empty database in memory. */
int storage_rehearse(struct error *);

/* A text that lasts, and differs for a copy of the file, as from a restore. */
const char *storage_identity(void);

void storage_close(void);

#endif
