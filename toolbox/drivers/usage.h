/* A turn's usage, as it is gathered. */
#ifndef TOOLBOX_DRIVERS_USAGE_H
#define TOOLBOX_DRIVERS_USAGE_H

#include <jansson.h>

/* The four sums are disjoint. A context figure of 0 is unknown. */
struct usage {
	json_int_t input, output, cache_read, cache_write;
	json_int_t context_used, context_size;
};

/* An engine's count, held to a range in which no sum overflows. */
json_int_t usage_count(const json_t *, const char *key);

/* The member of "turn/end". */
json_t *usage_json(const struct usage *);

#endif
