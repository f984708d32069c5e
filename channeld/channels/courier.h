/* Takes jobs from the outbox, has adapters do them, and reports back. */
#ifndef CHANNELD_CHANNELS_COURIER_H
#define CHANNELD_CHANNELS_COURIER_H

#include <stdbool.h>

/* Whether it may take new jobs. Those in hand are finished either way. */
void courier_allow(bool);

/* There may be something new in the outbox. */
void courier_wake(void);

bool courier_is_busy(void);

#endif
