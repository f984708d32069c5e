/* What the files of the driver for Codex share. */
#ifndef TOOLBOX_DRIVERS_CODEX_H
#define TOOLBOX_DRIVERS_CODEX_H

#include "toolbox/drivers/cards.h"
#include "toolbox/drivers/rpc.h"
#include "toolbox/drivers/usage.h"

struct codex {
	struct rpc rpc;
	struct cards cards;
	char *thread;
	bool prompted;
	json_t *total; /* the thread's usage, as last told */

	struct {
		bool running, compacting, stopping;
		char *id;	/* NULL until Codex has told it */
		json_t *held;	/* the lines that came before that */
		json_t *steers; /* and the steers: {ID: TEXT} */
		json_t *edits;	/* the changes of open items, by id */
		char *thought;	/* the last item whose reasoning streamed */
		char *text;	/* of the last message */
		struct usage usage;
	} turn;
};

/* codex_thread.c: the program's start, and the opening of its thread. */
int codex_launch(struct engine *, struct launch *, struct error *);
void codex_open(struct engine *);

/* codex_items.c: what a turn says and does. */
void codex_item_started(struct engine *, json_t *params);
void codex_item_completed(struct engine *, json_t *params);
void codex_message_delta(struct engine *, json_t *params);
void codex_reasoning_delta(struct engine *, json_t *params);
void codex_reasoning_part(struct engine *, json_t *params);
void codex_output_delta(struct engine *, json_t *params);

/* For each line of a sub-agent's thread, of which only changes are shown. */
void codex_nested(struct engine *, json_t *line);

/* codex_requests.c: what it asks of the user. */
void codex_ask_command(struct engine *, json_t *params, json_t *id);
void codex_ask_edit(struct engine *, json_t *params, json_t *id);
void codex_ask_permissions(struct engine *, json_t *params, json_t *id);
void codex_ask_questions(struct engine *, json_t *params, json_t *id);
void codex_ask_for_server(struct engine *, json_t *params, json_t *id);
bool codex_respond(struct engine *, const char *id, const json_t *answer);

#endif
