/* One conversation of the home, while it is read. */
#ifndef IMPORT_CONVERSATION_H
#define IMPORT_CONVERSATION_H

#include <stdint.h>

#include "common/json.h"

struct conversation {
	const char *id, *agent_id; /* as Dash's journal has them */
	const json_t *row;	   /* NULL for a legacy one, or a chat */
	const json_t *config;	   /* its agent's; NULL if that is gone */
	const char *session;	   /* the path of its session file, or NULL */
	bool searched;

	/* What the reading finds. */
	json_t *preview;
	int64_t first_at, last_at;
	size_t losses; /* entries and lines that were damaged or too large */
};

#endif
