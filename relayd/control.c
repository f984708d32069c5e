#include <time.h>

#include "api/gate.h"
#include "api/http.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/log.h"
#include "relayd/control.h"
#include "relayd/database.h"
#include "relayd/options.h"
#include "relayd/organizations.h"
#include "relayd/proofs.h"
#include "relayd/rates.h"
#include "relayd/refusal.h"
#include "relayd/servers.h"
#include "relayd/tunnels.h"

#define PLAIN (ROUTE_PLAIN_ERRORS | ROUTE_UNAUDITED)

static const char *
bearer_of(const struct exchange *x)
{
	return gate_token(exchange_header(x, "Authorization"));
}

static int64_t
organization_of(const struct exchange *x)
{
	return json_integer_value(x->state);
}

/* Another organization's server looks like none. */
static int64_t
named_server(const struct exchange *x, struct error *err)
{
	int64_t server = server_at(x->args[0], organization_of(x));

	if (server == 0)
		fail(err, ERR_NOT_FOUND,
		    "the organization has no server with that address");
	return server;
}

static void
reply_take(struct exchange *x, json_t *body, struct error *err)
{
	sql_collect(err);
	exchange_set_header(x, "Cache-Control", "no-store");
	if (err->code == ERR_NONE)
		exchange_reply_take(x, 200, body);
	else {
		json_decref(body);
		refuse_with(x, err);
	}
}

static void
get_health(struct exchange *x)
{
	exchange_reply_take(x, 200, json_pack("{s:s}", "status", "healthy"));
}

static void
renew(struct exchange *x)
{
	error_auto err = { 0 };
	int64_t server = proof_check_renewal(bearer_of(x), time(NULL), &err);
	char_auto *token = dial_token_issue(server, time(NULL));

	reply_take(x, json_pack("{s:s*}", "dialToken", token), &err);
}

static void
claim(struct exchange *x)
{
	const char *address = "", *key;
	error_auto err = { 0 };
	char_auto *token = NULL;

	database_begin();
	if (json_read(x->body, &err, "{s:s,s:s}", "subdomain", &address,
		"publicKey", &key) == 0)
		token = dial_token_issue(
		    server_claim(organization_of(x), address, key, &err),
		    time(NULL));
	if (database_end(&err) == 0)
		log_info("address claimed: %s", address);
	reply_take(x,
	    json_pack("{s:s,s:s++,s:s*}", "gatewayId", address, "subdomain",
		address, ".", options.zone, "dialToken", token),
	    &err);
}

static void
reply_list(struct exchange *x, const char *name, sqlite3_stmt *statement,
    struct error *err)
{
	stmt_auto *q = statement;
	json_t *items = json_array();

	while (sql_row(q))
		json_array_append_new(items, sql_json(q, 0));
	reply_take(x, json_pack("{s:o}", name, items), err);
}

static void
list_servers(struct exchange *x)
{
	error_auto err = { 0 };

	reply_list(x, "gateways",
	    sql_bind(
		"SELECT json_object('gatewayId', address, 'accountId', o.id,"
		" 'subdomain', address || '.' || ?, 'publicKey', public_key,"
		" 'status', iif(removed_at, 'revoked', 'active'), 'createdAt', "
		"s.created_at)"
		" FROM server s JOIN organization o ON o.key = organization "
		"WHERE o.key = ? ORDER BY s.key",
		"si", options.zone, organization_of(x)),
	    &err);
}

static void
ask_for_address(struct exchange *x)
{
	error_auto err = { 0 };

	reply_take(x,
	    json_pack("{s:b}", "available", address_is_available(x->args[0])),
	    &err);
}

static void
conclude_removal(struct exchange *x, int64_t server, struct error *err)
{
	if (database_end(err) == 0)
		tunnels_review(server);
	reply_take(x, json_pack("{s:b}", "ok", true), err);
}

static void
remove_server(struct exchange *x)
{
	error_auto err = { 0 };

	database_begin();

	int64_t server = named_server(x, &err);
	server_remove(server);
	conclude_removal(x, server, &err);
}

static void
pair(struct exchange *x)
{
	error_auto err = { 0 };

	database_begin();

	int64_t server = named_server(x, &err);
	json_t *pairing = server ?
	    device_pair(server, json_get_string(x->body, "deviceLabel"), &err) :
	    NULL;
	database_end(&err);
	reply_take(x, pairing, &err);
}

static void
list_pairings(struct exchange *x)
{
	error_auto err = { 0 };
	int64_t server = named_server(x, &err);

	reply_list(x, "pairings",
	    sql_bind("SELECT json_object('id', id, 'gatewayId', address, "
		     "'credentialHash', digest,"
		     " 'deviceLabel', label, 'status', 'active', 'createdAt', "
		     "d.created_at)"
		     " FROM device d JOIN server s ON s.key = server WHERE "
		     "server = ? ORDER BY d.key",
		"i", server),
	    &err);
}

static void
unpair(struct exchange *x)
{
	error_auto err = { 0 };

	database_begin();

	int64_t server = named_server(x, &err);
	if (server != 0)
		device_revoke(server, x->args[1], &err);
	conclude_removal(x, server, &err);
}

static const struct route routes[] = {
	{ EVHTTP_REQ_GET, "/health", get_health, PLAIN | ROUTE_OPEN },
	{ EVHTTP_REQ_POST, "/gw/dial-token", renew, PLAIN | ROUTE_OPEN },
	{ EVHTTP_REQ_POST, "/v1/gateways", claim, PLAIN | ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/v1/gateways", list_servers, PLAIN },
	{ EVHTTP_REQ_DELETE, "/v1/gateways/*", remove_server, PLAIN },
	{ EVHTTP_REQ_GET, "/v1/subdomains/*", ask_for_address, PLAIN },
	{ EVHTTP_REQ_POST, "/v1/gateways/*/pairings", pair,
	    PLAIN | ROUTE_MAYBE_BODY },
	{ EVHTTP_REQ_GET, "/v1/gateways/*/pairings", list_pairings, PLAIN },
	{ EVHTTP_REQ_DELETE, "/v1/gateways/*/pairings/*", unpair, PLAIN },
	{ 0 },
};

static int
admit_member(struct exchange *x, struct error *err)
{
	int64_t organization = organization_bearing(bearer_of(x));

	if (sql_collect(err) < 0)
		return -1;
	if (organization == 0)
		return fail(err, ERR_DENIED,
		    "the organization's token is missing, wrong or revoked");
	if (!rate_allows(RATE_CONTROL, organization, monotonic_ms()))
		return fail(err, ERR_BUSY, "the organization asks too often");
	x->state = json_integer(organization);
	return 0;
}

void
control_serve(struct exchange *x)
{
	static const struct route *const tables[] = { routes, NULL };
	error_auto err = { 0 };

	if (!http_match(x, tables, http_path(x)))
		fail(&err, ERR_NOT_FOUND,
		    "no such route; muster-relay(7) lists them");
	else if ((x->route->flags & ROUTE_OPEN) || admit_member(x, &err) == 0) {
		http_run(x);
		return;
	}
	refuse_with(x, &err);
}
