/* The channels, and a listener for each that this process holds. */
#ifndef CHANNELD_CHANNELS_ROSTER_H
#define CHANNELD_CHANNELS_ROSTER_H

#include <jansson.h>
#include <stdbool.h>

/* Reads them again, and takes those that are free. */
void roster_refresh(void);

/* False until they have been read once. */
bool roster_is_known(void);

/* A channel's own settings, borrowed; NULL if there is no such channel. */
json_t *roster_connection(const char *name);

/* Stops listening, and frees them for a successor once nothing is in flight. */
void roster_leave(void);
bool roster_is_busy(void);

#endif
