/* The heads of the HTTP messages that pass through the proxy. No I/O. */
#ifndef EGRESSD_KEYLESS_HEAD_H
#define EGRESSD_KEYLESS_HEAD_H

#include <stdint.h>

#include "common/hosts.h"

#define HEAD_CHUNKED (-1)

struct head {
	bool tunnel;   /* a CONNECT, which has only to */
	bool unspoken; /* a tunnel whose client speaks no HTTP to us */
	struct endpoint to;
	const char *method, *version;
	char *authority, *path;
	char *fields; /* those that are passed on, each with its line end */
	int64_t body; /* its size, or HEAD_CHUNKED */
};

/* The caller clears the head, also after a failure. */
int head_parse(const char *, struct head *, struct error *);
void head_clear(struct head *);

/*
 * The request as the server gets it; with proxy_fields, which may be empty, as
 * the operator's proxy does. The caller frees these texts.
 */
char *head_for_server(const struct head *, const char *proxy_fields);

/* A server's response head as the client gets it; NULL if it is none. */
char *head_for_client(const char *, int *status);

/* A whole response. why is also its reason phrase, which more clients show. */
char *head_refusal(int status, const char *why);

/* The size that a chunk's first line gives, or -1. */
int64_t head_chunk_size(const char *line);

/*
 * A client that knows no proxy asks us for /NAME.muster.internal/PATH. This
 * copies a head, with such a target written as the address that it stands for.
 */
char *head_spell_service(const char *);

#endif
