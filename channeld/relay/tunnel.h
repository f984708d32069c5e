/* The WebSocket to the relay, from the dial to its end. There is at most one.
 */
#ifndef CHANNELD_RELAY_TUNNEL_H
#define CHANNELD_RELAY_TUNNEL_H

#include <stdbool.h>

struct tunnel_handlers {
	void (*opened)(void); /* the relay has admitted us */
	void (*ended)(bool refused, const char *why);
};

/* proof may be NULL. */
void tunnel_dial(const char *url, const char *address, const char *token,
    const char *proof, const struct tunnel_handlers *);

/* From the dial to the end. */
bool tunnel_exists(void);

/* Says that a successor will dial, and that our streams should outlast that. */
void tunnel_announce_leaving(void);

/* Whether it has streams, or bytes to send. */
bool tunnel_is_busy(void);

/* No handler runs. */
void tunnel_hang_up(void);

#endif
