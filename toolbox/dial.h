/*
 * The way in, for a preview. The bytes are carried here, so that no daemon has
 * to take a descriptor that a toolbox chose.
 */
#ifndef TOOLBOX_DIAL_H
#define TOOLBOX_DIAL_H

#include "common/control.h"

/* The supervisor's "dial": joins its socket to a port of our loopback. */
void dial_start(struct control_message *);

#endif
