/* The listener for chat platforms' webhooks, which serves nothing else. */
#ifndef CHANNELD_WEBHOOK_PORT_H
#define CHANNELD_WEBHOOK_PORT_H

#include "common/control.h"

/* The supervisor's "webhook": the socket and the certificate, if any. */
void webhook_port_review(struct control_message *);

#endif
