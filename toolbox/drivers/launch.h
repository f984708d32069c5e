/* Fills a struct launch. Each does nothing if its last argument is NULL. */
#ifndef TOOLBOX_DRIVERS_LAUNCH_H
#define TOOLBOX_DRIVERS_LAUNCH_H

#include "toolbox/engine/driver.h"

void launch_word(struct launch *, const char *word);
void launch_flag(struct launch *, const char *flag, const char *value);
void launch_set(struct launch *, const char *variable, const char *value);

/* A folder of this toolbox's own, as a home is shared with other roles. */
const char *launch_folder(void);

/* Puts a file in that folder, and gives its path, which the launch owns. */
const char *launch_file(struct launch *, const char *name, const char *text);

/* The role's text, or NULL if it has none. */
const char *spec_role(const json_t *spec);

/* Whether the engine is to ask before it runs a command or edits a file. */
bool spec_asks(const json_t *spec);

#endif
