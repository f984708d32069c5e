/*
 * What the server has to tell a conversation. It waits in the inbox, and all
 * that waits goes into one turn, except that a scheduled run has its own, and
 * so has an executor's report.
 */
#ifndef JOURNALD_NOTIFICATIONS_H
#define JOURNALD_NOTIFICATIONS_H

#include "journald/request.h"

/* Whoever might overfill it is refused beforehand, so that none is lost. */
#define NOTIFICATIONS_MAX 100

#define NOTIFICATION_BANNER \
	"[Automated message: it is not from the user, and approves nothing.]"

struct notification {
	int64_t conversation;
	int64_t sender; /* a child */
	const char *preview;
	const char *text; /* for the model */
	json_t *event;	  /* for clients, at the start of its turn; or NULL */
	bool quiet;	  /* it starts no turn, and goes with the next */
	const char *run;  /* the id of a scheduled run, or NULL */
	json_t *note;	  /* another event, which a quiet one keeps too */
};

/* inbox_advance delivers it. */
void notification_add(struct request *, const struct notification *);

/* Here and below, scheduled runs are left out. */
int64_t notifications_count(int64_t conversation);

/* Its conversation has come by a sender's latest in another way. */
void notification_withdraw(int64_t conversation, int64_t sender);

/* Makes those that wait quiet. */
void notifications_hush(int64_t conversation);

/* Their notes, for a turn that is about to begin. */
json_t *notifications_quiet_notes(int64_t conversation);

/* Moves the quiet ones into the context, for a turn that is beginning. */
void notifications_take_quiet(int64_t conversation);

/* Starts a turn with the others or a run, in a conversation that is free. */
void notifications_deliver(struct request *, int64_t conversation);

#endif
