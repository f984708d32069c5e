/* Which directories an agent may be given to work in. */
#ifndef COMMON_WORKSPACE_H
#define COMMON_WORKSPACE_H

#include <stdbool.h>

#include "common/error.h"

/* The subtrees of the data directory that a toolbox may be given parts of. */
#define WORKSPACES "workspaces"
#define WORKTREES "worktrees"
#define DEFINITIONS "subagents"

/* The folder in those last two for an agent of this name, which is any text. */
char *agent_folder(const char *name);

/* Inside a sandbox, where Muster puts its own mounts. */
#define SANDBOX_ROOT "/sandbox"

/* Where a toolbox looks for programs. */
#define TOOL_PATH "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

/* Whether path is dir or lies below it. Both are absolute and plain. */
bool path_within(const char *path, const char *dir);

/*
 * Returns path without repeated or final slashes, or NULL if it is refused.
 * Judging the text is enough, as a workspace is opened without following links.
 */
char *workspace_check(const char *path, const char *data_dir, struct error *);

#define MOUNTS_MAX 32

/* The directory of DIR, DIR:ro or DIR:rw; and the same, checked likewise. */
char *mount_parse(const char *, bool *read_only);
char *mount_check(
    const char *, const char *data_dir, bool *read_only, struct error *);

#endif
