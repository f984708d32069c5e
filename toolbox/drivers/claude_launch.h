/* How Claude Code is started, and Qoder, which speaks its protocol. */
#ifndef TOOLBOX_DRIVERS_CLAUDE_LAUNCH_H
#define TOOLBOX_DRIVERS_CLAUDE_LAUNCH_H

#include "toolbox/engine/driver.h"

bool is_qoder(const struct engine *);
int claude_launch(struct engine *, struct launch *, struct error *);

#endif
