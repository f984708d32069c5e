/* What a lead is told of its executors. */
#ifndef JOURNALD_TEAMS_REPORTS_H
#define JOURNALD_TEAMS_REPORTS_H

#include "journald/request.h"

/* A notification with a turn of its own, if the run that ended is owed one. */
void executor_report(struct request *, int64_t executor, json_t *finished);

/* For the lead's transcript; it starts no turn. Other conversations have none.
 */
void executor_note(struct request *, int64_t conversation, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));

/* Those of executors that have ended, which the lead has not been given. */
int64_t reports_waiting(int64_t lead);

/* In SQL, of a row of delegation named d. */
#define REPORT_WAITS                                                       \
	"(d.ended_at NOT NULL AND d.owed OR EXISTS (SELECT 1 FROM input i" \
	" WHERE i.conversation = d.lead AND waiting AND NOT quiet"         \
	" AND sender = d.conversation))"

#endif
