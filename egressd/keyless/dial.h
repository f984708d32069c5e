/* A connection to a host, at an address that the rules admit. */
#ifndef EGRESSD_KEYLESS_DIAL_H
#define EGRESSD_KEYLESS_DIAL_H

#include "common/hosts.h"

struct dial;

/* One of them runs, once, from the loop. It may free the dial. */
struct dial_handlers {
	/*
	 * fd is the dial's, and lasts as long. proxy_fields is NULL unless it
	 * leads to the operator's HTTP proxy, which wants them in the request.
	 */
	void (*connected)(int fd, const char *proxy_fields, void *arg);
	void (*forbidden)(const struct endpoint *address, void *arg);
	void (*failed)(const char *why, void *arg);
};

/* Without tunnel, it is for one plain HTTP request. The caller owns it. */
struct dial *dial_start(const struct endpoint *, bool tunnel, json_t *rules,
    const struct dial_handlers *, void *arg);

/*
 * To a place that the operator chose, so at any address. If secure, fd is the
 * plain side of a TLS connection, whose certificate has been checked.
 */
struct dial *dial_chosen(const struct endpoint *, bool secure,
    const struct dial_handlers *, void *arg);

/* Nulls *dp. Safe when *dp is NULL. */
void dial_free(struct dial **dp);

#endif
