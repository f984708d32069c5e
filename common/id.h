/* Random identifiers and secrets, and their text forms. */
#ifndef COMMON_ID_H
#define COMMON_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct uuid {
	char text[37];
};
struct uuid uuid_new(void);

/* Sorts by its time, in milliseconds. */
struct ulid {
	char text[27];
};
struct ulid ulid_new(int64_t now);

/* The caller frees each result. */
char *random_hex(size_t bytes);

/* variant is one of libsodium's; base64_decode gives NULL for bad input. */
char *base64_encode(const void *, size_t, int variant);
char *base64_decode(const char *, int variant, size_t *size);

/* Of a token that Muster makes; and the most that it takes from others. */
#define SECRET_TOKEN_BYTES 32
#define SECRET_TOKEN_MAX 1024

/* Whether it can stand in an Authorization header. */
bool secret_is_token(const char *);

/* Takes the same time wherever the two differ. */
bool secret_equal(const char *, const char *);

#endif
