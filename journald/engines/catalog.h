/* The engines that agents can have, and how each is to be run. */
#ifndef JOURNALD_ENGINES_CATALOG_H
#define JOURNALD_ENGINES_CATALOG_H

#include <jansson.h>

#include "common/error.h"

/* The name of a configuration's outside engine; NULL for the native loop. */
const char *engine_of(const json_t *config);

/* A driver's spec (docs/drivers.md), less the session, the home and the cwd. */
json_t *engine_spec(const json_t *config, struct error *);

#endif
