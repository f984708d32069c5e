/* What the journal holds of a turn, and ways to look through it. */
#ifndef AGENTD_PROGRESS_H
#define AGENTD_PROGRESS_H

#include <event2/buffer.h>
#include <jansson.h>
#include <stdbool.h>

#define NONE ((size_t)-1)

struct progress {
	json_t *context; /* the conversation's entries, from base on */
	size_t base;	 /* how many came before those; a summary covers them */
	size_t start;	 /* the index of this turn's first */
	const json_t *config;
	json_t *setup; /* the "setup" entry that is called for; NULL until
			  gathered */
	bool driven;   /* an outside engine runs the turn */
	long max_rounds;
	json_int_t window; /* the model's, in tokens; 0 if it is unknown */
};

size_t progress_length(const struct progress *);

/* NULL past the end, and so for NONE. */
json_t *progress_entry(const struct progress *, size_t index);
bool progress_is(const struct progress *, size_t index, const char *type);

/* The index of the last entry of a type, from an index on; or NONE. */
size_t progress_find(const struct progress *, size_t from, const char *type);

/* Adds what the model said in an "assistant" entry. */
void progress_add_text(struct evbuffer *, const json_t *reply);

#endif
