/*
 * A model call reserves the most that it may take before it starts. Settling
 * trades the reservation for what it took, and enters that in the ledger.
 * Whatever its holder does not settle is settled for it, as an estimate.
 */
#ifndef JOURNALD_SPEND_H
#define JOURNALD_SPEND_H

#include "journald/request.h"

struct reservation {
	const char *payer;	 /* the id of the agent whose budget it uses */
	int64_t holder, attempt; /* a process, and its number for the call */
	int64_t turn;
	const char *model;
	int64_t size;	    /* of the request, in bytes of text */
	int64_t max_tokens; /* of the reply; 0 if no limit is set */
	bool relayed;	    /* it is an engine's, and may outlast its turn */
};

/* Fails with ERR_CAPPED. */
int spend_reserve(const struct reservation *, int64_t now, struct error *);

method_fn spend_settle;

/* For a turn that ends, and for a process that has gone. */
void spend_close_turn(int64_t turn);
void spend_close_holder(int64_t holder);

#endif
