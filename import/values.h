/* Reading the values that Dash stores. Nothing here does I/O. */
#ifndef IMPORT_VALUES_H
#define IMPORT_VALUES_H

#include <stdint.h>

#include "common/json.h"

/* A member that is a time, as text or as milliseconds; else otherwise. */
int64_t time_of(const json_t *, const char *key, int64_t otherwise);

/* As json_parse, but an integer may be as large as JavaScript writes it. */
json_t *value_parse(const char *text, size_t size);

/* An image for the model context, from a block with "data" and its type. */
json_t *image_of(const json_t *block, const char *type_key);

/* The object whose JSON a member holds as text, or NULL. */
json_t *object_in(const json_t *, const char *key);

/* A new array of the strings that a member lists. */
json_t *strings_of(const json_t *, const char *key);

bool ends_with(const char *text, const char *end);

/* Hexadecimal digits that depend only on the text. The caller frees them. */
char *digest_of(const char *text, size_t digits);

#endif
