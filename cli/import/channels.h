/* The records of channels, and of the chats that go on in a conversation. */
#ifndef CLI_IMPORT_CHANNELS_H
#define CLI_IMPORT_CHANNELS_H

#include "cli/import/job.h"

record_fn take_channel, take_chat;

#endif
