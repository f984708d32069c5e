/* Reads one HTTP response from a bufferevent, as fast as that is enabled. */
#ifndef CHANNELD_RELAY_RESPONSE_H
#define CHANNELD_RELAY_RESPONSE_H

#include <event2/bufferevent.h>
#include <jansson.h>
#include <stdbool.h>

struct response;

struct response_handlers {
	/* headers are those that a tunnel carries. */
	void (*head)(int status, json_t *headers, void *arg);
	void (*body)(const char *, size_t, void *arg);

	/* Only this may free it. After a 101, the rest is left unread. */
	void (*end)(bool whole, void *arg);
};

/* Borrows bev and replaces its callbacks. bodiless is for the reply to HEAD. */
struct response *response_read(struct bufferevent *, bool bodiless,
    const struct response_handlers *, void *arg);

/* Nulls *rp, which may be NULL. */
void response_free(struct response **rp);

#endif
