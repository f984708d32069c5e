/*
 * A turn's events on their way to the journal. What arrives while a batch is
 * in flight waits here, with adjacent pieces of text merged.
 */
#ifndef AGENTD_OUTBOX_H
#define AGENTD_OUTBOX_H

#include "common/journal.h"

struct outbox;

/*
 * refused runs if the journal turns events down, and may free the outbox.
 * stored runs when the journal has what outbox_reach has numbered.
 */
struct outbox *outbox_new(json_int_t turn, json_int_t epoch,
    void (*refused)(const struct error *, void *arg),
    void (*stored)(json_int_t fed, void *arg), void *arg);
void outbox_free(struct outbox *);

/* type is a literal: "text_delta" or "thinking_delta". */
void outbox_add_text(
    struct outbox *, const char *type, const char *text, size_t size);
void outbox_add_take(struct outbox *, json_t *event);

/* A tool's live output, which has now reached the byte offset end. */
void outbox_add_output(
    struct outbox *, const char *text, size_t size, json_int_t end);

/* What has been added holds an engine's feed through this item. */
void outbox_reach(struct outbox *, json_int_t fed);

/*
 * Calls a method under the turn's lease. Its parts are entry, unless that is
 * NULL, and then every event that waits.
 */
struct call *outbox_call_take(struct outbox *, const char *method,
    json_t *params, const json_t *entry, call_fn *, void *arg);

/* The same, for a call whose reply matters only as an append's does. */
void outbox_append_take(struct outbox *, const char *method, json_t *params);

/* Queues the waiting events now, ahead of any call that follows. */
void outbox_flush(struct outbox *);

/* The journal link's gather handler. */
void outboxes_gather(void);

#endif
