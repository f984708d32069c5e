/*
 * What the live stream tells. Each client's place is in mgmtd, which reads here
 * after a commit, so with no client nothing is computed, kept or sent.
 */
#ifndef JOURNALD_SURFACE_LIVE_H
#define JOURNALD_SURFACE_LIVE_H

#include "journald/request.h"

/* docs/links.md has its members. */
method_fn live_read;

/* After a commit: pushes "live", once, to each mgmtd whose last read is stale.
 */
void live_committed(void);

#endif
