/*
 * Runs a conversation's turns on its engine. It outlives any agentd, so each
 * request can come again and does its work once. docs/links.md has them.
 */
#ifndef TOOLBOX_ENGINE_HOST_H
#define TOOLBOX_ENGINE_HOST_H

#include <stdint.h>

#include "common/link.h"

/* rested runs whenever the engine's processes have gone. */
void host_init(void (*rested)(void));

/* Starts the turn, unless it has been. input is {spec, text, images?}. */
int host_run(int64_t turn, const struct part *input, struct error *);

/* {key, kind, ...}. One whose key is not above all earlier is passed over. */
void host_obey(int64_t turn, const json_t *order);

#endif
