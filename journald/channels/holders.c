#include "journald/channels/holders.h"
#include "common/sql.h"
#include "journald/channels/outbox.h"
#include "journald/channels/registry.h"

void
holders_announce(struct request *req)
{
	hint_take(req, HINT_CHATS, json_pack("{s:s}", "push", "channels"));
}

int
holder_survey(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT json_object('name', name, 'held', json(iif(holder = ?,"
	    " 'true', 'false')), 'connection', json_patch(json_remove(config,"
	    " '$.globalDenyList', '$.allowedUsers', '$.routing', '$.public'),"
	    " json_object('key', key, 'generation', generation))) FROM channel",
	    "i", req->from->instance);
	json_t *all = json_array();

	while (sql_row(q))
		json_array_append_new(all, sql_json(q, 0));
	return reply_take(req, json_pack("{s:o}", "channels", all));
}

int
holder_claim(struct request *req, struct error *err)
{
	sql_run("UPDATE channel SET holder = ? WHERE holder IS NULL", "i",
	    req->from->instance);
	return holder_survey(req, err);
}

void
holders_forget(struct request *req, int64_t instance)
{
	int64_t key;

	while ((key = sql_number("SELECT key FROM channel WHERE holder = ?1"
				 " OR (?1 = 0 AND holder NOT NULL)",
		    "i", instance)) != 0) {
		sql_run(
		    "UPDATE channel SET holder = NULL WHERE key = ?", "i", key);
		outbox_abandon(req, key);
		holders_announce(req);
	}
}

int
holder_release(struct request *req, struct error *err)
{
	holders_forget(req, req->from->instance);
	return 0;
}

int
holder_report(struct request *req, struct error *err)
{
	sql_run("UPDATE channel SET account = coalesce(?, account), problem = ?"
		" WHERE name = ? AND holder = ?",
	    "sssi", json_get_string(req->params, "account"),
	    json_get_string(req->params, "problem"),
	    json_get_string(req->params, "channel"), req->from->instance);
	return 0;
}

int
holder_authorize(struct request *req, struct error *err)
{
	channel_auto c = { 0 };

	if (channel_find(req, &c, err) < 0)
		return -1;
	if (!sql_number("SELECT holder = ? FROM channel WHERE key = ?", "ii",
		json_get_integer(req->params, "holder"), c.key))
		return fail(err, ERR_FENCED, "the lease is over");
	return reply_take(req,
	    json_pack("{s:s,s:s*}", "adapter", c.platform->name, "apiBaseUrl",
		json_get_string(c.config, "apiBaseUrl")));
}
