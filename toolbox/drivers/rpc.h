/* JSON-RPC with an engine. Every _take steals its JSON arguments. */
#ifndef TOOLBOX_DRIVERS_RPC_H
#define TOOLBOX_DRIVERS_RPC_H

#include "toolbox/engine/driver.h"

/* Zeroed, it is ready, and leaves out the member "jsonrpc". */
struct rpc {
	bool versioned;
	json_int_t last_id;
	struct rpc_call *calls;
};

/* error is NULL on success. All are borrowed; note is the call's. */
typedef void rpc_done_fn(
    struct engine *, json_t *result, json_t *error, json_t *note);

/* A table of these ends with a NULL name. A row has one of the functions. */
struct rpc_method {
	const char *name;
	void (*notified)(struct engine *, json_t *params);
	void (*asked)(struct engine *, json_t *params, json_t *id);
};

/* params, done and note may each be NULL. */
void rpc_call_take(struct engine *, struct rpc *, const char *method,
    json_t *params, rpc_done_fn *done, json_t *note);
void rpc_notify_take(
    struct engine *, struct rpc *, const char *method, json_t *params);

/* Here id is borrowed. */
void rpc_reply_take(struct engine *, struct rpc *, json_t *id, json_t *result);
void rpc_refuse(struct engine *, struct rpc *, json_t *id, const char *why);

/* Refuses an unknown request, and ignores an unknown notification. */
void rpc_receive(
    struct engine *, struct rpc *, json_t *line, const struct rpc_method *);

/* The error's message, or a stand-in; never NULL. */
const char *rpc_message(const json_t *error);

/* Forgets the calls that are unanswered. */
void rpc_clear(struct rpc *);

#endif
