/*
 * The console's sign-in links and sessions, each known by a digest. A session's
 * pass has the negative of its key, so that it is revoked as a device's is.
 */
#ifndef JOURNALD_SESSIONS_H
#define JOURNALD_SESSIONS_H

#include "journald/request.h"

/* {link} and {link, session}; each gives {expiresAt}, or nothing for a bad
 * link. */
method_fn session_invite, session_begin;

/* {session}; gives {pass} if it is good. */
method_fn session_admit;

/* {key}, from a pass; with none, every session and link. Gives {ended}. */
method_fn session_end;

void sessions_add_keys(json_t *keys, int64_t now);

#endif
