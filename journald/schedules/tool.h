/* The schedule tool, by which an agent manages its conversation's. */
#ifndef JOURNALD_SCHEDULES_TOOL_H
#define JOURNALD_SCHEDULES_TOOL_H

#include "journald/tools.h"

tool_fn schedule_tool;

/* Not a sub-agent's or a hidden one, where nobody would see a run. */
bool schedules_suit(int64_t conversation);

#endif
