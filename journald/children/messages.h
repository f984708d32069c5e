/* What a parent and its child say to each other while the child exists. */
#ifndef JOURNALD_CHILDREN_MESSAGES_H
#define JOURNALD_CHILDREN_MESSAGES_H

#include "journald/children/record.h"
#include "journald/due.h"
#include "journald/tools.h"

/*
 * Gives a live child its next turn. extras lists more context entries, as text.
 * It and request_id may be NULL.
 */
int message_post(struct request *, int64_t key, const char *text,
    const char *request_id, const json_t *extras, struct error *);

/*
 * Answers a child's question, queues a turn or resumes it. Returns the mode,
 * "queued" or "resumed", or NULL.
 */
const char *message_send(struct request *, const struct child *,
    const char *text, const char *request_id, struct error *);

/* For a user's own message to any conversation: resumes it if it is a child. */
int message_admit(struct request *, int64_t conversation, struct error *);

tool_fn message_send_tool, question_ask;

/* Fails the questions of the children that a turn launched, as it ends. */
void questions_close(struct request *, int64_t parent, int64_t turn);

due_fn question_time_out;

#endif
