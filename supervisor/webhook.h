/* The webhook listener, and the certificate files that channeld cannot read. */
#ifndef SUPERVISOR_WEBHOOK_H
#define SUPERVISOR_WEBHOOK_H

#include "supervisor/process.h"

/* Follows the settings, and rereads the files. channeld has yet to be told. */
int webhook_review(struct error *);

void webhook_tell(struct process *channeld);

/* channeld's word on whether it can use a certificate. */
void webhook_certified(struct process *channeld, struct control_message *);

#endif
