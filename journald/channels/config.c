#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "common/platforms.h"
#include "common/text.h"
#include "journald/agents.h"
#include "journald/channels/config.h"
#include "journald/providers.h"

#define NAME_BYTES 100
#define ID_BYTES 256
#define RULES_MAX 256
#define CONFIG_BYTES (RECORD_MAX / 2)

/* Gives the value as it is stored, or NULL. */
typedef json_t *read_fn(const char *key, json_t *given, struct error *);

int
channel_name_check(const char *name, struct error *err)
{
	if (text_blank(name) || text_has_control(name) ||
	    strlen(name) > NAME_BYTES || strcmp(name, ".") == 0 ||
	    strcmp(name, "..") == 0)
		return fail(err, ERR_INVALID,
		    "a channel's name is 1 to %d bytes, without a control "
		    "character",
		    NAME_BYTES);
	return 0;
}

/* Telegram's ids are numbers, and people write them so. */
static json_t *
read_id(json_t *given)
{
	if (json_is_integer(given))
		return json_sprintf("%lld", json_integer_value(given));

	char_auto *id = text_trim(json_string_value(given) ?: "");
	return *id != '\0' && strlen(id) <= ID_BYTES ? json_string(id) : NULL;
}

static json_t *
read_ids(const char *key, json_t *given, struct error *err)
{
	json_auto_t *ids = json_array();
	bool sound = given == NULL || json_is_array(given);

	for (size_t i = 0; i < json_array_size(given); i++)
		sound &= json_array_append_new(
			     ids, read_id(json_array_get(given, i))) == 0;
	if (sound)
		return json_incref(ids);
	fail(err, ERR_INVALID, "%s must be an array of ids, of 1 to %d bytes",
	    key, ID_BYTES);
	return NULL;
}

static json_t *
read_condition(json_t *given, struct error *err)
{
	json_t *ids = json_object_get(given, "ids");

	if (json_get_equals(given, "type", "default"))
		return json_pack("{s:s}", "type", "default");
	if (ids == NULL ||
	    (!json_get_equals(given, "type", "sender") &&
		!json_get_equals(given, "type", "group"))) {
		fail(err, ERR_INVALID,
		    "a rule's condition has the type default, or the type "
		    "sender or group with ids");
		return NULL;
	}
	return json_pack("{s:O,s:o}", "type", json_object_get(given, "type"),
	    "ids", read_ids("ids", ids, err));
}

static json_t *
read_rule(json_t *given, struct error *err)
{
	const char *agent = json_get_string(given, "agentId");

	if (agent == NULL || agent_require(agent, err) < 0) {
		fail(err, ERR_INVALID, "a rule needs an agentId%s%.100s",
		    agent != NULL ? ": " : "", agent != NULL ? err->msg : "");
		return NULL;
	}
	return json_pack("{s:o,s:s,s:o,s:o}", "condition",
	    read_condition(json_object_get(given, "condition"), err), "agentId",
	    agent, "allowList",
	    read_ids("allowList", json_object_get(given, "allowList"), err),
	    "denyList",
	    read_ids("denyList", json_object_get(given, "denyList"), err));
}

static json_t *
read_routing(const char *key, json_t *given, struct error *err)
{
	json_auto_t *rules = json_array();

	if (!json_is_array(given) || json_array_size(given) > RULES_MAX) {
		fail(err, ERR_INVALID,
		    "%s must be an array of at most %d rules", key, RULES_MAX);
		return NULL;
	}
	for (size_t i = 0; i < json_array_size(given); i++)
		if (json_array_append_new(
			rules, read_rule(json_array_get(given, i), err)) < 0)
			return NULL;
	return json_incref(rules);
}

static json_t *
read_adapter(const char *key, json_t *given, struct error *err)
{
	char_auto *known = platform_names();

	if (platform_find(json_string_value(given)) != NULL)
		return json_incref(given);
	fail(err, ERR_INVALID, "%s must be one of: %s", key, known);
	return NULL;
}

static json_t *
read_url(const char *key, json_t *given, struct error *err)
{
	char_auto *url = base_url_check(
	    key, json_string_value(given) ?: "", err);

	return url != NULL ? json_string(url) : NULL;
}

static json_t *
read_switch(const char *key, json_t *given, struct error *err)
{
	if (json_is_boolean(given))
		return given;
	fail(err, ERR_INVALID, "%s must be true or false", key);
	return NULL;
}

static json_t *
read_gap(const char *key, json_t *given, struct error *err)
{
	if (json_is_integer(given) && json_integer_value(given) >= 0 &&
	    json_integer_value(given) <= MESSAGE_GAP_MAX_MS)
		return json_incref(given);
	fail(err, ERR_INVALID, "%s must be a whole number from 0 to %d", key,
	    MESSAGE_GAP_MAX_MS);
	return NULL;
}

/* It becomes part of a path. */
static json_t *
read_account(const char *key, json_t *given, struct error *err)
{
	json_auto_t *id = read_id(given);
	const char *text = json_string_value(id);

	if (text != NULL && text[strspn(text, "0123456789")] == '\0')
		return json_incref(id);
	fail(err, ERR_INVALID, "%s must be digits", key);
	return NULL;
}

static const struct member {
	const char *key;
	read_fn *read;
	bool optional; /* it may be absent, and null removes it */
} members[] = {
	{ "adapter", read_adapter, false },
	{ "globalDenyList", read_ids, false },
	{ "allowedUsers", read_ids, false },
	{ "routing", read_routing, false },
	{ "apiBaseUrl", read_url, true },
	{ "public", read_switch, true },
	{ "messageGapMs", read_gap, true },
};

static int
apply(const struct member *m, json_t *config, json_t *changes, json_t *fields,
    struct error *err)
{
	json_t *given = json_object_get(changes, m->key);

	if (given != NULL)
		json_array_append_new(fields, json_string(m->key));
	else if (m->optional || json_object_get(config, m->key) != NULL)
		return 0;
	if (m->optional && json_is_null(given)) {
		json_object_del(config, m->key);
		return 0;
	}
	return json_object_set_new(config, m->key, m->read(m->key, given, err));
}

json_t *
channel_config_apply(json_t *config, json_t *changes, struct error *err)
{
	json_auto_t *fields = json_array();

	for (size_t i = 0; i < nitems(members); i++)
		if (apply(&members[i], config, changes, fields, err) < 0)
			return NULL;

	struct member account = {
		platform_find(json_get_string(config, "adapter"))->account_key,
		read_account, false
	};
	if (account.key != NULL &&
	    apply(&account, config, changes, fields, err) < 0)
		return NULL;
	if (json_dumpb(config, NULL, 0, JSON_COMPACT) > CONFIG_BYTES) {
		fail(err, ERR_INVALID,
		    "a channel's configuration is limited to %zu KiB",
		    CONFIG_BYTES >> 10);
		return NULL;
	}
	return json_incref(fields);
}
