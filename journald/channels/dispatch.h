/*
 * Hands the outbox to a channel's holder, one request's worth at a time: in
 * each chat's order, and within the platform's rates. docs/links.md has the
 * members of a job and of its report.
 */
#ifndef JOURNALD_CHANNELS_DISPATCH_H
#define JOURNALD_CHANNELS_DISPATCH_H

#include "journald/request.h"

/* Each gives "waitMs" until the next job, if one is in sight. */
method_fn dispatch_take, dispatch_report;

#endif
