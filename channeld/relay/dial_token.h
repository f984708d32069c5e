/* The token that a dial shows, and its renewal by the control plane. */
#ifndef CHANNELD_RELAY_DIAL_TOKEN_H
#define CHANNELD_RELAY_DIAL_TOKEN_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Starts afresh, with the saved token if it is for that address and can be
 * renewed, and else with --relay-token. address is NULL for no relay.
 */
void dial_token_reset(const char *address, bool renewable);

/* NULL if there is none. */
const char *dial_token(void);

/* In milliseconds since the epoch; 0 if it does not say. */
int64_t dial_token_expiry(void);

void dial_token_refused(void);

/* True if a renewal is due, or under way. done then runs after it. */
bool dial_token_renew(void (*done)(void));

/* Why the last renewal failed, or NULL. */
const char *dial_token_problem(void);

#endif
