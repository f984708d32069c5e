/*
 * A driver turns one outside coding agent's protocol into common events. It
 * does no I/O: the host starts the program, carries its lines, and keeps every
 * deadline. docs/drivers.md has the members of a spec and of each event.
 */
#ifndef TOOLBOX_ENGINE_DRIVER_H
#define TOOLBOX_ENGINE_DRIVER_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

/* One run of an engine's program. */
struct engine {
	const json_t *spec;
	void *state; /* the driver's own, zeroed at first */

	/* Each takes its argument. emit is the primitive onEvent. */
	void (*write)(json_t *line);
	void (*emit)(json_t *event);
};

/* How the program is started. Each is empty at first. */
struct launch {
	json_t *arguments; /* ["WORD"], to follow the spec's command */
	json_t *variables; /* {NAME: VALUE} */

	/* {PATH: TEXT}, or an object to merge into the JSON that is there. */
	json_t *files;
};

struct driver {
	const char *protocol;
	size_t state_size;
	int (*launch)(struct engine *, struct launch *, struct error *);

	/* A line of the program's output, which is borrowed. */
	void (*receive)(struct engine *, json_t *line);

	/* Starts or resumes, with no prompt. "session" says when it has. */
	void (*open_session)(struct engine *);

	/* Only when ready and idle. images is [{mediaType, data}], or NULL. */
	void (*send_turn)(struct engine *, const char *text, json_t *images);

	/* "steer" says how it went. If this is NULL, each is refused. */
	void (*steer)(struct engine *, const char *id, const char *text);

	/* Asks for a stop, which only "turn/end" confirms. */
	void (*interrupt_turn)(struct engine *);

	/* answer is {decision, value?}. False if the request is closed. */
	bool (*respond)(struct engine *, const char *id, const json_t *answer);

	/* Whether a later run could resume the session. */
	bool (*has_session)(const struct engine *);

	/* Frees what the state holds. The host ends the program. */
	void (*dispose)(struct engine *);

	/* As send_turn, for a turn that only compacts. It may be NULL. */
	void (*compact)(struct engine *);
};

/* NULL if none speaks it. */
const struct driver *driver_find(const char *protocol);

#endif
