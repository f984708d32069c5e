/* What a call gives back: its output, then notes in square brackets. */
#ifndef TOOLBOX_RESULT_H
#define TOOLBOX_RESULT_H

#include <event2/buffer.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "toolbox/excerpt.h"

#define RESULT_MAX ((size_t)50 * 1024)

struct result {
	struct excerpt *output;
	struct evbuffer *notes;
	json_t *details; /* an object, for clients rather than the model */
	struct evbuffer
	    *file; /* for the user; it goes as a whole output does */
	bool failed;
	bool paged;   /* of long output, show the start rather than both ends */
	int64_t call; /* its id, which the model may be given as a handle */

	/* Shows output before the call has ended. */
	void (*progress)(const char *, size_t);

	/* What the worker does once it has reported, or NULL. */
	void (*afterwards)(void);
};

/* Declare as `result_auto r = result_new();`. */
#define result_auto __attribute__((cleanup(result_clear))) struct result

struct result result_new(void);
void result_clear(struct result *);

void result_printf(struct result *, const char *fmt, ...)
    __attribute__((format(printf, 2, 3)));

/* A short sentence that is never cut out, so it must not quote the input. */
void result_note(struct result *, const char *fmt, ...)
    __attribute__((format(printf, 2, 3)));

/*
 * Valid text that is not blank, of at most RESULT_MAX bytes, for the caller
 * to free. If some output is left out, a note and the details say where it is.
 */
char *result_text(struct result *);

#endif
