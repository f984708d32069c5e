/* The channels that the operator has made. */
#ifndef JOURNALD_CHANNELS_REGISTRY_H
#define JOURNALD_CHANNELS_REGISTRY_H

#include "common/platforms.h"
#include "journald/request.h"

/* Each but the first two names its "channel". */
method_fn channel_create, channel_list, channel_get, channel_update,
    channel_delete;

/* One of its secrets was replaced. An unknown channel is no error. */
method_fn channel_restart;

struct channel {
	int64_t key;
	char *name;
	json_t *config;
	const struct platform *platform;
};

/* Declare as `channel_auto c = { 0 };`. */
#define channel_auto __attribute__((cleanup(channel_clear))) struct channel

/* The one that the request names. */
int channel_find(struct request *, struct channel *, struct error *);
bool channel_load(int64_t key, struct channel *);
void channel_clear(struct channel *);

/* Drops an agent's rules, and the channels that this leaves with none. */
void channels_forget_agent(struct request *, const char *agent);

/* Has the rules that name a group follow it to its new id. */
void channel_follow_group(
    struct request *, struct channel *, const char *from, const char *to);

#endif
