/* Schedules: each belongs to a conversation, and goes when that does. */
#ifndef JOURNALD_SCHEDULES_RECORDS_H
#define JOURNALD_SCHEDULES_RECORDS_H

#include "journald/request.h"
#include "journald/schedules/timing.h"

method_fn schedule_add, schedule_list, schedule_get, schedule_remove,
    schedule_pause, schedule_resume, schedule_run_now;

struct schedule {
	int64_t conversation;
	const char *author; /* "operator" or "agent" */
	bool unasked;	    /* it was added in a turn that no user began */
	const char *prompt;
	struct timing timing;
};

/* Reads the prompt and the timing, which are borrowed from the input. */
int schedule_read(
    json_t *input, int64_t now, struct schedule *, struct error *);

/* Stores and plans it, and returns its key. */
int64_t schedule_store(struct request *, const struct schedule *);

/* As the API lists it. */
json_t *schedule_summary(int64_t key);

/* A run that has begun goes on. */
void schedule_erase(struct request *, int64_t key);

void schedules_move(int64_t from_conversation, int64_t to);

/* Pauses those that the conversation's agent added. */
void schedules_suspend(int64_t conversation, const char *why);

/* Pauses all of them, and says why. */
void schedules_archive(struct request *, int64_t conversation);

void schedules_forget_conversation(struct request *, int64_t conversation);
void schedules_forget_agent(struct request *, const char *agent);

#endif
