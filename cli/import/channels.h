/* The record of a channel, whose chats go on in their conversations. */
#ifndef CLI_IMPORT_CHANNELS_H
#define CLI_IMPORT_CHANNELS_H

#include "cli/import/job.h"

record_fn take_channel;

#endif
