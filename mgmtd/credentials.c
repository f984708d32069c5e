#include <string.h>

#include "api/models.h"
#include "common/alloc.h"
#include "mgmtd/channels.h"
#include "mgmtd/credentials.h"

static void
reply_keys(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(
	    x, 200, json_incref(json_object_get(reply->head, "keys")));
}

void
credentials_list(struct exchange *x)
{
	exchange_ask_egress_take(x, "credential.list", NULL, reply_keys);
}

static void
reply_set(struct exchange *x, const struct record *reply)
{
	models_outdate();
	channels_note_credential(json_get_string(x->body, "key"));
	exchange_reply_take(x, 201, json_pack("{s:b}", "ok", true));
}

void
credentials_set(struct exchange *x)
{
	const char *key, *value;
	error_auto err = { 0 };

	if (json_read(
		x->body, &err, "{s:s,s:s}", "key", &key, "value", &value) < 0)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_egress_take(x, "credential.set",
		    json_pack("{s:s,s:s}", "key", key, "value", value),
		    reply_set);
}

static void
reply_removed(struct exchange *x, const struct record *reply)
{
	models_outdate();
	exchange_reply_ok(x, reply);
}

void
credentials_remove(struct exchange *x)
{
	exchange_ask_egress_take(x, "credential.remove",
	    json_pack("{s:s}", "key", x->args[0]), reply_removed);
}

static void
mark_keyed(json_t *provider, const json_t *keys)
{
	char_auto *prefix = xasprintf(
	    "%s-api-key:", json_get_string(provider, "name"));
	bool found = false;
	json_t *key;
	size_t i;

	json_array_foreach (keys, i, key)
		found |= strncmp(json_string_value(key), prefix,
			     strlen(prefix)) == 0;
	json_object_set_new(provider, "hasKey", json_boolean(found));
}

/* The state is the journal's reply: one new provider, or all of them. */
static void
reply_providers(struct exchange *x, const struct record *reply)
{
	json_t *keys = json_object_get(reply->head, "keys");
	json_t *all = json_object_get(x->state, "providers");
	json_t *provider = json_object_get(x->state, "provider");
	size_t i;

	if (provider != NULL) {
		models_outdate();
		mark_keyed(provider, keys);
		exchange_reply_take(x, 201, json_incref(provider));
		return;
	}
	json_array_foreach (all, i, provider)
		mark_keyed(provider, keys);
	exchange_reply_take(x, 200, json_incref(all));
}

static void
ask_for_keys(struct exchange *x, const struct record *reply)
{
	x->state = json_incref(reply->head);
	exchange_ask_egress_take(x, "credential.list", NULL, reply_providers);
}

void
providers_list(struct exchange *x)
{
	exchange_ask_take(x, "provider.list", NULL, ask_for_keys);
}

void
providers_put(struct exchange *x)
{
	exchange_ask_take(x, "provider.put",
	    json_pack("{s:O}", "body", x->body), ask_for_keys);
}

void
providers_remove(struct exchange *x)
{
	exchange_ask_take(x, "provider.remove",
	    json_pack("{s:s}", "name", x->args[0]), reply_removed);
}
