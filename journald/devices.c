#include "journald/devices.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/sessions.h"

#define DEVICES_MAX 256
#define SEEN_EVERY_MS 60000

#define SELECT_DEVICE                                                \
	"SELECT name, paired_at AS pairedAt, seen_at AS lastSeenAt," \
	" iif(relay_digest IS NULL, 'lan', 'relay') AS via FROM device"

int
device_check(struct request *req, struct error *err)
{
	const char *name = json_get_string(req->params, "name");
	char_auto *holder = sql_string(
	    "SELECT name FROM device WHERE digest = ?", "s",
	    json_get_string(req->params, "digest"));

	if (holder != NULL)
		return fail(err, ERR_CONFLICT,
		    "the device %s already has that token", holder);
	if (sql_number("SELECT 1 FROM device WHERE name = ?", "s", name))
		return fail(err, ERR_CONFLICT,
		    "a device named %s is already paired; revoke it, or choose "
		    "another name",
		    name);
	if (sql_number("SELECT count(*) FROM device", "") >= DEVICES_MAX)
		return fail(err, ERR_CONFLICT,
		    "%d devices are paired, which is the limit; revoke one",
		    DEVICES_MAX);
	return 0;
}

int
device_add(struct request *req, struct error *err)
{
	const char *name, *digest, *relay_digest = NULL;

	if (json_read(req->params, err, "{s:s,s:s,s?s!}", "name", &name,
		"digest", &digest, "relayDigest", &relay_digest) < 0)
		return -1;

	bool created = !sql_number("SELECT 1 FROM device WHERE name = ? AND "
				   "digest = ? AND relay_digest IS ?",
	    "sss", name, digest, relay_digest);
	if (created && device_check(req, err) < 0)
		return -1;
	if (created)
		sql_run("INSERT INTO device (name, digest, paired_at, "
			"relay_digest) VALUES (?, ?, ?, ?)",
		    "ssis", name, digest, req->now, relay_digest);

	stmt_auto *q = sql_bind(SELECT_DEVICE " WHERE name = ?", "s", name);
	return reply_take(req,
	    json_pack("{s:o,s:b}", "device",
		sql_row(q) ? sql_row_json(q) : json_object(), "created",
		created));
}

int
device_list(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(SELECT_DEVICE " ORDER BY key", "");
	json_t *items = json_array();

	while (sql_row(q))
		json_array_append_new(items, sql_row_json(q));
	return reply_take(req, json_pack("{s:o}", "items", items));
}

static void
announce_revocation(struct request *req)
{
	hint_take(req, HINT_FRONTS, json_pack("{s:s}", "push", "devices"));
}

int
device_remove(struct request *req, struct error *err)
{
	const char *name;

	if (json_read(req->params, err, "{s:s!}", "name", &name) < 0)
		return -1;

	char_auto *relay_digest = sql_string(
	    "SELECT relay_digest FROM device WHERE name = ?", "s", name);
	if (!sql_run("DELETE FROM device WHERE name = ?", "s", name))
		return fail(err, ERR_NOT_FOUND,
		    "no device named %s is paired; 'muster device list' shows "
		    "those that are",
		    name);
	announce_revocation(req);
	return reply_take(
	    req, json_pack("{s:s*}", "relayDigest", relay_digest));
}

void
devices_drop_relayed(struct request *req)
{
	sql_run("DELETE FROM device WHERE relay_digest NOT NULL", "");
	announce_revocation(req);
}

json_t *
device_pass(int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT key, name FROM device WHERE key = ?", "i", key);

	return sql_row(q) ? sql_row_json(q) : NULL;
}

int
device_admit(struct request *req, struct error *err)
{
	const char *digest;

	if (json_read(req->params, err, "{s:s!}", "digest", &digest) < 0)
		return -1;

	stmt_auto *q = sql_bind("SELECT key, abs(? - coalesce(seen_at, 0)) >= ?"
				" FROM device WHERE digest = ?",
	    "ibs", req->now, SEEN_EVERY_MS, digest);
	if (!sql_row(q))
		return 0;
	return reply_take(req,
	    json_pack("{s:o*,s:b}", "pass",
		device_pass(sqlite3_column_int64(q, 0)), "unseen",
		sqlite3_column_int(q, 1)));
}

int
device_seen(struct request *req, struct error *err)
{
	sql_run("UPDATE device SET seen_at = ? WHERE key = ?", "ii", req->now,
	    (int64_t)json_get_integer(req->params, "key"));
	return 0;
}

int
device_keys(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind("SELECT key FROM device", "");
	json_t *keys = json_array();

	while (sql_row(q))
		json_array_append_new(
		    keys, json_integer(sqlite3_column_int64(q, 0)));
	sessions_add_keys(keys, req->now);
	return reply_take(req,
	    json_pack("{s:o,s:b}", "keys", keys, "onLan",
		(int)sql_number(
		    "SELECT 1 FROM device WHERE relay_digest IS NULL", "")));
}
