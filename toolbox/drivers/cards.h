/*
 * An engine's open requests, as the cards that its user sees. A request with
 * several questions shows them one after another.
 */
#ifndef TOOLBOX_DRIVERS_CARDS_H
#define TOOLBOX_DRIVERS_CARDS_H

#include "toolbox/engine/driver.h"

/* Zeroed, it is ready. */
struct cards {
	json_t *open; /* {CARD: {request, note, cards, answers}} */
	unsigned long shown;
};

/* The members of "request/opened". reason and detail may be NULL. */
json_t *card_permission(const char *tool, const char *reason, json_t *detail);

/* options is [{label, description?}] or ["LABEL"], or NULL. */
json_t *card_question(const char *text, const json_t *options);

/*
 * Steals cards, which is one card or an array of at least one, and note, which
 * is the driver's own and may be NULL. request is the engine's id, of any type.
 */
void cards_open_take(struct engine *, struct cards *, json_t *request,
    json_t *cards, json_t *note);

bool cards_has(const struct cards *, const char *id);

/*
 * Once the request is settled, gives {request, note?, allowed, answers} to the
 * caller. answers has the user's words, or "", for each card that was shown.
 * NULL if another question follows, or the card is closed.
 */
json_t *cards_answer(
    struct engine *, struct cards *, const char *id, const json_t *answer);

/* The engine no longer waits for this one. */
void cards_withdraw(struct engine *, struct cards *, const json_t *request);

/* Closes any one request, and gives it as denied. NULL if none is open. */
json_t *cards_pop(struct engine *, struct cards *);

/* Forgets them all, with no event. */
void cards_clear(struct cards *);

#endif
