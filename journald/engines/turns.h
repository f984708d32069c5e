/*
 * A turn that an outside engine runs. The journal keeps how far its toolbox's
 * feed has been stored, and the orders for it, so that no agentd need remember.
 */
#ifndef JOURNALD_ENGINES_TURNS_H
#define JOURNALD_ENGINES_TURNS_H

#include "journald/due.h"
#include "journald/leases.h"
#include "journald/requests.h"

/* {toolbox}; and all the turn's "orders", oldest first. */
method_fn engine_start, engine_orders;

/* Each takes an item of the feed, as docs/links.md lists them. */
method_fn engine_note_session, engine_note_suspect, engine_note_steer,
    engine_ask, engine_withdraw, engine_call, engine_finish;

/* For lease.load: {spec, toolbox, fed} or {problem}. */
json_t *engine_describe_turn(const struct lease *, const json_t *config);

/* The request may say how far the feed has come, as "fed". */
void engine_note_progress(struct request *, int64_t turn);

/* There may be a message to steer the conversation's turn with. */
void engine_wake(struct request *, int64_t conversation);

/* The result of a lead's call. False if no engine runs that turn. */
bool engine_return(
    struct request *, int64_t turn, const char *id, const json_t *result);

/* False if the request was not an engine's. */
bool engine_answer(struct request *, const struct answer *, bool in_words);

/*
 * Asks the engine to stop, and ends the turn when it has, or after a time by
 * killing it. False if no engine runs that turn.
 */
bool engine_stop(struct request *, int64_t turn);
due_fn engine_stop_unconfirmed;

struct engine_ending {
	bool ran;     /* an engine did */
	bool sound;   /* it ended the turn itself, and can run another */
	bool stopped; /* engine_stop has already emptied the queue */
};

/* For any turn that is ending. */
struct engine_ending engine_turn_ending(int64_t turn);

#endif
