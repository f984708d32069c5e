/* A running turn, as turn.c and the files in this folder share it. */
#ifndef AGENTD_TURN_STATE_H
#define AGENTD_TURN_STATE_H

#include "agentd/attachment.h"
#include "agentd/loop.h"
#include "agentd/model.h"
#include "agentd/setup.h"

struct turn {
	json_int_t key, epoch;
	void (*over)(void *);
	void *arg;
	json_t *loaded; /* the configuration and models, from lease.load */
	struct progress progress;
	struct setup setup;
	char *stamp;
	json_t *types; /* of sub-agent, once the setup is gathered */
	struct outbox *outbox;
	struct attachment *toolbox;

	/* At most one is set; with neither, the turn waits for a toolbox or its
	 * setup. */
	struct call *call;
	struct model_call *model;
	json_t *shown; /* the context of the last model call */

	json_int_t fed; /* the last item taken of an engine's feed */
	struct call *orders;

	bool leaving;
};

/* Begins one of the loop's actions. Any of them may end, and free, the turn. */
typedef void action_fn(struct turn *, const struct action *);

/* Begins whatever the loop says is next. */
void turn_advance(struct turn *);

#endif
