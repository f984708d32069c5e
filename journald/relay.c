#include "journald/relay.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/relay/place.h"
#include "common/sql.h"
#include "journald/devices.h"
#include "journald/notices.h"

static char *
identity_member(const char *name)
{
	return sql_string(
	    "SELECT value ->> ? FROM meta WHERE key = 'identity'", "s", name);
}

static json_t *
from_settings(void)
{
	char_auto *address = identity_member("gatewayId");

	if (address == NULL)
		return NULL;

	char_auto *zone = place_zone(settings.relay_url, address);
	return json_pack("{s:s,s:s,s:s*,s:s,s:s++}", "source", "settings",
	    "url", settings.relay_url, "controlUrl",
	    *settings.control_plane_url ? settings.control_plane_url : NULL,
	    "address", address, "host", address, ".", zone);
}

/* NULL if there is no relay. */
static json_t *
load(void)
{
	if (*settings.relay_url != '\0')
		return from_settings();

	stmt_auto *q = sql_bind(
	    "SELECT enrollment FROM relay WHERE enrollment NOT NULL", "");
	return sql_row(q) ? sql_json(q, 0) : NULL;
}

static bool
is_holder(int64_t instance)
{
	return sql_number("SELECT holder = ? FROM relay", "i", instance);
}

int
relay_get(struct request *req, struct error *err)
{
	json_t *relay = load();
	char_auto *key = identity_member("publicKey");
	stmt_auto *q = sql_bind(
	    "SELECT coalesce(report, '{\"state\":\"connecting\"}') FROM relay",
	    "");

	if (relay != NULL && sql_row(q))
		json_object_update_new(relay, sql_json(q, 0));
	return reply_take(req,
	    json_pack("{s:o,s:s*,s:b}", "relay",
		relay ?: json_pack("{s:s}", "state", "off"), "publicKey", key,
		"held", is_holder(req->from->instance)));
}

static void
announce(struct request *req)
{
	hint_take(req, HINT_CHATS, json_pack("{s:s}", "push", "relay"));
	notice_take(req, json_pack("{s:s}", "type", "relay:changed"));
}

/* The same again changes nothing, and so leaves the tunnel alone. */
int
relay_enroll(struct request *req, struct error *err)
{
	json_auto_t *enrollment = json_copy(req->params);

	json_object_set_new(enrollment, "source", json_string("enrollment"));

	char_auto *text = json_text(enrollment);
	if (sql_run("UPDATE relay SET enrollment = ?1, report = NULL WHERE "
		    "enrollment IS NOT ?1",
		"s", text))
		announce(req);
	return relay_get(req, err);
}

/* Its devices go too, unless the address is kept for a return. */
int
relay_leave(struct request *req, struct error *err)
{
	sql_run("UPDATE relay SET enrollment = NULL, report = NULL", "");
	if (!json_get_bool(req->params, "keepAddress"))
		devices_drop_relayed(req);
	announce(req);
	return relay_get(req, err);
}

int
relay_claim(struct request *req, struct error *err)
{
	sql_run("UPDATE relay SET holder = ? WHERE holder IS NULL", "i",
	    req->from->instance);
	return relay_get(req, err);
}

void
relay_forget(struct request *req, int64_t instance)
{
	if (sql_run("UPDATE relay SET holder = NULL, report = NULL"
		    " WHERE holder = ?1 OR (?1 = 0 AND holder NOT NULL)",
		"i", instance))
		announce(req);
}

int
relay_release(struct request *req, struct error *err)
{
	relay_forget(req, req->from->instance);
	return 0;
}

int
relay_report(struct request *req, struct error *err)
{
	char_auto *text = json_text(req->params);

	if (sql_run("UPDATE relay SET report = ? WHERE holder = ?", "si", text,
		req->from->instance))
		notice_take(req, json_pack("{s:s}", "type", "relay:changed"));
	return 0;
}

int
relay_locate(struct request *req, struct error *err)
{
	json_int_t holder = json_get_integer(req->params, "holder");

	if (holder != 0 && !is_holder(holder))
		return fail(err, ERR_FENCED, "the lease is over");

	json_t *relay = load();
	if (relay == NULL)
		return fail(err, ERR_NOT_FOUND, "this server uses no relay");
	return reply_take(req, relay);
}
