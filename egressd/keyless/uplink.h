/*
 * Joins a socket of channeld's to the relay that the journal names. channeld
 * speaks plain HTTP on it, and gets a 502 of ours if the relay cannot be
 * reached.
 */
#ifndef EGRESSD_KEYLESS_UPLINK_H
#define EGRESSD_KEYLESS_UPLINK_H

#include "common/control.h"

/* The supervisor's "uplink". */
void uplink_add(struct control_message *);

bool uplinks_exist(void);

#endif
