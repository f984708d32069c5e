/* Where each provider API is found, and how it takes its key. No I/O. */
#ifndef EGRESSD_SERVICE_H
#define EGRESSD_SERVICE_H

#include <jansson.h>

#include "common/error.h"

#define TARGET_HEADERS_MAX 3

enum endpoint {
	ENDPOINT_CALL,
	ENDPOINT_MODELS,
	ENDPOINT_COUNT,
};

struct target {
	char *url;
	char *headers[TARGET_HEADERS_MAX + 1]; /* "Name: value", then NULL */
};

/* Declare as `target_auto t = { 0 };`. */
#define target_auto __attribute__((cleanup(target_clear))) struct target

/*
 * provider is as journald gives it. subject is the model of a call, or the
 * cursor of a model list, empty for its first page. key is NULL if there is
 * none; that fails with ERR_NOT_FOUND and the remedy if one is needed.
 */
int service_target(const json_t *provider, enum endpoint, const char *subject,
    const char *key, struct target *, struct error *);
void target_clear(struct target *);

/* The header that carries key, or NULL if none is needed. Fails likewise. */
int service_key_header(
    const json_t *provider, const char *key, char **header, struct error *);

#endif
