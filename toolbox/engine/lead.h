/*
 * The MCP server muster_lead, on the toolbox's loopback. It gives an engine a
 * lead's tools, whose calls the journal runs.
 */
#ifndef TOOLBOX_ENGINE_LEAD_H
#define TOOLBOX_ENGINE_LEAD_H

#include <jansson.h>
#include <stdbool.h>

#include "common/error.h"

/* Takes a feed's item "call". False if no turn is running. */
typedef bool lead_call_fn(json_t *call);

/*
 * For a run of the engine: serves [{name, description, parameters}] with a new
 * token, in place of any earlier one. Returns the spec's "mcp".
 */
json_t *lead_serve(json_t *tools, lead_call_fn *, struct error *);

/* {id, content, isError}, for a call that may still wait. */
void lead_return(const json_t *result);

#endif
