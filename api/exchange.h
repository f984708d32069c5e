/*
 * One HTTP request, from its arrival to the end of its reply. It owns the work
 * done for it, which is cancelled if the client leaves or the deadline passes.
 * A function that replies frees the exchange.
 */
#ifndef API_EXCHANGE_H
#define API_EXCHANGE_H

#include <event2/http.h>
#include <sys/queue.h>

#include "api/tokens.h"
#include "common/egress.h"
#include "common/id.h"
#include "common/journal.h"
#include "common/json.h"

#define EXCHANGE_ARGS 3

struct exchange;
typedef void exchange_fn(struct exchange *);
typedef void answer_fn(struct exchange *, const struct record *reply);

struct exchange {
	struct evhttp_request *req;
	struct visitor *visitor; /* NULL on the loopback ports */
	bool admin;		 /* it bore the admin token */
	enum bearer bearer; /* the token that let it in, and must stay good */
	json_t *device;	    /* the pass of BEARER_DEVICE */
	bool plain_errors;  /* {error} alone, as Dash's admin routes have */
	char *args[EXCHANGE_ARGS]; /* the path's variable parts, decoded */
	json_t *body;		   /* NULL on a route that takes none */
	struct evbuffer *out; /* the reply's body, as far as it is unsent */

	/* A route's own; cleanup, if set, runs as the exchange is freed. */
	json_t *state;
	void *work;
	exchange_fn *cleanup;
	exchange_fn *then; /* for steps that several routes share */

	/* The router's. If replying is set, it runs as the reply ends. */
	const struct route *route;
	const char *path;
	void (*replying)(struct exchange *, int status);
	struct uuid action;

	/* If set, makes the body of every error, and its status if that is 0.
	 */
	json_t *(*problem)(int *status, const struct error *);

	/* Private. */
	LIST_ENTRY(exchange) entry;
	struct call *call;
	struct egress_call *egress;
	answer_fn *answered;
	exchange_fn *resume, *due;
	struct timer *deadline;
	bool held, streaming;
};

struct exchange *exchange_new(struct evhttp_request *);

bool exchanges_remain(void);

/* Cuts those that this token let in. */
void exchanges_revoke(enum bearer);

/* Cuts those of every device but the ones with these keys. */
void exchanges_keep_devices(const json_t *keys);

const char *exchange_method(const struct exchange *);

/* NULL if absent. */
const char *exchange_header(const struct exchange *, const char *name);
void exchange_set_header(
    struct exchange *, const char *name, const char *value);

/*
 * The query as an object of strings. With allowed, a list ended by NULL, any
 * other name is an error, and so is a repeated or empty parameter.
 */
json_t *exchange_query(
    const struct exchange *, const char *const *allowed, struct error *);

/* Each replies with the error itself if the call fails. */
void exchange_ask_take(
    struct exchange *, const char *method, json_t *params, answer_fn *);
void exchange_ask_with_take(struct exchange *, const char *method,
    json_t *params, const struct part *, answer_fn *);
void exchange_ask_parts_take(struct exchange *, const char *method,
    json_t *params, const struct part *, size_t nparts, answer_fn *);
void exchange_ask_egress_take(
    struct exchange *, const char *method, json_t *params, answer_fn *);
void exchange_ask_egress_with_take(struct exchange *, const char *method,
    json_t *params, const struct part *, answer_fn *);

/* Runs due after so long, unless it has ended or has asked something since. */
void exchange_after(struct exchange *, int64_t ms, exchange_fn *due);

/* For a reply that may be long in coming: watches for the client to leave. */
void exchange_hold(struct exchange *);

void exchange_reply_take(struct exchange *, int status, json_t *body);

/* Two answer_fns, which reply 200 with {ok: true} and with the reply's head. */
void exchange_reply_head(struct exchange *, const struct record *);
void exchange_reply_ok(struct exchange *, const struct record *);

/* As exchange_reply_head, with 201. */
void exchange_reply_created(struct exchange *, const struct record *);

/* status 0 takes the error's own. After part of a reply, cuts the connection.
 */
void exchange_fail(struct exchange *, int status, const struct error *);

/*
 * For a long reply, which is written to out. next runs when there is room for
 * more, so a slow client holds only about one page.
 */
void exchange_continue(struct exchange *, exchange_fn *next);

/* Starts a long reply that has another status than 200. */
void exchange_begin(struct exchange *, int status);

/* Sends out now; sent, unless NULL, runs once the client has taken it. */
void exchange_flush(struct exchange *, exchange_fn *sent);
void exchange_end(struct exchange *, int status);

void exchange_abort(struct exchange *);

/* Whether it asks for a WebSocket. */
bool exchange_is_handshake(const struct exchange *);

/* Replies 101, and gives the caller the connection. protocol may be NULL. */
struct evhttp_connection *exchange_upgrade(
    struct exchange *, const char *protocol);

#endif
