/*
 * The keyed service "model", by which an engine calls its agent's provider.
 * The connection shows whose call it is, so the engine's key means nothing.
 */
#ifndef JOURNALD_ENGINES_MODELS_H
#define JOURNALD_ENGINES_MODELS_H

#include "journald/services.h"

/* A spec's provider: {api, baseUrl, key}. */
json_t *models_offer(const json_t *config, struct error *);

/* Patterns of the models that an entry of the catalog can use. */
json_t *models_for(const json_t *engine);

service_fn models_route;

/*
 * {conversation, attempt, model?, size, maxTokens}: reserves a call on a
 * metered route, which the caller settles with call.settle.
 */
method_fn models_reserve;

#endif
