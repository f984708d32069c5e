/* Whom a channel answers, and with which agent. No I/O. */
#ifndef JOURNALD_CHANNELS_ROUTING_H
#define JOURNALD_CHANNELS_ROUTING_H

#include <jansson.h>
#include <stdbool.h>

struct caller {
	const char *id;
	const char *username; /* or NULL */
	const char *chat;
	bool accepted; /* the operator has taken their code */
};

enum standing {
	STANDING_IGNORED,
	STANDING_STRANGER, /* is given a code */
	STANDING_GUEST,	   /* of a public channel; approves nothing */
	STANDING_ALLOWED,
};

/* For the last two, sets *agent to an id that is borrowed from config. */
enum standing routing_judge(
    const json_t *config, const struct caller *, const char **agent);

#endif
