/* The ways that JSON values reach the toolbox's one MCP server or engine. */
#ifndef TOOLBOX_TRANSPORT_H
#define TOOLBOX_TRANSPORT_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

#define MESSAGE_MAX ((size_t)16 * 1024 * 1024)

/* How long a server has to take its last messages and leave. */
#define FAREWELL_MS 1000

/* They borrow their arguments, and may send but not close. */
struct transport_handlers {
	void (*message)(json_t *);

	/*
	 * No answer will come. ERR_UPSTREAM: the request was turned down, and
	 * refusal may be a JSON-RPC error. Else the server is lost.
	 */
	void (*failed)(const struct error *, json_t *refusal);

	/* A line was no message. False loses the server. It may be NULL. */
	bool (*noise)(void);
};

struct transport {
	/* server is its definition. */
	int (*open)(const json_t *server, const struct transport_handlers *,
	    struct error *);

	/* One request at a time: a new one gives up the last. */
	void (*send)(const json_t *message, json_t *headers);

	/* No handler runs after this, and closed runs later. */
	void (*close)(void (*closed)(void));
};

extern const struct transport stdio_transport, http_transport;

/* "it HOW", with the last that the open child said outside its protocol. */
char *stdio_explain(const char *how);

/* While paused, the open child's output is not read. */
void stdio_pause(bool paused);

#endif
