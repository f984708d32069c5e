/* The first names in alphabetical order, out of any number. */
#ifndef TOOLBOX_LISTING_H
#define TOOLBOX_LISTING_H

#include "toolbox/result.h"

/* Declare as `listing_auto l = { .limit = N };`. */
#define listing_auto __attribute__((cleanup(listing_clear))) struct listing

struct listing {
	size_t limit;
	size_t total; /* that were added */
	char **names;
	size_t kept;
};

void listing_add(struct listing *, const char *name);

/* Leaves the first names, in order, in names. */
void listing_sort(struct listing *);

/* One name to a line, and a note if some are left out. */
void listing_write(struct listing *, struct result *);
void listing_clear(struct listing *);

/* A copy with \n for each newline, so that a name stays on its line. */
char *listing_escape(const char *name);

#endif
