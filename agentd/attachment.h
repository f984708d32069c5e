/* A turn's link to its conversation's toolbox, whose word is not trusted. */
#ifndef AGENTD_ATTACHMENT_H
#define AGENTD_ATTACHMENT_H

#include "agentd/outbox.h"
#include "common/control.h"

struct attachment;

/* Each may free the attachment. */
struct attachment_handlers {
	/* It is attached, perhaps to a new toolbox: ask again for what you
	 * need. */
	void (*attached)(void *arg);
	void (*failed)(const char *reason, void *arg);

	/* {content, isError, details?}, borrowed. An MCP server's may add
	 * images, digest and, to call 0, tools. */
	void (*result)(json_t *, void *arg);

	/* A record with one part, of what attachment_follow_take asked for. */
	void (*streamed)(const struct record *, void *arg);
};

struct attachment *attachment_new(json_int_t turn, json_int_t epoch,
    struct outbox *, const struct attachment_handlers *, void *arg);
void attachment_free(struct attachment *);

/*
 * Turns it to a named toolbox (see journald/grants.c), or with NULL back to the
 * conversation's own. A change cancels it.
 */
void attachment_name(struct attachment *, const char *part);

/* The toolbox's instance; or 0, and then attached or failed will run. */
json_int_t attachment_need(struct attachment *);

/* The supervisor's answer, a "toolbox" message. */
void attachment_offered(struct attachment *, struct control_message *);
void attachment_offered_named(struct control_message *);

/*
 * Starts the call, or rejoins it. It has a "name", and an "input" or else raw
 * "bytes". output is how much of its output is journalled.
 */
void attachment_run(struct attachment *, json_int_t number, const json_t *call,
    json_int_t output);

/* Asks for a stream, which a new attachment must ask for again. */
void attachment_follow_take(
    struct attachment *, json_t *head, const struct part *input);

/* It is dropped unless a stream is being followed. */
void attachment_tell_take(struct attachment *, json_t *head);

/* No handler will run until the toolbox is needed again. */
void attachment_cancel(struct attachment *);

/* The last result is stored, so the toolbox may forget it. */
void attachment_acknowledge(struct attachment *);

#endif
