/*
 * Calls of the API that wait for a whole JSON reply, which the caller owns.
 * In a path, each %s is replaced by its argument, percent-encoded.
 */
#ifndef CLI_CLIENT_H
#define CLI_CLIENT_H

#include <event2/buffer.h>
#include <jansson.h>

#include "common/error.h"

char *client_path(const char *path, ...) __attribute__((format(printf, 1, 2)));

/* Adds &NAME=VALUE to a query, unless value is NULL. */
void client_add_parameter(
    struct evbuffer *, const char *name, const char *value);

json_t *client_get(struct error *, const char *path, ...)
    __attribute__((format(printf, 2, 3)));

/* For a path that is already encoded. */
json_t *client_get_path(struct error *, const char *path);

/* body may be NULL. */
json_t *client_post(struct error *, const json_t *body, const char *path, ...)
    __attribute__((format(printf, 3, 4)));
json_t *client_put(struct error *, const json_t *body, const char *path, ...)
    __attribute__((format(printf, 3, 4)));
json_t *client_patch(struct error *, const json_t *body, const char *path, ...)
    __attribute__((format(printf, 3, 4)));

/* if_match may be NULL. */
json_t *client_delete(struct error *, const char *if_match, const char *path,
    ...) __attribute__((format(printf, 3, 4)));

#endif
