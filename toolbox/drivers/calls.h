/*
 * Calls of Claude Code's tools, whose names and inputs other engines have
 * copied. Most are rows; some are also changes, and some are the plan instead.
 */
#ifndef TOOLBOX_DRIVERS_CALLS_H
#define TOOLBOX_DRIVERS_CALLS_H

#include "toolbox/engine/driver.h"

/* Zeroed, it is ready. */
struct calls {
	json_t *open;  /* {ID: {name, input, nested}} */
	json_t *tasks; /* the plan's steps, by the engine's ids */
};

/* Of a nested call, which is a sub-agent's, only the changes are shown. */
void calls_start(struct engine *, struct calls *, const char *id,
    const char *name, json_t *input, bool nested);

/* result is the tool's structured one, or NULL. */
void calls_end(struct engine *, struct calls *, const char *id,
    const char *output, bool failed, const json_t *result);

/* The cards for AskUserQuestion's questions; NULL if there are none. */
json_t *calls_question_cards(const json_t *questions);

/* {QUESTION: ANSWER}, from those questions and what cards_answer gave. */
json_t *calls_answers(const json_t *questions, const json_t *settled);

/* The card for ExitPlanMode, which says what allowing it does. */
json_t *calls_plan_card(const struct engine *, json_t *input);

void calls_clear(struct calls *);

#endif
