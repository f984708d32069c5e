/*
 * A turn that an outside engine runs. Its driver is in the toolbox, so this
 * only checks what comes from there, stores it, and passes orders back.
 */
#ifndef AGENTD_TURN_ENGINE_H
#define AGENTD_TURN_ENGINE_H

#include "agentd/turn/state.h"

action_fn turn_drive;

/* A record of the toolbox's feed. It may free the turn. */
void turn_take_item(const struct record *, void *turn);

/* The journal has the feed through this number. */
void turn_feed_stored(json_int_t number, void *turn);

#endif
