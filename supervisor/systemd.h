/*
 * What passes between the supervisor and systemd. Each function does nothing
 * outside a service.
 */
#ifndef SUPERVISOR_SYSTEMD_H
#define SUPERVISOR_SYSTEMD_H

#include <stdbool.h>
#include <stdint.h>

#include "common/error.h"

/* Lines of sd_notify(3). */
void systemd_notify(const char *state);
void systemd_notify_stopping(int64_t within_ms);

/* From the event loop, so that a supervisor which is stuck goes silent. */
void systemd_feed_watchdog(void);

/* The service whose main process this is, or empty. */
char *systemd_unit(void);

/* The credential "credential-key". Without one, -1 and no error. */
bool systemd_has_key(void);
int systemd_open_key(struct error *);

#endif
