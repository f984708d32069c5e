/*
 * Terminals. Each is a program on a PTY in a toolbox of its own, and lasts as
 * long as that toolbox. Only its description is here: mgmtd visits it for all
 * input and output.
 */
#ifndef JOURNALD_SURFACE_TERMINALS_H
#define JOURNALD_SURFACE_TERMINALS_H

#include "journald/request.h"

struct terminal {
	const char *title;
	const json_t *command; /* [PROGRAM, ARGUMENT, ...] */

	/* A folder of homes/, whose name also keys the limits of an agent. */
	const char *home;

	/*
	 * Of an agent's configuration, these members count: workspace, mounts,
	 * env, allowHosts, and a tier of "full" for any public host. With no
	 * workspace it starts in a scratch directory that such terminals share.
	 */
	const json_t *config;

	/* It ends once no project or conversation works in its workspace. */
	bool bound;
	int64_t conversation; /* one that does, or 0 */

	json_t *more; /* fields for the supervisor, or NULL */
};

/*
 * Records it, at the size that the request's body gives as cols and rows, and
 * replies {terminal}. In mgmtd, terminals_start takes that reply.
 */
int terminal_open(struct request *, const struct terminal *, struct error *);

/* {body}: a login shell in the directory of a project or a conversation. */
method_fn terminal_create;

/* {site}, as site_find reads it: those in that directory, or with {} all. */
method_fn terminal_list;

/* {id}. The second is a visit's method; only with {start} does it start one. */
method_fn terminal_close, terminal_visit;

/* {key}: its toolbox has started, lost its program, or with {gone} exited. */
method_fn terminal_changed;

/* The configuration that judges its hosts; NULL if it is gone. */
json_t *terminal_config(int64_t key);

bool terminal_is_wanted(int64_t key);

#endif
