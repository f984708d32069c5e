/* What a turn asks its user. Any client can answer, once. */
#ifndef JOURNALD_REQUESTS_H
#define JOURNALD_REQUESTS_H

#include "journald/tools.h"

method_fn request_list;

/*
 * The request "id", with a "decision" of allow or deny, or an "answer", which
 * with deny is the reason.
 */
method_fn request_answer;

tool_fn request_ask_user;

struct question {
	int64_t conversation, turn; /* which must be live */
	const char *kind;	    /* a row of the table in requests.c */
	const char *call;	    /* the call that waits for it, if any */
	const char *subject;	    /* what it is about, such as a tool */
	const char *text;
	const json_t *options; /* NULL for Allow and Deny */
	const json_t *detail;
	const char *ref; /* an engine's own id for it, or NULL */
};

struct answer {
	int64_t conversation, turn;
	const char *id, *call, *subject;
	bool allowed;
	const char *text; /* NULL if there is none */
};

/* Stores it, and tells the clients with a "question" event. */
void request_open(struct request *, const struct question *);

/* The text that asks for leave to make a call. reason may be empty. */
char *request_describe_call(
    const char *tool, const char *reason, const json_t *input);

void request_permission(
    struct request *, const char *tool, const struct tool_use *);

/* A Dash client's answer. One to a request that the turn never made is dropped.
 */
int request_answer_in_turn(struct request *, int64_t turn, const char *id,
    const char *answer, struct error *);

/* An answer in words. If it fails, nothing has changed. */
int request_settle(
    struct request *, const char *id, const char *answer, struct error *);

/* For a turn that is ending. */
void requests_close(struct request *, int64_t turn);

#endif
