/*
 * channeld's optional listeners, which other hosts may reach. They follow the
 * settings while the server runs, so channeld gets them in messages.
 */
#ifndef SUPERVISOR_EXPOSED_H
#define SUPERVISOR_EXPOSED_H

#include "supervisor/process.h"

struct exposed {
	const char *name; /* also its section of the settings, and its verb */
	int fd;		  /* -1 while it is off */
	char *address;	  /* with port, what was asked for; NULL while off */
	long port;
	char *trouble; /* why it does not serve as the settings say, or NULL */
};

enum {
	EXPOSED_LAN,
	EXPOSED_WEBHOOK,
	EXPOSED_COUNT
};

extern struct exposed exposed[EXPOSED_COUNT];

/* Opens it, moves it, or with a negative port closes it. Sets its trouble. */
int exposed_place(
    struct exposed *, const char *address, long port, struct error *);

void exposed_set_trouble(struct exposed *, const char *why);

/* "ADDRESS:PORT" as bound, for the caller to free. It must be open. */
char *exposed_authority(const struct exposed *);

/* Its verb, with its socket if it is open. */
struct control_message *exposed_message(const struct exposed *);

/* Runs tell for each channeld that takes new connections. */
void exposed_tell_all(void (*tell)(struct process *));

/* Adds NAME_at, an authority, and NAME_trouble, for each that has them. */
void exposed_report(struct control_message *);

#endif
