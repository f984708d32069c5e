#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/sql.h"
#include "journald/channels/chats.h"
#include "journald/channels/config.h"
#include "journald/channels/holders.h"
#include "journald/channels/registry.h"
#include "journald/channels/senders.h"
#include "journald/notices.h"

#define CHANNELS_MAX 256

bool
channel_load(int64_t key, struct channel *c)
{
	stmt_auto *q = sql_bind(
	    "SELECT name, config FROM channel WHERE key = ?", "i", key);

	if (!sql_row(q))
		return false;
	*c = (struct channel){ key, xstrdup(sql_text(q, 0)), sql_json(q, 1),
		NULL };
	c->platform = platform_find(json_get_string(c->config, "adapter"));
	return true;
}

void
channel_clear(struct channel *c)
{
	free(c->name);
	json_decref(c->config);
}

static int64_t
key_of(const char *name)
{
	return sql_number("SELECT key FROM channel WHERE name = ?", "s", name);
}

static int64_t
next_key(int64_t after)
{
	return sql_number(
	    "SELECT min(key) FROM channel WHERE key > ?", "i", after);
}

int
channel_find(struct request *req, struct channel *c, struct error *err)
{
	const char *name = json_get_string(req->params, "channel") ?: "";

	if (channel_load(key_of(name), c))
		return 0;
	fail(err, ERR_NOT_FOUND, "there is no channel %s", name);
	return -1;
}

static json_t *
describe(int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT name, config, registered_at FROM channel WHERE key = ?",
	    "i", key);
	json_t *channel = json_object();

	if (sql_row(q)) {
		json_object_set_new(
		    channel, "name", json_string(sql_text(q, 0)));
		json_object_update_new(channel, sql_json(q, 1));
		json_object_set_new(channel, "registeredAt",
		    json_string(timestamp_of(sqlite3_column_int64(q, 2)).text));
	}
	return channel;
}

static int
reply_channel(struct request *req, int64_t key)
{
	return reply_take(req, json_pack("{s:o}", "channel", describe(key)));
}

/* more may be NULL. */
static void
announce_take(
    struct request *req, const char *type, const char *name, json_t *more)
{
	json_t *event = json_pack("{s:s,s:s}", "type", type, "channel", name);

	json_object_update_new(event, more);
	notice_take(req, event);
	holders_announce(req);
}

int
channel_create(struct request *req, struct error *err)
{
	json_t *body = json_object_get(req->params, "body");
	const char *name = json_get_string(body, "name") ?: "";
	json_auto_t *config = json_object();

	if (channel_name_check(name, err) < 0)
		return -1;

	json_auto_t *fields = channel_config_apply(config, body, err);
	if (fields == NULL)
		return -1;
	if (key_of(name) != 0)
		return fail(err, ERR_CONFLICT,
		    "a channel named %s already exists", name);
	if (sql_number("SELECT count(*) FROM channel", "") >= CHANNELS_MAX)
		return fail(
		    err, ERR_INVALID, "the limit is %d channels", CHANNELS_MAX);
	if (json_get_bool(req->params, "checkOnly"))
		return reply_take(req, json_pack("{s:O}", "config", config));

	char_auto *text = json_text(config);
	sql_run("INSERT INTO channel (name, registered_at, config)"
		" VALUES (?, ?, ?)",
	    "sis", name, req->now, text);
	announce_take(req, "channel:created", name, NULL);
	return 0;
}

int
channel_list(struct request *req, struct error *err)
{
	json_t *all = json_array();

	for (int64_t key = 0; (key = next_key(key)) != 0;)
		json_array_append_new(all, describe(key));
	return reply_take(req, json_pack("{s:o}", "channels", all));
}

int
channel_get(struct request *req, struct error *err)
{
	channel_auto c = { 0 };

	return channel_find(req, &c, err) < 0 ? -1 : reply_channel(req, c.key);
}

static void
save_take(struct request *req, const struct channel *c, json_t *fields)
{
	char_auto *text = json_text(c->config);

	sql_run(
	    "UPDATE channel SET config = ? WHERE key = ?", "si", text, c->key);
	announce_take(req, "channel:config-changed", c->name,
	    json_pack("{s:o}", "fields", fields));
}

int
channel_update(struct request *req, struct error *err)
{
	channel_auto c = { 0 };
	json_t *fields;

	if (channel_find(req, &c, err) < 0 ||
	    (fields = channel_config_apply(
		 c.config, json_object_get(req->params, "body"), err)) == NULL)
		return -1;

	/* One platform's ids mean nothing on another, or someone else. */
	if (!json_get_equals(c.config, "adapter", c.platform->name))
		chats_forget_channel(c.key);
	save_take(req, &c, fields);
	senders_review(req, &c);
	return reply_channel(req, c.key);
}

static void
erase(struct request *req, const struct channel *c)
{
	chats_forget_channel(c->key);
	sql_run("DELETE FROM channel WHERE key = ?", "i", c->key);
	announce_take(req, "channel:removed", c->name, NULL);
}

int
channel_delete(struct request *req, struct error *err)
{
	channel_auto c = { 0 };

	if (channel_find(req, &c, err) < 0)
		return -1;
	erase(req, &c);
	return 0;
}

int
channel_restart(struct request *req, struct error *err)
{
	const char *name = json_get_string(req->params, "channel");

	if (sql_run("UPDATE channel SET generation = generation + 1,"
		    " not_before = 0, problem = NULL WHERE name = ?",
		"s", name))
		announce_take(req, "channel:restarted", name,
		    json_pack("{s:s}", "reason", "token-rotation"));
	return 0;
}

static void
drop_rules(struct request *req, int64_t key, const char *agent)
{
	channel_auto c = { 0 };

	if (!channel_load(key, &c))
		return;

	json_t *rules = json_object_get(c.config, "routing");
	size_t before = json_array_size(rules);
	for (size_t i = before; i-- > 0;)
		if (json_get_equals(json_array_get(rules, i), "agentId", agent))
			json_array_remove(rules, i);
	if (json_array_size(rules) == before)
		return;
	if (json_array_size(rules) == 0)
		erase(req, &c);
	else
		save_take(req, &c, json_pack("[s]", "routing"));
}

void
channels_forget_agent(struct request *req, const char *agent)
{
	for (int64_t key = 0; (key = next_key(key)) != 0;)
		drop_rules(req, key, agent);
}

void
channel_follow_group(
    struct request *req, struct channel *c, const char *from, const char *to)
{
	bool changed = false;
	json_t *rule;
	size_t i;

	json_array_foreach (json_object_get(c->config, "routing"), i, rule) {
		json_t *condition = json_object_get(rule, "condition");
		json_t *ids = json_object_get(condition, "ids");

		if (json_get_equals(condition, "type", "group") &&
		    json_lists(ids, from) && !json_lists(ids, to)) {
			json_array_append_new(ids, json_string(to));
			changed = true;
		}
	}
	if (changed)
		save_take(req, c, json_pack("[s]", "routing"));
}
