/* HTTP requests on the event loop, over connections that are used again. */
#ifndef EGRESSD_TRANSFER_H
#define EGRESSD_TRANSFER_H

#include <stdint.h>
#include <sys/types.h>

#include "common/record.h"

struct transfer;

/* These run only from the loop. piece and end may free the transfer. */
struct transfer_handlers {
	/* Once, before any piece. retry_after_ms is -1 if none was named. */
	void (*status)(int status, int64_t retry_after_ms, void *arg);
	void (*piece)(const struct part *, void *arg);

	/* Last. err is NULL after a whole reply; ERR_UNAVAILABLE may pass. */
	void (*end)(const struct error *err, void *arg);
};

/*
 * POSTs the body's JSON, whose bytes must outlive the transfer, or GETs if
 * body is NULL. headers ends with NULL. The caller owns the handle.
 */
struct transfer *transfer_start(const char *url, char *const *headers,
    const struct part *body, int64_t silence_ms,
    const struct transfer_handlers *, void *arg);

/* A request that another client made. */
struct transfer_relay {
	const char *verb, *url;
	char *const *headers; /* or NULL */

	/* The whole body, whose bytes must outlive the transfer; or else: */
	struct part body;

	/*
	 * Gives 0 at the body's end, and -1 to wait for transfer_pull_again.
	 * It must leave the transfer alone. size is -1 if it is unknown.
	 */
	ssize_t (*pull)(char *into, size_t most, void *arg);
	int64_t size;

	/* It must not be sent twice, as it is if a kept connection is cut. */
	bool once;
};

/* The status is told without waiting for a body, which comes decoded. */
struct transfer *transfer_relay(const struct transfer_relay *,
    int64_t silence_ms, const struct transfer_handlers *, void *arg);
void transfer_pull_again(struct transfer *);

/* Once the status is told: a header's value, to free, or NULL. */
char *transfer_header(struct transfer *, const char *name);

/* Start with a zeroed one. The strings last until the next call. */
struct transfer_header {
	const char *name, *value;
	void *cursor;
};
bool transfer_next_header(struct transfer *, struct transfer_header *);

/* While paused nothing is read, and silence does not count. */
void transfer_pause(struct transfer *, bool paused);

/* Whether the request has left, so that the service may be acting on it. */
bool transfer_was_sent(const struct transfer *);

/* Nulls *tp, and closes the connection if the reply is unfinished. */
void transfer_free(struct transfer **tp);

#endif
