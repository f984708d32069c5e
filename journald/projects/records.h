/* Projects: named directories, in which conversations of any agent can run. */
#ifndef JOURNALD_PROJECTS_RECORDS_H
#define JOURNALD_PROJECTS_RECORDS_H

#include "journald/request.h"

method_fn project_create, project_list, project_get, project_update,
    project_delete;

#define PROJECT_NAME_CHARACTERS 40

/* In SQL: it is neither deleted nor a worktree that is still being made. */
#define PROJECT_IS_LIVE "deleted_at IS NULL AND errand IS NULL"

/* The key of a live one, by id or else by name; or -1. */
int64_t project_find(const char *name, struct error *);

/* Checks and adds a row, which clients are not told of. Its key, or -1. */
int64_t project_insert(
    struct request *, const char *name, const char *cwd, struct error *);

json_t *project_describe(int64_t key);
void project_announce(struct request *, int64_t key);

/* A path as rows hold it: relative, if it is in the data directory. */
const char *project_stored_path(const char *);

#endif
