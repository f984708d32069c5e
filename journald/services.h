/*
 * Keyed services. A toolbox reaches one as http://NAME.muster.internal/, and
 * egressd asks here where that request goes and which credentials go with it.
 * journald knows credentials only by name.
 */
#ifndef JOURNALD_SERVICES_H
#define JOURNALD_SERVICES_H

#include "journald/request.h"

/* All of it is borrowed. */
struct service_request {
	int64_t conversation;
	const char *agent;  /* its id */
	json_t *config;	    /* the live turn's, else the agent's */
	const char *member; /* what follows a kind's "NAME-", else empty */
	const char *verb;   /* GET, POST, ... */

	/* From "/". No segment is "." or "..", however it is spelt. */
	const char *path;
	const char *query; /* without the "?"; empty if there is none */
};

/*
 * Makes the route, or fails: ERR_DENIED if the conversation is not granted
 * the service, ERR_NOT_FOUND for a verb or path that it does not list.
 */
typedef json_t *service_fn(const struct service_request *, struct error *);

/* A route to this whole URL, query included. The caller owns it. */
json_t *route_new(const char *url);

/* Sends "HEADER: PREFIX" and the stored credential. prefix may be empty. */
void route_add_key(
    json_t *, const char *header, const char *prefix, const char *credential);

/* Basic authentication. A credential USER:PASSWORD brings its own user. */
void route_add_login(json_t *, const char *user, const char *credential);

/* Sends the key with which the agent of this id calls that provider. */
void route_add_provider(json_t *, json_t *provider, const char *agent);

/* Makes it a model call, whose spend counts. model is NULL if the body has it.
 */
void route_meter_take(json_t *, json_t *model);

/* A header that is no secret. */
void route_add_header(json_t *, const char *header, const char *value);

/*
 * Lets a header of the client through; a last "*" stands for any ending.
 * Otherwise only Accept, Content-Type, Content-Encoding and User-Agent pass.
 */
void route_pass_header(json_t *, const char *pattern);

/*
 * A redirect within the URL's origin sends the client to this address and the
 * new path, to be judged again. Without it, such a redirect is an error.
 */
void route_set_front(json_t *, const char *address);

/* In place of a route: the client is sent to url, to go there by itself. */
json_t *route_elsewhere(const char *url);

method_fn service_resolve;

#endif
