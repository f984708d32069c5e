/* The few things that every user of jansson here needs. */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include <event2/buffer.h>
#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

/* Far under jansson's limit, so a value can be wrapped and parsed again. */
#define JSON_DEPTH_MAX 256

/* Makes jansson's allocations fatal. Call it before any JSON exists. */
void json_init(void);

/*
 * Parses JSON from outside. The escapes \u0000 and lone surrogates, which
 * JavaScript writes freely, become U+FFFD, so every string is a C string.
 */
json_t *json_parse(const char *, size_t, struct error *);

/*
 * The same, for a message that must not be lost: bytes that are not UTF-8
 * become U+FFFD, and an integer too long for jansson becomes a real.
 */
json_t *json_parse_leniently(const char *, size_t, struct error *);

/* Whether a value that came another way is within JSON_DEPTH_MAX. */
bool json_is_shallow(const json_t *);

/* json_unpack, failing with ERR_INVALID and a reason that names the member. */
int json_read(json_t *, struct error *, const char *fmt, ...);

/* Compact text: added to a buffer, or for the caller to free. */
void json_write(struct evbuffer *, const json_t *);
char *json_text(const json_t *);

/* A string from any bytes, cleaned as text_clean does. */
json_t *json_clean_string(const char *, size_t);

/* A member's value; NULL, 0 or false if it is absent or of another type. */
const char *json_get_string(const json_t *, const char *key);
json_int_t json_get_integer(const json_t *, const char *key);
bool json_get_bool(const json_t *, const char *key);
bool json_get_equals(const json_t *, const char *key, const char *value);

/* An array of the words in valid text, between any of the bytes in gaps. */
json_t *json_words(const char *, const char *gaps);

/* Whether the array holds this string. */
bool json_lists(const json_t *array, const char *);

#endif
