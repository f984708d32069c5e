/*
 * Messages that wait in a conversation. One that steers joins the live turn at
 * its next step boundary. The others each start a turn, in order, when the
 * conversation is free; notifications go last.
 */
#ifndef JOURNALD_INBOX_H
#define JOURNALD_INBOX_H

#include "journald/leases.h"
#include "journald/turns.h"

/* The order in which rows of input start their turns, in SQL. */
#define INBOX_ORDER "steer DESC, origin = 'notification', key"

enum when_busy {
	WHEN_BUSY_QUEUE,
	WHEN_BUSY_STEER, /* or queue, if the live turn cannot take it */
};

/*
 * Stores a message, and starts its turn if the conversation is free. Its blobs
 * must have been kept, and only its first part may be one. An id that the
 * conversation has seen adds nothing. Fails if the inbox is full, or the
 * conversation archived.
 */
int inbox_post(struct request *, int64_t conversation, const struct message *,
    enum when_busy, struct error *);

bool inbox_is_full(int64_t conversation);

/* As inbox_post, for a legacy turn, which runs its follow-ups itself. */
int inbox_post_legacy(
    struct request *, int64_t conversation, bool steer, struct error *);

/* The conversation that a message of this id was posted or sent to, or 0. */
int64_t inbox_find(const char *id);

/* Whether the conversation's live turn could take a message of this entry. */
bool inbox_can_steer(int64_t conversation, const struct part *entry);

/* Steering messages join the context, and the reply's parts. */
bool inbox_take_steering(struct request *, const struct lease *);

/* The same; or else a legacy turn's next follow-up does. */
bool inbox_take_next(struct request *, const struct lease *);

/* An engine has taken a steering message; or refused it, so that it queues. */
void inbox_join(struct request *, const struct lease *, int64_t key);
void inbox_unsteer(struct request *, int64_t conversation, int64_t key);

void inbox_remove(struct request *, int64_t conversation, int64_t key);

/* Removes all but the notifications, and gives their number. */
int inbox_drop_queue(struct request *, int64_t conversation);

void inbox_forget_agent(struct request *, const char *agent);

/* Tells clients that the conversation's queue has changed. */
void inbox_announce(struct request *, int64_t conversation);

/*
 * For a turn that is being stopped, before its terminal. Steering messages
 * join it, unanswered, and of the queue only notifications stay.
 */
void inbox_stop(struct request *, int64_t conversation, int64_t turn);

/*
 * The one place that starts what waits. It does nothing unless the
 * conversation is free and not archived, its agent enabled and the server
 * serving.
 */
void inbox_advance(struct request *, int64_t conversation);
void inbox_advance_all(struct request *);

#endif
