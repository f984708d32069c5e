#include "egressd/methods.h"
#include "common/json.h"
#include "egressd/control_plane.h"
#include "egressd/exchange.h"
#include "egressd/measure.h"
#include "egressd/platform.h"

static struct store *store;

void
methods_init(struct store *opened)
{
	store = opened;
}

static int
reply_end(const struct request *req)
{
	peer_send_take(req->peer, req->id, json_pack("{s:b}", "end", true));
	return 0;
}

static int
model_call(const struct request *req, struct error *err)
{
	const char *model;
	json_t *turn;
	json_int_t epoch;

	if (json_read(req->params, err, "{s:o,s:I,s:s}", "turn", &turn, "epoch",
		&epoch, "model", &model) < 0)
		return -1;
	if (req->body == NULL)
		return fail(err, ERR_INVALID, "model.call needs a body");
	return exchange_start_take(req, store, ENDPOINT_CALL, "call.authorize",
	    json_pack("{s:O,s:I,s:I,s:s,s:I,s:I,s:I}", "turn", turn, "epoch",
		epoch, "holder", (json_int_t)req->from->instance, "model",
		model, "attempt", json_get_integer(req->params, "attempt"),
		"maxTokens", json_get_integer(req->params, "maxTokens"), "size",
		(json_int_t)measure_request(req->body)),
	    err);
}

static int
model_list(const struct request *req, struct error *err)
{
	const char *provider, *agent = NULL;

	if (json_read(req->params, err, "{s:s,s?s}", "provider", &provider,
		"agent", &agent) < 0)
		return -1;
	if (agent != NULL && !store_has_own(store, provider, agent))
		return fail(err, ERR_NOT_FOUND,
		    "that agent has no key of its own for provider %s",
		    provider);
	return exchange_start_take(req, store, ENDPOINT_MODELS, "provider.get",
	    json_pack("{s:s}", "name", provider), err);
}

static int
channel_call(const struct request *req, struct error *err)
{
	return exchange_start_channel(req, store, NULL, err);
}

/* The operator names the address, as for a channel that has been made. */
static int
channel_probe(const struct request *req, struct error *err)
{
	json_t *config;

	if (json_read(req->params, err, "{s:o}", "config", &config) < 0)
		return -1;
	return exchange_start_channel(req, store, config, err);
}

static int
channel_verify(const struct request *req, struct error *err)
{
	if (platform_verify(store, req->params, req->body, err) < 0)
		return -1;
	return reply_end(req);
}

static int
relay_call(const struct request *req, struct error *err)
{
	return control_plane_call(req, store, err);
}

static int
cancel(const struct request *req, struct error *err)
{
	peer_cancel(req->peer, req->id);
	return 0;
}

static int
credential_list(const struct request *req, struct error *err)
{
	peer_send_take(req->peer, req->id,
	    json_pack("{s:b,s:o}", "end", true, "keys", store_list(store)));
	return 0;
}

static int
credential_set(const struct request *req, struct error *err)
{
	const char *key, *value;

	if (json_read(req->params, err, "{s:s,s:s}", "key", &key, "value",
		&value) < 0 ||
	    store_set(store, key, value, err) < 0)
		return -1;
	return reply_end(req);
}

static int
credential_remove(const struct request *req, struct error *err)
{
	const char *key;

	if (json_read(req->params, err, "{s:s}", "key", &key) < 0 ||
	    store_remove(store, key, err) < 0)
		return -1;
	return reply_end(req);
}

static int
credential_check(const struct request *req, struct error *err)
{
	if (store_check_agent_keys(json_object_get(req->params, "keys"), err) <
	    0)
		return -1;
	return reply_end(req);
}

static int
credential_agent(const struct request *req, struct error *err)
{
	const char *agent;
	json_t *keys;

	if (json_read(req->params, err, "{s:s,s:o}", "agent", &agent, "keys",
		&keys) < 0)
		return -1;
	/* channeld only drops the keys of an agent that a phone has deleted. */
	if (req->from->role != ROLE_MGMTD && json_object_size(keys) > 0)
		return fail(err, ERR_DENIED, "only mgmtd may set keys");
	if (store_set_agent(store, agent, keys, err) < 0)
		return -1;
	return reply_end(req);
}

const struct method methods[] = {
	{ "model.call", FROM_AGENTD, model_call },
	{ "model.list", FROM_FRONT, model_list },
	{ "channel.call", FROM_CHANNELD, channel_call },
	{ "channel.probe", FROM_MGMTD, channel_probe },
	{ "channel.verify", FROM_CHANNELD, channel_verify },
	{ "relay.call", FROM_MGMTD, relay_call },
	{ "relay.renew", FROM_CHANNELD, control_plane_renew },
	{ "cancel", FROM_AGENTD | FROM_FRONT, cancel },
	{ "credential.list", FROM_MGMTD, credential_list },
	{ "credential.set", FROM_MGMTD, credential_set },
	{ "credential.remove", FROM_MGMTD, credential_remove },
	{ "credential.check", FROM_MGMTD, credential_check },
	{ "credential.agent", FROM_FRONT, credential_agent },
	{ 0 },
};
