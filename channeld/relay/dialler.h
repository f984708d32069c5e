/* Keeps a tunnel to the relay open, for as long as we have its lease. */
#ifndef CHANNELD_RELAY_DIALLER_H
#define CHANNELD_RELAY_DIALLER_H

#include <stdbool.h>

/* On the push "relay", and after every connection to the journal. */
void dialler_refresh(void);

/* Gives the lease to a successor. The tunnel stays for its open streams. */
void dialler_leave(void);
bool dialler_is_busy(void);

#endif
