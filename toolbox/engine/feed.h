/*
 * What an engine's turn has yielded, numbered from 1. An item is kept until the
 * journal has it, so that the next holder of the lease can go on from there.
 */
#ifndef TOOLBOX_ENGINE_FEED_H
#define TOOLBOX_ENGINE_FEED_H

#include <stdint.h>

#include "common/link.h"

/* Drops what is kept. pressed runs when too much is, and when that is over. */
void feed_begin(int64_t turn, void (*pressed)(bool));

void feed_add_take(json_t *item);

/* Sends this link the items after a number, and those to come. NULL stops. */
void feed_report_to(struct link *, int64_t after);

void feed_forget(int64_t turn, int64_t through);

/* The one that feed_begin named. */
int64_t feed_turn(void);

/* The size of all its items so far. */
uint64_t feed_bytes(void);

#endif
