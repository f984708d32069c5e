/* The one link, to whichever agentd holds the conversation's lease. */
#ifndef TOOLBOX_HOLDER_H
#define TOOLBOX_HOLDER_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Takes fd, which replaces the link unless a newer epoch has been seen. lost
 * runs if the link ends without being replaced.
 */
void holder_attach(int fd, int64_t epoch, void (*lost)(void));
bool holder_attached(void);

/* Tells the holder that a terminal has more to read. */
void holder_announce(void);

#endif
