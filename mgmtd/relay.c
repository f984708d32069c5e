#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/relay/claims.h"
#include "common/relay/place.h"
#include "common/text.h"
#include "mgmtd/relay.h"

#define HOST_PATTERN "^[a-z0-9-]+(\\.[a-z0-9-]+)+$"
#define URL_MAX 1024
#define PATIENCE_MS 25000

static const json_t *
relay_of(const struct record *reply)
{
	return json_object_get(reply->head, "relay");
}

static void
reply_relay(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 200, json_deep_copy(relay_of(reply)));
}

void
relay_show(struct exchange *x)
{
	exchange_ask_take(x, "relay.get", NULL, reply_relay);
}

/* Its 401 is not ours, or a client would doubt its admin token. */
static int
check_answer(const struct record *answer, struct error *err)
{
	json_int_t status = json_get_integer(answer->head, "status");
	const json_t *body = json_object_get(answer->head, "body");
	char_auto *why = text_preview(
	    json_get_string(body, "error") ?: "it gave no reason", 200);

	if (status / 100 == 2 && json_is_object(body))
		return 0;
	if (status == 401 || status == 403)
		return fail(err, ERR_CONFLICT,
		    "the relay refused the organization's token; get a new one "
		    "from "
		    "its operator, and give it to 'muster relay enroll'");
	if (!json_is_object(body))
		return fail(err, ERR_CONFLICT,
		    "that is no relay's control plane: it answered %lld, "
		    "without JSON",
		    status);
	return fail(err, status < 500 ? ERR_CONFLICT : ERR_UNAVAILABLE,
	    "the relay answered %lld: %s", status, why);
}

/* NULL once the exchange has been failed. */
static const json_t *
body_of(struct exchange *x, const struct record *answer)
{
	error_auto err = { 0 };

	if (check_answer(answer, &err) == 0)
		return json_object_get(answer->head, "body");
	exchange_fail(x, 0, &err);
	return NULL;
}

static void
refuse(struct exchange *x, char *why)
{
	exchange_fail(x, 0, &(struct error){ ERR_CONFLICT, why });
}

static json_t *
request_for(
    const char *verb, const char *address, const char *rest, const char *last)
{
	char_auto *server = evhttp_uriencode(address, -1, 0);
	char_auto *end = evhttp_uriencode(last, -1, 0);

	return json_pack("{s:s,s:s+++}", "verb", verb, "path", "/v1/gateways/",
	    server, rest, end);
}

static void
store_enrollment(struct exchange *x, const struct record *reply)
{
	exchange_ask_take(
	    x, "relay.enroll", json_incref(x->state), reply_relay);
}

/* Unless the operator says otherwise, the whole relay is on one port. */
static json_t *
enrollment_of(const json_t *asked, const char *name)
{
	const char *control = json_get_string(asked, "controlUrl"),
		   *url = json_get_string(asked, "url");
	char_auto *authority = place_zone(url ?: control, "");
	const char *port = strchr(strchr(authority, ']') ?: authority, ':') ?:
	    "";
	char_auto *host = xasprintf("%s%s", name, port);
	char_auto *usual = xasprintf(
	    "%s://%s", place_is_secure(control) ? "wss" : "ws", host);

	return json_pack("{s:s,s:s,s:O,s:s}", "url", url ?: usual, "controlUrl",
	    control, "address", json_object_get(asked, "address"), "host",
	    host);
}

static void
stop_asking(struct exchange *x)
{
	struct egress_call *call = x->work;

	egress_call_free(&call);
	x->work = NULL;
}

static void
adopt(struct exchange *x, const json_t *body)
{
	const char *name = json_get_string(body, "subdomain") ?: "";

	if (!json_get_equals(
		body, "gatewayId", json_get_string(x->body, "address")) ||
	    strlen(name) > URL_MAX || !text_matches(name, HOST_PATTERN)) {
		refuse(x,
		    "the control plane's answer lacks the address that was "
		    "asked for");
		return;
	}
	json_decref(x->state);
	x->state = enrollment_of(x->body, name);
	exchange_ask_egress_take(x, "credential.set",
	    json_pack("{s:s,s:O}", "key", RELAY_CREDENTIAL, "value",
		json_object_get(x->body, "token")),
	    store_enrollment);
}

static void
refuse_taken(struct exchange *x)
{
	refuse(x, (char *)json_get_string(x->state, "refusal"));
}

static void
on_addresses(const struct record *answer, const struct error *cause, void *arg)
{
	struct exchange *x = arg;
	json_auto_t *body = cause == NULL ?
	    json_incref(json_object_get(answer->head, "body")) :
	    NULL;
	const json_t *server;
	size_t i;

	stop_asking(x);
	json_array_foreach (json_object_get(body, "gateways"), i, server)
		if (json_get_equals(server, "gatewayId",
			json_get_string(x->body, "address")) &&
		    json_get_equals(server, "publicKey",
			json_get_string(x->state, "publicKey") ?: "") &&
		    json_get_equals(server, "status", "active")) {
			adopt(x, server);
			return;
		}
	refuse_taken(x);
}

/* With the token that was given, as it is not stored yet. */
static json_t *
request_for_addresses(const struct exchange *x, const char *verb, json_t *body)
{
	return json_pack("{s:s,s:s,s:O,s:O,s:o*}", "verb", verb, "path",
	    "/v1/gateways", "controlUrl",
	    json_object_get(x->body, "controlUrl"), "token",
	    json_object_get(x->body, "token"), "body", body);
}

/* Dash's control plane refuses a second claim even to the address's holder. */
static void
claimed(struct exchange *x, const struct record *answer)
{
	error_auto err = { 0 };

	if (check_answer(answer, &err) == 0)
		adopt(x, json_object_get(answer->head, "body"));
	else if (json_get_integer(answer->head, "status") != 409)
		exchange_fail(x, 0, &err);
	else {
		json_object_set_new(x->state, "refusal", json_string(err.msg));
		x->cleanup = stop_asking;
		x->work = egress_call_take("relay.call",
		    request_for_addresses(x, "GET", NULL), NULL, on_addresses,
		    x);
		exchange_after(x, PATIENCE_MS, refuse_taken);
	}
}

static int
check_not_settings(const json_t *relay, struct error *err)
{
	if (!json_get_equals(relay, "source", "settings"))
		return 0;
	return fail(err, ERR_CONFLICT,
	    "the relay is set by --relay-url, or by url in [relay] of "
	    "muster.conf; start the server without that first");
}

/* Enrolling again at the same place is how a token is replaced. */
static int
check_free(const json_t *relay, json_t *asked, struct error *err)
{
	char_auto *control = place_join(
	    json_get_string(asked, "controlUrl"), "");

	json_object_set_new(asked, "controlUrl", json_string(control));
	if (check_not_settings(relay, err) < 0)
		return -1;
	if (json_get_equals(relay, "state", "off") ||
	    (json_get_equals(relay, "controlUrl", control) &&
		json_get_equals(
		    relay, "address", json_get_string(asked, "address"))))
		return 0;
	return fail(err, ERR_CONFLICT,
	    "this server is enrolled as %s; run 'muster relay leave' first",
	    json_get_string(relay, "host"));
}

static void
claim(struct exchange *x, const struct record *reply)
{
	error_auto err = { 0 };

	if (check_free(relay_of(reply), x->body, &err) < 0) {
		exchange_fail(x, 0, &err);
		return;
	}
	x->state = json_pack("{s:O,s:O*}", "subdomain",
	    json_object_get(x->body, "address"), "publicKey",
	    json_object_get(reply->head, "publicKey"));
	exchange_ask_egress_take(x, "relay.call",
	    request_for_addresses(x, "POST", json_copy(x->state)), claimed);
}

static bool
is_url(const char *url, const char *pattern)
{
	return strlen(url) <= URL_MAX && text_matches(url, pattern);
}

static int
check_enrollment(json_t *body, struct error *err)
{
	const char *control, *address, *token, *url = NULL;

	if (json_read(body, err, "{s:s,s:s,s:s,s?s!}", "controlUrl", &control,
		"address", &address, "token", &token, "url", &url) < 0)
		return -1;
	if (!is_url(control, RELAY_CONTROL_URL))
		return fail(err, ERR_INVALID,
		    "the relay's URL must be like https://relay.example.org");
	if (url != NULL && !is_url(url, RELAY_TUNNEL_URL))
		return fail(err, ERR_INVALID,
		    "the URL to dial must be like wss://home.example.org");
	if (!text_matches(address, RELAY_ADDRESS))
		return fail(
		    err, ERR_INVALID, "an address is " RELAY_ADDRESS_WANTED);
	return 0;
}

void
relay_enroll(struct exchange *x)
{
	error_auto err = { 0 };

	if (check_enrollment(x->body, &err) < 0)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_take(x, "relay.get", NULL, claim);
}

static void
reply_left(struct exchange *x, const struct record *reply)
{
	exchange_reply_take(x, 200, json_pack("{s:s}", "state", "off"));
}

static void
drop_token(struct exchange *x, const struct record *reply)
{
	exchange_ask_egress_take(x, "credential.remove",
	    json_pack("{s:s}", "key", RELAY_CREDENTIAL), reply_left);
}

static bool
keeps_address(const struct exchange *x)
{
	return json_get_equals(x->state, "keepAddress", "true");
}

static void
forget(struct exchange *x)
{
	exchange_ask_take(x, "relay.leave",
	    json_pack("{s:b}", "keepAddress", keeps_address(x)), drop_token);
}

/* It may have been removed there already. */
static void
retired(struct exchange *x, const struct record *answer)
{
	if (json_get_integer(answer->head, "status") == 404 ||
	    body_of(x, answer) != NULL)
		forget(x);
}

static void
retire(struct exchange *x, const struct record *reply)
{
	const char *address = json_get_string(relay_of(reply), "address");
	error_auto err = { 0 };

	if (address == NULL)
		refuse(x, "this server is not enrolled at a relay");
	else if (check_not_settings(relay_of(reply), &err) < 0)
		exchange_fail(x, 0, &err);
	else if (keeps_address(x))
		forget(x);
	else
		exchange_ask_egress_take(x, "relay.call",
		    request_for("DELETE", address, "", ""), retired);
}

void
relay_leave(struct exchange *x)
{
	error_auto err = { 0 };

	x->state = exchange_query(
	    x, (const char *[]){ "keepAddress", NULL }, &err);

	const char *keep = json_get_string(x->state, "keepAddress");
	if (keep != NULL && !text_matches(keep, "^(true|false)$"))
		fail(&err, ERR_INVALID, "keepAddress must be true or false");
	if (err.code != ERR_NONE)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_take(x, "relay.get", NULL, retire);
}

static void
paired(struct exchange *x, const struct record *answer)
{
	const json_t *body = body_of(x, answer);
	const char *credential = json_get_string(body, "credential") ?: "";

	if (body == NULL)
		return;
	if (!secret_is_token(credential)) {
		refuse(x, "the control plane gave no credential");
		return;
	}

	char_auto *digest = claims_digest(credential);
	json_object_update_new(x->state,
	    json_pack("{s:s,s:s}", "relayCredential", credential, "relayDigest",
		digest));
	x->then(x);
}

static void
ask_for_pairing(struct exchange *x, const struct record *reply)
{
	const json_t *relay = relay_of(reply);
	const char *address = json_get_string(relay, "address");

	if (address == NULL) {
		refuse(x,
		    "this server has no relay; see 'muster relay enroll "
		    "--help'");
		return;
	}

	json_t *request = request_for("POST", address, "/pairings", "");
	json_object_set_new(request, "body",
	    json_pack(
		"{s:O}", "deviceLabel", json_object_get(x->body, "name")));
	json_object_set(x->state, "host", json_object_get(relay, "host"));
	exchange_ask_egress_take(x, "relay.call", request, paired);
}

void
relay_add_pairing(struct exchange *x)
{
	exchange_ask_take(x, "relay.get", NULL, ask_for_pairing);
}

static void
warn(struct exchange *x, const char *why)
{
	stop_asking(x);
	json_object_set_new(x->state, "warning",
	    json_sprintf("the relay still has the device's credential, "
			 "which opens nothing here: %s",
		why));
	x->then(x);
}

static void
give_up_waiting(struct exchange *x)
{
	warn(x, "it does not answer");
}

/* False once it has warned, and gone on. */
static bool
went_well(
    struct exchange *x, const struct record *answer, const struct error *cause)
{
	error_auto err = { 0 };

	if (cause == NULL && check_answer(answer, &err) == 0)
		return true;

	char_auto *why = xstrdup((cause ?: &err)->msg);
	warn(x, why);
	return false;
}

static void
on_removed(const struct record *answer, const struct error *cause, void *arg)
{
	struct exchange *x = arg;

	if (!went_well(x, answer, cause))
		return;
	stop_asking(x);
	x->then(x);
}

/* Dash's control plane tells a pairing's id only in this list. */
static void
on_listed(const struct record *answer, const struct error *cause, void *arg)
{
	struct exchange *x = arg;
	const json_t *pairing;
	size_t i;

	if (!went_well(x, answer, cause))
		return;
	stop_asking(x);
	json_array_foreach (
	    json_object_get(json_object_get(answer->head, "body"), "pairings"),
	    i, pairing)
		if (json_get_equals(pairing, "credentialHash",
			json_get_string(x->state, "relayDigest"))) {
			x->work = egress_call_take("relay.call",
			    request_for("DELETE",
				json_get_string(x->state, "address"),
				"/pairings/",
				json_get_string(pairing, "id") ?: ""),
			    NULL, on_removed, x);
			return;
		}
	x->then(x);
}

static void
list_pairings(struct exchange *x, const struct record *reply)
{
	const char *address = json_get_string(relay_of(reply), "address");

	if (address == NULL) {
		warn(x, "this server has left the relay");
		return;
	}
	json_object_set_new(x->state, "address", json_string(address));
	x->cleanup = stop_asking;
	x->work = egress_call_take("relay.call",
	    request_for("GET", address, "/pairings", ""), NULL, on_listed, x);
	exchange_after(x, PATIENCE_MS, give_up_waiting);
}

void
relay_remove_pairing(struct exchange *x)
{
	exchange_ask_take(x, "relay.get", NULL, list_pairings);
}
