/* The listener for phones: remote.h's routes, on the pinned certificate. */
#ifndef CHANNELD_LAN_PORT_H
#define CHANNELD_LAN_PORT_H

#include "common/control.h"

/* The supervisor's "lan": the socket, if any, and the host's addresses. */
void lan_port_review(struct control_message *);

#endif
