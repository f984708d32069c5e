/* What a parent is told when a child's run ends. It is told exactly once. */
#ifndef JOURNALD_CHILDREN_REPORT_H
#define JOURNALD_CHILDREN_REPORT_H

#include "journald/children/record.h"

/* Completes the report of a run that has ended. why may be NULL. */
void report_conclude(int64_t key, const char *why);

/* Adds a remark of the server's. If it is too late, the parent gets a note. */
void report_append(struct request *, int64_t key, const char *remark);

/* A quiet notification, of what a child has to say outside its report. */
void report_remark(struct request *, int64_t parent, const char *from,
    const char *remark, const char *preview);

/* The notification for a "subagent_finished" event. */
void report_notify(
    struct request *, const struct child *, json_t *event, bool quiet);

/*
 * As the result of the call that waits for it, or else as a notification.
 * Nothing happens unless the child has a report that was not sent.
 */
void report_send(struct request *, int64_t key);

#endif
