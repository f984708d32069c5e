/* Tool rows of engines whose tools Muster does not know by name. */
#ifndef TOOLBOX_DRIVERS_ROWS_H
#define TOOLBOX_DRIVERS_ROWS_H

#include "toolbox/engine/driver.h"

/* Which of a lead's tools an engine means by this name, or NULL. */
const char *rows_lead_tool(const json_t *spec, const char *name);

/* A lead's tools get the names that they have for a native lead. */
void rows_start(
    struct engine *, const char *id, const char *name, json_t *input);

/* output is all that the call has printed so far. */
void rows_update(struct engine *, const char *id, const char *output);

/* Either text may be NULL. With no path it does nothing. */
void rows_change(struct engine *, const char *path, const char *operation,
    const char *old_text, const char *new_text);

#endif
