/*
 * A reference is a copy of one conversation's completed reply, which only one
 * other conversation, its target, can use. It never changes.
 */
#ifndef JOURNALD_PROJECTS_REFERENCES_H
#define JOURNALD_PROJECTS_REFERENCES_H

#include "journald/request.h"

/* {id, body}, {id, reference} and {id, after?}, where id is the target's. */
method_fn reference_create, reference_get, reference_list;

/*
 * Copies the source's last completed reply, and gives the id to free. NULL if
 * there is none, if it is too long, or if the target has its limit.
 */
char *reference_capture(
    struct request *, int64_t source, int64_t target, struct error *);

/* For a model: fenced, and labelled as data. NULL unless it is the target's. */
char *reference_text(int64_t target, const char *id, struct error *);

/* The same as an entry of the context, noting the message that it goes with. */
char *reference_entry(
    int64_t target, const char *id, const char *message, struct error *);

/* Such an entry goes into the context ahead of its message. */
bool reference_is_entry(const struct part *);

#endif
