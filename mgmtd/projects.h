/* /api/v1/projects. */
#ifndef MGMTD_PROJECTS_H
#define MGMTD_PROJECTS_H

#include "api/exchange.h"

exchange_fn projects_list, projects_add, projects_get, projects_edit,
    projects_remove, projects_add_worktree;

#endif
