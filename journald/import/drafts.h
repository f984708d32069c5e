/*
 * An imported conversation is gathered in a draft that no client sees, and
 * appears whole in one transaction. There is one draft at a time, so what an
 * interrupted import left goes when the next begins.
 */
#ifndef JOURNALD_IMPORT_DRAFTS_H
#define JOURNALD_IMPORT_DRAFTS_H

#include "journald/request.h"

/*
 * {id, agentId, kind, version, updatedAt?, dryRun?}. The reply's "state" is one
 * of these, and for the first two it has a "draft", unless this is a dry run.
 *
 *   new       it was never imported
 *   newer     it was, in another version, and has not changed here
 *   older     as newer, but updatedAt is before that of the version here
 *   same      it was, in this version
 *   diverged  it was, in another version, and has changed here
 *   taken     a conversation that was not imported has its id
 */
method_fn import_begin;

/* {draft, conversation}, which has those members again, and the rest. */
method_fn import_finish;

/* The key of the request's "draft", or -1. */
int64_t draft_find(struct request *, struct error *);

#endif
