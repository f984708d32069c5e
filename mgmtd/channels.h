/* Dash's routes for channels, and Muster's for their state and people. */
#ifndef MGMTD_CHANNELS_H
#define MGMTD_CHANNELS_H

#include "api/exchange.h"

exchange_fn channels_list, channels_get, channels_create, channels_update,
    channels_remove;
exchange_fn channels_states, channels_state, channels_accept, channels_revoke,
    channels_bind;

/* A credential was stored. If it is a channel's, that starts afresh. */
void channels_note_credential(const char *key);

#endif
