/* The engines that agents can have: those built in, and the operator's. */
#ifndef JOURNALD_ENGINES_CATALOG_H
#define JOURNALD_ENGINES_CATALOG_H

#include "journald/request.h"

/* The name of a configuration's outside engine; NULL for the native loop. */
const char *engine_of(const json_t *config);

/* An entry with its settings applied, as Engine in api/openapi.json has it. */
json_t *engine_load(const char *name, struct error *);

/* {engines}: every entry, the native loop's first. */
method_fn engine_list;

/*
 * Whether a configuration's engine uses its own login: its model is "login",
 * or "login:MODEL".
 */
bool engine_logs_in(const json_t *config);

/* Checks the engine's part of a configuration whose members have their types.
 */
int engine_check(const json_t *config, struct error *);

/* The hosts that a configuration's engine may reach, for the caller to own. */
json_t *engine_hosts(const json_t *config);

/* Where a toolbox sees this engine's installation, for the caller to free. */
char *engine_folder(const char *name);

/* What runs an entry, unless an agent says otherwise, for the caller to own. */
json_t *engine_command(const json_t *engine);

/* A driver's spec (docs/drivers.md), less the session, the home and the cwd. */
json_t *engine_spec(const json_t *config, struct error *);

#endif
