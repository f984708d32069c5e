/* Saying things in a conversation, and showing the turns that come of it. */
#ifndef CLI_TALK_H
#define CLI_TALK_H

#include "cli/attach.h"
#include "cli/turn.h"

struct chat {
	/* Its conversation is NULL until there is something to say in it. */
	struct cursor cursor; /* first, as its typed hook casts it */

	json_t *agent;
	json_t
	    *choices; /* the project and settings of a conversation to make */
	struct attachments attachments;
	const char *when_busy; /* "steer", "queue", or NULL without a flag */
	bool may_go_on;	       /* other turns may follow the one being shown */
};

const char *talk_conversation_id(const struct chat *);

/*
 * Sends text and the attachments. when_busy is "steer" or "queue"; with NULL a
 * busy conversation refuses. Only an interactive chat waits for a message that
 * starts no turn at once.
 */
enum turn_end talk_say(
    struct chat *, const char *text, const char *when_busy, struct error *);

/* The same while a turn is being shown, and so without waiting. */
int talk_interject(
    struct chat *, const char *text, const char *when_busy, struct error *);

/* Shows the turn that was running when the chat opened, and those behind it. */
enum turn_end talk_follow_running(struct chat *, struct error *);

/* Of a chat: false, and it may go on, if a report has begun a turn that is
 * unseen. */
bool talk_is_current(void *chat);

/* After a turn that ended so, shows those that had waited behind it. */
enum turn_end talk_follow_queue(struct chat *, enum turn_end, struct error *);

#endif
