/*
 * The turn loop, as a pure function from the committed context to the next
 * action. A new turn, a handover and a recovery all ask the same question.
 */
#ifndef AGENTD_LOOP_H
#define AGENTD_LOOP_H

#include "agentd/compaction.h"

enum action_kind {
	ACTION_GATHER, /* the setup */
	ACTION_SET_UP,
	ACTION_DELIVER, /* an attached file */
	ACTION_DRIVE,	/* an outside engine, through the rest of the turn */
	ACTION_CALL_MODEL,
	ACTION_COMPACT,
	ACTION_START_TOOL,
	ACTION_AWAIT_TOOL,
	ACTION_JOURNAL_TOOL,
	ACTION_ASK_LEAVE,
	ACTION_PARK, /* until the journal has news of a waiting call */
	ACTION_REFUSE_TOOL,
	ACTION_NOTE_ROUNDS, /* these three say why the turn ends early */
	ACTION_NOTE_LENGTH,
	ACTION_NOTE_REFUSAL,
	ACTION_FINISH,
};

/* Its values are borrowed from the context. */
struct action {
	enum action_kind kind;
	json_t *call;	    /* the tool_call block, or the "file" entry */
	const char *reason; /* why the call is refused */
	json_int_t number;  /* an awaited call's id in its toolbox */
	json_int_t toolbox; /* and the instance of that toolbox */
	struct compaction compaction;
};

struct action loop_next(const struct progress *);

/* A child's limit of tool calls, or 0. */
long loop_max_calls(const struct progress *);

/* This turn's latest "assistant" entry, or NULL. */
json_t *loop_last_reply(const struct progress *);

/* All that the model has said in this turn, and in a new reply. Free it. */
char *loop_text(const struct progress *, const json_t *reply);

#endif
