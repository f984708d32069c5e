/* The toolbox's one engine as a process, with its driver. */
#ifndef TOOLBOX_ENGINE_PROGRAM_H
#define TOOLBOX_ENGINE_PROGRAM_H

#include "toolbox/engine/driver.h"

struct program {
	const struct driver *driver; /* NULL unless it runs */
	struct engine engine;
};

extern struct program program;

/* These run only from the loop, and may stop it. */
struct program_handlers {
	void (*event)(json_t *); /* a driver's, or {type: "lost", how} */
	void (*stopped)(void);
};

/* Starts it, and opens its session. It must not exist. */
int program_start(
    json_t *spec, const struct program_handlers *, struct error *);

/* Until it has stopped, which is after all its processes have gone. */
bool program_exists(void);

/* No more events come. It does nothing unless the program runs. */
void program_stop(void);

/* While paused its output is not read. */
void program_pause(bool paused);

/* "it HOW", with the end of its standard error. */
char *program_explain(const char *how);

#endif
