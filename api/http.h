/* A front daemon's HTTP listener, and the tables that route its requests. */
#ifndef API_HTTP_H
#define API_HTTP_H

#include "api/exchange.h"
#include "common/control.h"

#define HTTP_BODY_MAX \
	((size_t)1024 * 1024) /* unless the route is ROUTE_LARGE */

/* Serves the inherited listener. handle sees what passes the gate. */
void http_serve(exchange_fn *handle);

/* first sees each request ahead of the gate, and says whether it took it. */
void http_divert(bool (*first)(struct exchange *));

/* For another listener: a server with no socket, and what begins a request. */
struct evhttp *http_server_new(size_t body_max);
struct exchange *http_begin(struct evhttp_request *);

/* After http_serve, in a daemon that has a ROUTE_LARGE. */
void http_read_large_bodies(void);

/*
 * The supervisor's "drain" and "stop". Both take no more connections, close a
 * kept one after its next reply, and exit once no request is open and busy,
 * which is asked again and again, says no. To stop waits only a moment.
 */
void http_leave(const struct control_message *, bool (*busy)(void));

enum {
	ROUTE_OPEN = 1,		/* needs no token */
	ROUTE_BODY = 2,		/* takes a JSON object */
	ROUTE_PLAIN_ERRORS = 4, /* fails with {error} alone */
	ROUTE_MAYBE_BODY = 8,	/* takes one, or nothing */
	ROUTE_LARGE = 16,	/* its body may hold images */
	ROUTE_PLAIN_FOR_ADMIN =
	    32,		      /* as ROUTE_PLAIN_ERRORS, but not for phones */
	ROUTE_UNAUDITED = 64, /* it is talk, and no act of administration */
};

struct route {
	enum evhttp_cmd_type method;
	const char *path; /* "*" stands for one part, which becomes an arg */
	exchange_fn *run;
	unsigned flags;
};

/* The request's path, still encoded. */
const char *http_path(const struct exchange *);

/*
 * Checks the token, then runs the route for path, or refuses. tables ends
 * with NULL, and each of them with an empty row. A route whose method can
 * change something is audited unless its row says otherwise.
 */
void http_route(struct exchange *, const struct route *const *tables,
    const char *path, enum bearer);

/* For a caller that has tokens of its own: finds x->route, and runs it. */
bool http_match(
    struct exchange *, const struct route *const *tables, const char *path);
void http_run(struct exchange *);

#endif
