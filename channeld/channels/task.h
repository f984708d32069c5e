/*
 * A series of requests to a channel's platform, through egressd. A step runs
 * after a request has succeeded; one that fails ends the task.
 */
#ifndef CHANNELD_CHANNELS_TASK_H
#define CHANNELD_CHANNELS_TASK_H

#include "channeld/channels/inbound.h"
#include "common/egress.h"
#include "common/json.h"
#include "common/loop.h"

struct task;
typedef void task_fn(struct task *);

/* It may free the task. report is borrowed, and has "problem" on failure. */
typedef void task_ended_fn(json_t *report, void *arg);

struct task {
	const struct adapter *adapter;
	char *channel;
	json_t *connection; /* the channel's own settings */
	json_t *job;	    /* from the outbox; NULL while listening */
	json_t *state;	    /* an object, the adapter's own */

	/* Of the last request. The first is NULL after a download. */
	json_t *response;
	struct evbuffer *bytes;

	/* A listener's owner sets these: its last try failed; task_listening's.
	 */
	bool failing;
	void (*listening)(const char *account, void *arg);

	/* Private. */
	task_ended_fn *ended;
	void *arg;
	task_fn *next;
	struct egress_call *call;
	struct inbound *storing;
	struct timer *timer;
	int status;
	unsigned flags;
	bool sent;
};

struct task *task_new(const char *channel, json_t *connection, json_t *job,
    task_ended_fn *, void *arg);

/* Nulls *tp, and stops its work. */
void task_free(struct task **tp);

enum {
	REQUEST_ONCE = 1,     /* to repeat it would show a message twice */
	REQUEST_IDLE = 2,     /* it is a long poll */
	REQUEST_RAW = 4,      /* its response is no JSON */
	REQUEST_OPTIONAL = 8, /* to be refused is no failure */
};

/* A path is from "/", or a whole address. With next NULL, the task then ends.
 */
void task_get(struct task *, const char *path, unsigned flags, task_fn *next);
void task_post_take(struct task *, const char *path, json_t *body,
    unsigned flags, task_fn *next);

struct form_file {
	const char *field, *name, *type;
	struct part content;
};

/* A form of these strings and one file. */
void task_post_form_take(struct task *, const char *path, json_t *fields,
    const struct form_file *, unsigned flags, task_fn *next);

/* next runs once they are on the disk. */
void task_store_take(struct task *, json_t *arrivals, task_fn *next);

void task_wait(struct task *, int64_t ms, task_fn *next);

/* All is well. account is what the platform calls it. */
void task_listening(struct task *, const char *account);

void task_end_take(struct task *, json_t *report);

#endif
