/*
 * A channel and its chats, made together, since the messages that have waited
 * at the platform arrive as soon as there is a channel.
 */
#ifndef JOURNALD_IMPORT_CHANNELS_H
#define JOURNALD_IMPORT_CHANNELS_H

#include "journald/request.h"

/* {channel, chats: {CHAT: CONVERSATION}} */
method_fn import_channel;

#endif
