/* The gateway's key and id, and the certificate that its phones have pinned. */
#ifndef IMPORT_IDENTITY_H
#define IMPORT_IDENTITY_H

#include "common/error.h"

/* Emits only what is public of them. */
void identity_emit(void);

/*
 * Puts them in channeld's folder of this data directory, as that folder's
 * owner. A file that is replaced stays, under a name that ends in the time.
 */
int identity_install(int data_dir, struct error *);

#endif
