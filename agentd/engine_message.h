/* What an outside engine is sent for a turn, from the context. No I/O. */
#ifndef AGENTD_ENGINE_MESSAGE_H
#define AGENTD_ENGINE_MESSAGE_H

#include "agentd/progress.h"

/*
 * {spec, text, images?}. An engine keeps its own history, so earlier messages
 * are retold only if the spec names no session.
 */
json_t *engine_message(const struct progress *, json_t *spec);

#endif
