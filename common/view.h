/*
 * JSON read where it lies, for the events of a stream. jansson would allocate
 * for every value of every delta, and would refuse a string that ends inside
 * a character, as a delta may.
 */
#ifndef COMMON_VIEW_H
#define COMMON_VIEW_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define VIEW_DEPTH_MAX 128
#define VIEW_NODES_MAX 262144

/* A value. Those within it follow it: elements, or names and values in turn. */
struct node {
	const char *text; /* its source; a string's is without the quotes */
	uint32_t size;
	uint32_t count; /* of nodes: itself and all within */
	json_type type; /* every number is JSON_REAL */
};

/* Starts as zeros, and keeps its memory from one text to the next. */
struct view {
	struct node *nodes;
	size_t count, room;
};

/*
 * The root, valid until the text or the view changes. NULL if the text is
 * malformed or past a limit. Numbers and encoding are checked only when read.
 */
const struct node *view_parse(struct view *, const char *, size_t);
void view_clear(struct view *);

/* The rest take NULL, or a node of another type, for an absent value. */
bool node_is(const struct node *, json_type);

/* A member; NULL if it is missing or null. */
const struct node *node_get(const struct node *, const char *name);

/* The element after previous, or the first if that is NULL. */
const struct node *node_next(
    const struct node *array, const struct node *previous);

/* Whether it is a string that is not empty; or one written exactly so. */
bool node_has_text(const struct node *);
bool node_equals(const struct node *, const char *);

/* A whole number from 0 to 2^40, or else fallback. */
json_int_t node_count(const struct node *, json_int_t fallback);

/* Copies for the caller to free, or NULL. */
char *node_string(const struct node *);
json_t *node_json(const struct node *);

/*
 * Decodes a string's source into out, which needs 3 * size bytes, and gives
 * the length. NUL and all that is invalid become U+FFFD. If left is not NULL,
 * an unfinished last character is not decoded, and *left is its size.
 */
#define VIEW_LEFT_MAX 6
size_t view_decode(const char *, size_t size, char *out, size_t *left);

#endif
