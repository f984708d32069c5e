/*
 * The reply to a chat. A turn that came from one, or that the server began in
 * a chat's conversation, has a draft in the outbox for as long as it is live.
 * The commit that ends the turn completes the draft, so no reply is lost.
 */
#ifndef JOURNALD_CHANNELS_REPLIES_H
#define JOURNALD_CHANNELS_REPLIES_H

#include "journald/turns.h"

/* A turn's {number, name, caption?} and the file's content. */
method_fn reply_send_file;

/* For any turn that has got its lease, or that a message has joined. */
void reply_begin(
    struct request *, int64_t conversation, int64_t turn, const char *message);

/* For any turn, before its queue is emptied and its terminal written. */
void reply_end(struct request *, int64_t conversation, int64_t turn,
    enum outcome, const char *reason);

bool reply_is_open(int64_t turn);

/* What has been said goes ahead of the outbox's last row; the rest, after. */
void reply_break(struct request *, int64_t turn);

/* The turn has had its answer, and is at work again. */
void reply_resume(struct request *, int64_t turn);

/* All of a draft's text so far, for the caller to free. */
char *reply_text(int64_t draft);

#endif
