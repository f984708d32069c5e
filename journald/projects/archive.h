/* An archived conversation can be read, and starts no turn. */
#ifndef JOURNALD_PROJECTS_ARCHIVE_H
#define JOURNALD_PROJECTS_ARCHIVE_H

#include "journald/request.h"

/* {id}. Each replies with the conversation, and may be repeated. */
method_fn archive_conversation, archive_restore;

/* ERR_CONFLICT if it is archived, with the cause or the remedy. */
int archive_refuse(int64_t conversation, struct error *);

/* ERR_BUSY while it has a turn, or a conversation below it is at work. */
int archive_require_rest(int64_t conversation, struct error *);

/* For one that has no turn, while its agent still exists. */
void archive_put(struct request *, int64_t conversation);

#endif
