/*
 * A git worktree, made as a project. Its row holds the name and the path while
 * an errand runs worktree.sh, and becomes live only if that succeeds.
 */
#ifndef JOURNALD_PROJECTS_WORKTREES_H
#define JOURNALD_PROJECTS_WORKTREES_H

#include "journald/request.h"

/* {id, body}: id is the source project's. The reply has the new one's. */
method_fn worktree_begin;

/* {id}. The reply is the project, or {pending: true}, or why it failed. */
method_fn worktree_result;

/* For any turn that is over. */
void worktrees_turn_ended(struct request *, int64_t conversation);

/* Adds to a configuration the mounts that git needs in a project's worktree. */
void worktree_grant(json_t *config, const json_t *worktree);

/* Makes those read-only, for a child that has a checkout of its own. */
void worktree_restrict(json_t *config);

#endif
