/*
 * A child's configuration is a copy of its parent's that is only narrowed, so
 * it never has a tool, host, mount or tier that the parent lacks. What it asks
 * for is its wish: {tools, systemPrompt, model?, maxCalls?, types?}.
 */
#ifndef JOURNALD_CHILDREN_INHERIT_H
#define JOURNALD_CHILDREN_INHERIT_H

#include "journald/children/record.h"

/* As stored: that of its live turn, or else what a turn would now be given. */
json_t *inherit_current(int64_t conversation, struct error *);

/* Its parent's; but an executor has its own role's, which is not narrowed. */
json_t *inherit_source(const struct child *, struct error *);

/* For a run of this child, from that source. */
json_t *inherit_config(int64_t child, const json_t *parent, struct error *);

/* The models that a child may have beside its parent's own. */
json_t *inherit_models(const json_t *parent);

#endif
