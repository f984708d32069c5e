/*
 * Decides which processes should exist, from the committed records alone,
 * and asks the supervisor for the difference.
 */
#ifndef JOURNALD_SCHEDULER_H
#define JOURNALD_SCHEDULER_H

#include <jansson.h>

#include "common/control.h"

void scheduler_init(void);

/* Soon: finds a process for each turn that waits. */
void scheduler_wake(void);

/* Soon: ends the toolboxes and agentds that the records no longer call for. */
void scheduler_review_processes(void);

/* After any notice: a terminal's directory may have lost its last user. */
void scheduler_records_changed(void);

/* Starts an agent's process, once its old one drains, if there is room. */
void scheduler_prestart(const char *agent);

/* Sends {verb, ...} as a control message. */
void scheduler_ask_supervisor(json_t *request);

/* The supervisor's "process", "exited", "crowded" and "closing" messages. */
void scheduler_process_changed(struct control_message *);
void scheduler_process_exited(struct control_message *);
void scheduler_free_toolbox(struct control_message *);
void scheduler_close(struct control_message *);

#endif
