/* What a channel's configuration may hold. */
#ifndef JOURNALD_CHANNELS_CONFIG_H
#define JOURNALD_CHANNELS_CONFIG_H

#include <jansson.h>

#include "common/error.h"

int channel_name_check(const char *, struct error *);

/*
 * Checks a request's members and sets them in config, which is empty for a new
 * channel. Gives the names of those that it set, or NULL. As in Dash, unknown
 * members are passed over.
 */
json_t *channel_config_apply(json_t *config, json_t *changes, struct error *);

#endif
