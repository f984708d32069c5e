/* What the files of the driver for ZCode share. */
#ifndef TOOLBOX_DRIVERS_ZCODE_H
#define TOOLBOX_DRIVERS_ZCODE_H

#include "toolbox/drivers/calls.h"
#include "toolbox/drivers/cards.h"
#include "toolbox/drivers/rpc.h"
#include "toolbox/drivers/usage.h"

struct zcode {
	struct rpc rpc;
	struct cards cards;
	struct calls calls;
	char *session;
	char
	    *ended; /* the id of the last turn, whose late events are dropped */
	bool prompted, running;
	json_t *requests; /* {requestId: {id, reply?}}, of this turn */
	struct usage usage;
	json_int_t clock; /* of its last event, as a driver keeps no time */
};

/* zcode_session.c: the program's start, and the opening of its session. */
int zcode_launch(struct engine *, struct launch *, struct error *);
void zcode_open(struct engine *);
void zcode_tell_preferences(struct engine *, json_t *params, json_t *id);

/* zcode_requests.c: what it asks of the user. */
void zcode_ask_permission(struct engine *, json_t *params, json_t *id);
void zcode_ask_input(struct engine *, json_t *params, json_t *id);
bool zcode_respond(struct engine *, const char *id, const json_t *answer);

#endif
