/*
 * A provider session file, as entries of the model context (docs/links.md).
 * Its lines form a tree, and the context is the path to the last of them.
 * Nothing here does I/O.
 *
 * A reply names no provider or model, so it counts as another's and is sent
 * without its thinking. The agentd gives a result to each call that has none.
 */
#ifndef IMPORT_SESSION_H
#define IMPORT_SESSION_H

#include <stdint.h>

#include "common/json.h"

/* Borrows the entry. False if it was not taken, and so has no position. */
typedef bool entry_fn(json_t *entry, int64_t at, void *arg);

struct session_summary {
	size_t entries; /* that were taken */
	size_t damaged; /* lines that are not JSON objects */
	int64_t first_at, last_at;
};

/* text is valid UTF-8. */
struct session_summary session_read(const char *text, entry_fn *, void *arg);

#endif
