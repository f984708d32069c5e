/* Content too large for one record, in pieces. It belongs to a conversation. */
#ifndef JOURNALD_BLOBS_H
#define JOURNALD_BLOBS_H

#include "journald/request.h"

/* In SQL: the text of a row's "body, blob", wherever it is. */
#define BLOB_TEXT(row)                                                         \
	"coalesce(CAST(" row ".body AS TEXT), (SELECT group_concat(bytes, '')" \
	" FROM (SELECT bytes FROM blob_piece WHERE blob = " row ".blob"        \
	" ORDER BY piece)))"

method_fn blob_write, blob_read;

/* Gives the request's blobs to a conversation; fails if one is incomplete. */
int blobs_keep(struct request *, int64_t conversation, struct error *);

/* For content that the journal itself makes. Returns the blob's id. */
char *blob_store(int64_t conversation, const char *bytes, size_t size);

/* Adds a stored part's content to a buffer, whether it is a blob or not. */
void blob_load(const struct part *, struct evbuffer *);

/* id may be NULL. */
void blob_drop(const char *id);

/* Drops what a sender stored and no conversation has kept. */
void blobs_drop_unkept(int64_t sender);

/* A copy of a request's part as text, whether it came as a blob or not. */
char *blob_text(
    struct request *, const struct part *, size_t max, struct error *);

#endif
