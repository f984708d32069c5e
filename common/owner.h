/* Root writes in a user's directory only as that user. */
#ifndef COMMON_OWNER_H
#define COMMON_OWNER_H

#include "common/error.h"

/* Root becomes, for good, the user who owns the open file. Others stay. */
int owner_become(int fd, struct error *);

#endif
