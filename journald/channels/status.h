/* How the channels are faring, for their operator. */
#ifndef JOURNALD_CHANNELS_STATUS_H
#define JOURNALD_CHANNELS_STATUS_H

#include "journald/request.h"

/* All the "channels" in brief; and the one that is named, with its people. */
method_fn channel_status_list, channel_status_get;

#endif
