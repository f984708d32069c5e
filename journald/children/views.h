/* What clients read of children, and do to them. Each method takes an "id". */
#ifndef JOURNALD_CHILDREN_VIEWS_H
#define JOURNALD_CHILDREN_VIEWS_H

#include "common/sql.h"
#include "journald/request.h"

/* A conversation's own children; all below it, or without an id the latest
 * trees. */
method_fn subagent_list, subagent_tree;

method_fn subagent_stop, subagent_resume;

/* Describes the children whose keys are a statement's rows, as parts and
 * "next". */
int views_reply_page(
    struct request *, sqlite3_stmt *, const char *const *names);

#endif
