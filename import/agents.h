/* agents.json, and the files that belong to each agent. */
#ifndef IMPORT_AGENTS_H
#define IMPORT_AGENTS_H

#include <jansson.h>

/* Emits them, and returns their configurations by id. */
json_t *agents_emit(void);

#endif
