/* How often each server or organization may ask. A redial forgives nothing. */
#ifndef RELAYD_RATES_H
#define RELAYD_RATES_H

#include <stdbool.h>
#include <stdint.h>

enum rate {
	RATE_PHONES,	 /* these three, of a server */
	RATE_PREFLIGHTS, /* apart, as a stranger can send them */
	RATE_PROOFS,
	RATE_CONTROL, /* of an organization */
};

/* Counts one, unless it is one too many. key is a row's. */
bool rate_allows(enum rate, int64_t key, int64_t now_ms);

#endif
