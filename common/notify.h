/* sd_notify(3), without the four libraries that libsystemd would map. */
#ifndef COMMON_NOTIFY_H
#define COMMON_NOTIFY_H

/* Does nothing outside a service. */
void notify_systemd(const char *state);

#endif
