/* The listener for phones. By default it opens once a device is paired. */
#ifndef SUPERVISOR_LAN_H
#define SUPERVISOR_LAN_H

#include "supervisor/process.h"

/* It stays set until the server stops, so a revoked phone is told as much. */
extern bool lan_has_devices;

/* Follows the settings. channeld has yet to be told. */
int lan_review(struct error *);

void lan_tell(struct process *channeld);

/* From channeld: the journal has devices; its certificate, or why it has none.
 */
void lan_paired(struct process *channeld, struct control_message *);
void lan_pinned(struct process *channeld, struct control_message *);

/* mgmtd's "lan": what a phone needs to know. With "open", for a new device. */
void lan_describe(struct process *mgmtd, struct control_message *);

#endif
