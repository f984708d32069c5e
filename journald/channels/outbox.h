/*
 * What is owed to the platforms, chat by chat. A row stays until its holder
 * reports on it (journald/channels/dispatch.h).
 */
#ifndef JOURNALD_CHANNELS_OUTBOX_H
#define JOURNALD_CHANNELS_OUTBOX_H

#include "journald/request.h"

/* The column "sending". */
enum {
	SENDING_NOT,
	SENDING_SAFELY, /* to do it twice would show nothing */
	SENDING_ANEW,
};

struct outgoing {
	int64_t chat, conversation; /* the second may be 0 */
	const char *kind; /* reply, notice, question, file, fetch or ack */
	struct part body;
	const json_t *detail; /* or NULL */
};

void outbox_add(struct request *, const struct outgoing *);

/* The server's own words, in Markdown. Too many at once are left out. */
void outbox_notice(struct request *, int64_t chat, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));

/* buttons is [{label, data}]. */
void outbox_ask(struct request *, int64_t chat, int64_t conversation,
    const char *text, json_t *buttons);

/* The answer to a press. text is NULL if it had its effect. */
void outbox_acknowledge(
    struct request *, int64_t chat, const char *text, const json_t *detail);

/* Has an arrival's attachment fetched, unless that is under way. */
void outbox_fetch(struct request *, int64_t chat, int64_t arrival,
    const char *text, json_t *attachment);

/* For `muster channel show`. conversation may be 0. */
void outbox_note_undelivered(struct request *, int64_t channel,
    const char *chat_id, int64_t conversation, const char *why);

/* Drops the rest of a reply of which some has gone. False if there is none. */
bool outbox_cut_short(int64_t chat);

/* A conversation is being deleted, and with it what was yet to be sent. */
void outbox_forget_conversation(struct request *, int64_t conversation);

/* The channel's holder has gone, so what it was sending is in doubt. */
void outbox_abandon(struct request *, int64_t channel);

/* The journal is a copy, and the original may have sent any of it. */
void outbox_doubt_all(void);

void outbox_announce(struct request *);

#endif
