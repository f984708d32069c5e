/* The relay's one SQLite file, which the daemon and the commands share. */
#ifndef RELAYD_DATABASE_H
#define RELAYD_DATABASE_H

#include "common/sql.h"

/* With create, makes what is missing. Root becomes the directory's owner. */
int database_open(const char *directory, bool create, struct error *);

/*
 * A transaction that is on the disk once it has ended. It is undone if err has
 * been set by then, or if a statement failed, which sets it.
 */
void database_begin(void);
int database_end(struct error *);

/* Whether another process has written since the last call. */
bool database_has_changed(void);

/* The private key that signs dial tokens. */
const unsigned char *database_seed(void);

#endif
