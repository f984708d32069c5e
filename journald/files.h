/* Files that users attach to messages. Each belongs to a conversation. */
#ifndef JOURNALD_FILES_H
#define JOURNALD_FILES_H

#include "journald/request.h"

/* Keeps the part, under a "name", for a "conversationId". */
method_fn file_store;

/* For a lease's holder: the content of a "file" is the reply's part. */
method_fn file_fetch;

/* The text of the context's "file" entry, for the caller to free. */
char *file_entry(int64_t conversation, const char *id, struct error *);

/* Stores a file whose blob has been kept, and gives that entry. */
char *file_attach(int64_t conversation, const char *name, int64_t size,
    const struct part *content, struct error *);

#endif
