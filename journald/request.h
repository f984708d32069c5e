/*
 * One call, inside a transaction. A method reads the request and the
 * database, and writes the database, the result and hints; it does no other
 * I/O, and takes the time from here.
 */
#ifndef JOURNALD_REQUEST_H
#define JOURNALD_REQUEST_H

#include "common/json.h"
#include "common/record.h"
#include "common/role.h"

struct request {
	const struct identity *from;
	int64_t now;
	json_t *params;
	const struct part *parts;
	size_t nparts;

	json_t *result; /* starts empty; sent with an error too */
	struct evbuffer *result_parts;
	json_t *hints; /* acted on after the commit, unless the call fails */
};

/* On failure, what it wrote is rolled back. */
typedef int method_fn(struct request *, struct error *);

/* Adds the members of an object to the result, and returns 0. */
int reply_take(struct request *, json_t *members);

/* Adds a part. True if the reply is now a full page. */
bool reply_part(struct request *, const struct part *);

enum hint {
	HINT_NOTICES, /* there are new ones */
	HINT_PUSH,    /* {push, to, ...} for the process whose instance is to */
	HINT_CHATS,   /* {push, ...} for every channeld */
	HINT_FRONTS,  /* the same, and for every mgmtd */
	HINT_DUE,     /* the earliest due time may have changed */
	HINT_SUPERVISOR, /* {verb, ...} for the supervisor */
	HINT_SCHEDULE,	 /* a turn waits, or a process is free */
	HINT_PROCESSES,	 /* a process may no longer be wanted */
	HINT_PRESTART,	 /* {agent}: start its process before a turn needs it */
	HINT_TITLE,	 /* {conversation}: its title may have grown */
	HINT_INDEX,	 /* {promptly?}: search lacks some messages */
	HINT_PURGE,	 /* deleted content is left */
	HINT_ACTIVITY,	 /* a turn began or ended */
	HINT_EXAMINE,	 /* the database's integrity is asked for */
	HINT_SHRINK,	 /* the files can give space back */
};

/* detail may be NULL. */
void hint_take(struct request *, enum hint, json_t *detail);

#endif
