/* The workspace's files, for the operator to look at. */
#ifndef TOOLBOX_BROWSE_H
#define TOOLBOX_BROWSE_H

#include "common/record.h"

/*
 * Answers {path}, which must lead to the workspace or below, as docs/links.md
 * says. It is for a toolbox that does nothing else, so its loop may wait.
 */
int browse(const struct record *, json_t *head, struct evbuffer *bytes,
    struct error *);

#endif
