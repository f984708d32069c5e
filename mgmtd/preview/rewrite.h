/*
 * The browser knows a preview by its name, and the server knows itself as
 * localhost. These translate, so that neither refuses the other.
 */
#ifndef MGMTD_PREVIEW_REWRITE_H
#define MGMTD_PREVIEW_REWRITE_H

#include "api/exchange.h"
#include "mgmtd/preview/reply.h"

/* Writes the request as the server gets it, and moves its body there. */
void rewrite_request(struct exchange *, int port, struct evbuffer *out);

/* Sets the exchange's headers from the server's. */
void rewrite_reply(struct exchange *, int port, const struct reply *);

#endif
