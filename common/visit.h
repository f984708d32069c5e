/*
 * A link to a toolbox that no lease leads to. A journal method describes the
 * toolbox, and the supervisor then offers a socket. Each step may be lost, and
 * so may the link: a visit then asks again.
 */
#ifndef COMMON_VISIT_H
#define COMMON_VISIT_H

#include "common/control.h"
#include "common/record.h"

struct visit;

/* Any of these may free the visit. None runs before visit_start_take returns.
 */
struct visit_handlers {
	/* The toolbox listens; again after each lost link. */
	void (*attached)(void *arg);

	/* From the toolbox, or from the journal if it has the answer stored. */
	void (*record)(const struct record *, bool stored, void *arg);

	/* Optional: what was sent may or may not have arrived. */
	void (*lost)(void *arg);

	/* Free the visit. */
	void (*failed)(const struct error *, void *arg);

	/* Optional: takes the socket, which is then no link. Free the visit. */
	void (*socket)(int fd, void *arg);
};

/*
 * The method gets params and a "request" number, for visitors_admit. max is the
 * largest frame that the toolbox may send. The visit fails after 20 seconds.
 */
struct visit *visit_start_take(const char *method, json_t *params, size_t max,
    const struct visit_handlers *, void *arg);

/* Lifts that limit for as long as the present link lasts. */
void visit_stay(struct visit *);

/* Only while attached. part may be NULL. */
void visit_send_take(struct visit *, json_t *head, const struct part *);

/* Nulls *vp, which may be NULL. */
void visit_free(struct visit **vp);

/* The supervisor's "toolbox" message. False if it is not about a visit. */
bool visit_offered(struct control_message *);

#endif
