/* A reply that is a stream of JSON objects, one to a line. */
#ifndef MGMTD_NDJSON_H
#define MGMTD_NDJSON_H

#include "api/exchange.h"

/* So that a client can tell a quiet stream from a dead one. */
#define NDJSON_PING_MS 20000

/* Sends the headers. */
void ndjson_begin(struct exchange *);

/* These add a line to the exchange's out. */
void ndjson_add_take(struct exchange *, json_t *);
void ndjson_add_ping(struct exchange *);

#endif
