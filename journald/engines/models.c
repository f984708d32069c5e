#include <fnmatch.h>
#include <string.h>

#include "common/alloc.h"
#include "common/engine_settings.h"
#include "common/hosts.h"
#include "common/sql.h"
#include "journald/engines/catalog.h"
#include "journald/engines/models.h"
#include "journald/leases.h"
#include "journald/prices.h"
#include "journald/providers.h"
#include "journald/spend.h"

#define ADDRESS "http://model" SERVICE_DOMAIN
#define PLACEHOLDER "muster-placeholder"

/* The OpenAI formats have their version in the base address. */
#define OPENAI_BASE "/v1"

/* Nothing here reads or changes what the provider's account has stored. */
static const struct path {
	const char *api, *verb, *pattern;
	bool metered;
} paths[] = {
	{ "anthropic", "POST", "/v1/messages", true },
	{ "anthropic", "POST", "/v1/messages/count_tokens", false },
	{ "anthropic", "GET", "/v1/models", false },
	{ "openai-chat", "POST", "/v1/chat/completions", true },
	{ "openai-chat", "GET", "/v1/models", false },
	{ "openai-responses", "POST", "/v1/responses", true },
	{ "openai-responses", "POST", "/v1/responses/compact", true },
	{ "openai-responses", "GET", "/v1/models", false },
	{ "gemini", "POST", "/v1beta/models/*:streamGenerateContent", true },
	{ "gemini", "POST", "/v1beta/models/*:generateContent", true },
	{ "gemini", "POST", "/v1beta/models/*:countTokens", false },
	{ "gemini", "GET", "/v1beta/models", false },
};

static const char *
base_of(const char *api)
{
	return strncmp(api, "openai", strlen("openai")) == 0 ? OPENAI_BASE : "";
}

/* The demo's is built into egressd's own calls. */
static bool
is_remote(const json_t *provider)
{
	return strncmp(json_get_string(provider, "baseUrl"), "http", 4) == 0;
}

json_t *
models_for(const json_t *engine)
{
	bool native = json_get_equals(engine, "name", "native");
	json_t *models = native ? json_array() : json_pack("[s]", ENGINE_LOGIN);
	json_auto_t *providers = providers_load();
	const json_t *p;
	size_t i;

	json_array_foreach (providers, i, p)
		if ((native || is_remote(p)) &&
		    json_lists(json_object_get(engine, "apis"),
			json_get_string(p, "api")))
			json_array_append_new(models,
			    json_sprintf("%s/*", json_get_string(p, "name")));
	return models;
}

static json_t *
provider_of(const json_t *config, struct error *err)
{
	const char *model = json_get_string(config, "model") ?: "";
	char_auto *name = xstrndup(model, strcspn(model, "/"));

	if (engine_of(config) == NULL || engine_logs_in(config)) {
		fail(err, ERR_DENIED,
		    "this service is only for an engine whose model is "
		    "PROVIDER/MODEL");
		return NULL;
	}

	json_auto_t *engine = engine_load(engine_of(config), err);
	json_auto_t *provider = engine ? provider_load(name, err) : NULL;
	const char *api = json_get_string(provider, "api");
	if (provider == NULL)
		return NULL;
	if (!json_lists(json_object_get(engine, "apis"), api))
		fail(err, ERR_INVALID,
		    "engine %s does not speak %s, the API of provider %s; "
		    "`muster engine show` lists the models that it can use",
		    engine_of(config), api, name);
	else if (!is_remote(provider))
		fail(err, ERR_INVALID, "provider %s serves no outside engine",
		    name);
	else
		return json_incref(provider);
	return NULL;
}

json_t *
models_offer(const json_t *config, struct error *err)
{
	json_auto_t *provider = provider_of(config, err);
	const char *api = json_get_string(provider, "api");

	if (provider == NULL)
		return NULL;
	return json_pack("{s:s,s:s+,s:s}", "api", api, "baseUrl", ADDRESS,
	    base_of(api), "key", PLACEHOLDER);
}

/* The ledger goes by turns, and nobody watches what is left running. */
static int64_t
live_turn(int64_t conversation, struct error *err)
{
	int64_t turn = sql_number(
	    "SELECT turn FROM lease WHERE conversation = ?", "i", conversation);

	if (turn == 0)
		fail(err, ERR_DENIED, "a model is called only during a turn");
	return turn;
}

static const struct path *
find_path(const char *api, const struct service_request *r, struct error *err)
{
	for (const struct path *p = paths; p < paths + nitems(paths); p++)
		if (strcmp(p->api, api) == 0 && strcmp(p->verb, r->verb) == 0 &&
		    fnmatch(p->pattern, r->path, FNM_PATHNAME) == 0)
			return p;
	fail(err, ERR_NOT_FOUND, "an engine may not %s %.200s", r->verb,
	    r->path);
	return NULL;
}

/* Gemini has it here, and the others in the body. */
static json_t *
model_in(const char *path)
{
	const char *last = strrchr(path, '/') + 1, *end = strrchr(last, ':');

	return end != NULL ? json_stringn(last, (size_t)(end - last)) : NULL;
}

json_t *
models_route(const struct service_request *r, struct error *err)
{
	static const char *const passed[] = { "anthropic-*", "OpenAI-Beta",
		"x-app", "x-goog-api-client", "originator", "session[-_]id" };
	json_auto_t *provider = provider_of(r->config, err);
	const char *api = json_get_string(provider, "api");
	const struct path *p;

	if (provider == NULL || (p = find_path(api, r, err)) == NULL ||
	    (p->metered && live_turn(r->conversation, err) == 0))
		return NULL;

	char_auto *url = xasprintf("%s%s%s%s",
	    json_get_string(provider, "baseUrl"),
	    r->path + strlen(base_of(api)), *r->query ? "?" : "", r->query);
	json_t *route = route_new(url);
	route_add_provider(route, provider, r->agent);
	for (size_t i = 0; i < nitems(passed); i++)
		route_pass_header(route, passed[i]);
	if (p->metered)
		route_meter_take(route, model_in(r->path));
	return route;
}

/*
 * An engine may use the provider's other models, as for summaries. One without
 * a price counts as the agent's own, so that no alias escapes a cap on cost.
 */
static char *
model_to_charge(const json_t *config, const char *asked)
{
	static const int64_t none[TOKEN_KINDS];
	const char *own = json_get_string(config, "model") ?: "";
	char_auto *name = xasprintf(
	    "%.*s/%.200s", (int)strcspn(own, "/"), own, asked ?: "");

	return xstrdup(prices_cost(name, none) != COST_UNKNOWN ? name : own);
}

int
models_reserve(struct request *req, struct error *err)
{
	int64_t turn = live_turn(
	    json_get_integer(req->params, "conversation"), err);

	if (turn == 0)
		return -1;

	json_auto_t *config = lease_config(turn);
	char_auto *payer = sql_string(
	    "SELECT agent FROM lease WHERE turn = ?", "i", turn);
	char_auto *model = model_to_charge(
	    config, json_get_string(req->params, "model"));
	const struct reservation r = {
		.payer = payer,
		.holder = req->from->instance,
		.attempt = json_get_integer(req->params, "attempt"),
		.turn = turn,
		.model = model,
		.size = json_get_integer(req->params, "size"),
		.max_tokens = json_get_integer(req->params, "maxTokens"),
		.relayed = true,
	};
	return spend_reserve(&r, req->now, err);
}
