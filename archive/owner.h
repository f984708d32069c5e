/* The user that root gives the files of tools to. */
#ifndef ARCHIVE_OWNER_H
#define ARCHIVE_OWNER_H

#include <sys/types.h>

struct owner {
	uid_t uid;
	gid_t gid;
};

/* Whom a musterd started by root runs its children as, by dir's settings. */
struct owner owner_of_sandboxes(int dir);

#endif
