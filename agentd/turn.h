/* Runs one leased turn: loads it, then does what the loop says, step by step.
 */
#ifndef AGENTD_TURN_H
#define AGENTD_TURN_H

#include <jansson.h>
#include <stdbool.h>

#include "common/control.h"

struct turn;

/* over runs once, when nothing is left to do here; free the turn in it. */
struct turn *turn_start(
    json_int_t key, json_int_t epoch, void (*over)(void *arg), void *arg);

/* Stops its model call. A tool goes on, as it is the toolbox's. */
void turn_free(struct turn *);

/*
 * Gives the turn back for another process to continue: at once, unless a
 * model call is under way and now is false.
 */
void turn_hand_over(struct turn *, bool now);

/* The journal may have new orders for its engine, if it has one. */
void turn_fetch_orders(struct turn *);

void turn_toolbox_offered(struct turn *, struct control_message *);

/* The supervisor's stamp of the workspace; see supervisor/stamp.h. */
void turn_stamped(struct turn *, const char *stamp);

#endif
