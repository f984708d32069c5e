/* What other commands ask about engines. */
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

/* An array of them all, for the caller to own. */
json_t *engines_fetch(struct error *);

/* Whether an agent with this configuration needs `muster engine install`. */
bool engine_is_missing(const json_t *engines, const json_t *config);

#endif
