#include <arpa/inet.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/text.h"
#include "mgmtd/devices.h"
#include "mgmtd/relay.h"
#include "mgmtd/supervisor.h"

#define NAME_CHARACTERS 64
#define HOST_BYTES 253
#define HOST_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define LAN_PAIRING 3
#define RELAY_PAIRING 2

#define PATIENCE_MS 10000
#define ASK_AGAIN_MS 20

static void ask_about_listener(struct exchange *);

/* channeld has the certificate a moment after the port is opened. */
static void
listener_described(struct exchange *x, const struct control_message *m,
    const struct error *err)
{
	if (err != NULL) {
		exchange_fail(x, 0, err);
		return;
	}

	const char *fingerprint = control_get(m, "fingerprint");
	if (*fingerprint == '\0') {
		exchange_after(x, ASK_AGAIN_MS, ask_about_listener);
		return;
	}

	json_t *hosts = json_array();
	for (const char *h = NULL; (h = control_next(m, "host", h)) != NULL;)
		json_array_append_new(hosts, json_string(h));
	json_object_update_new(x->state,
	    json_pack("{s:s,s:I,s:o}", "fingerprint", fingerprint, "port",
		(json_int_t)control_number(m, "port"), "hosts", hosts));
	x->then(x);
}

static void
ask_about_listener(struct exchange *x)
{
	if (monotonic_ms() > json_get_integer(x->state, "until")) {
		exchange_fail(x, 0,
		    &(struct error){ ERR_UNAVAILABLE,
			"muster-channeld does not answer; see 'muster logs'" });
		return;
	}

	struct control_message *m = control_message("lan");
	control_put_number(m, "open", json_get_bool(x->state, "open"));
	json_object_del(x->state, "open");
	supervisor_ask_take(x, m, PATIENCE_MS, listener_described);
}

/* Adds the listener's fingerprint, port and hosts to the exchange's state. */
static void
find_listener(struct exchange *x, exchange_fn *next)
{
	json_object_set_new(
	    x->state, "until", json_integer(monotonic_ms() + PATIENCE_MS));
	x->then = next;
	ask_about_listener(x);
}

static void
reply_fingerprint(struct exchange *x)
{
	exchange_reply_take(x, 200,
	    json_pack("{s:O}", "certificateSha256",
		json_object_get(x->state, "fingerprint")));
}

void
devices_fingerprint(struct exchange *x)
{
	x->state = json_object();
	find_listener(x, reply_fingerprint);
}

/* As it stands in a URL; NULL if it is no name or address. */
static json_t *
host_for_url(const char *host)
{
	size_t size = strlen(host);
	bool bracketed = size > 2 && *host == '[' && host[size - 1] == ']';
	char_auto *bare = xstrndup(
	    host + bracketed, size - (bracketed ? 2 : 0));
	struct in6_addr ipv6;

	if (inet_pton(AF_INET6, bare, &ipv6) == 1)
		return json_sprintf("[%s]", bare);
	if (size == 0 || size > HOST_BYTES || strspn(host, HOST_LETTERS) < size)
		return NULL;
	return json_string(host);
}

/* Clients read each of Dash's pairs of fields, so both halves are the same. */
static json_t *
lan_payload(const struct exchange *x)
{
	const char *host = json_get_string(x->body, "host") ?:
							      json_string_value(
								  json_array_get(json_object_get(x->state, "hosts"), 0));
	json_t *token = json_object_get(x->state, "token");
	json_t *port = json_object_get(x->state, "port");

	return json_pack("{s:i,s:o,s:b,s:O,s:O,s:O,s:O,s:O}", "v", LAN_PAIRING,
	    "host", host_for_url(host ?: "127.0.0.1"), "secure", true,
	    "mgmtToken", token, "chatToken", token, "mgmtPort", port,
	    "chatPort", port, "tlsCertificateSha256",
	    json_object_get(x->state, "fingerprint"));
}

static json_t *
relay_payload(const struct exchange *x)
{
	json_t *token = json_object_get(x->state, "token");

	return json_pack("{s:i,s:O,s:b,s:O,s:O,s:O}", "v", RELAY_PAIRING,
	    "host", json_object_get(x->state, "host"), "secure", true,
	    "mgmtToken", token, "chatToken", token, "relayCredential",
	    json_object_get(x->state, "relayCredential"));
}

static void
reply_paired(struct exchange *x, const struct record *reply)
{
	json_t *device = json_copy(json_object_get(reply->head, "device"));

	json_object_update_new(device,
	    json_pack("{s:O,s:o,s:O}", "token",
		json_object_get(x->state, "token"), "pairing",
		json_get_bool(x->body, "relay") ? relay_payload(x) :
						  lan_payload(x),
		"hosts", json_object_get(x->state, "hosts")));
	exchange_set_header(x, "Cache-Control", "no-store");
	exchange_reply_take(
	    x, json_get_bool(reply->head, "created") ? 201 : 200, device);
}

static void
store_device(struct exchange *x)
{
	char_auto *digest = token_digest(json_get_string(x->state, "token"));

	exchange_ask_take(x, "device.add",
	    json_pack("{s:O,s:s,s:O*}", "name",
		json_object_get(x->body, "name"), "digest", digest,
		"relayDigest", json_object_get(x->state, "relayDigest")),
	    reply_paired);
}

static void
store_relayed(struct exchange *x)
{
	json_object_set_new(x->state, "hosts",
	    json_pack("[O]", json_object_get(x->state, "host")));
	store_device(x);
}

static void
ask_relay(struct exchange *x, const struct record *reply)
{
	x->then = store_relayed;
	relay_add_pairing(x);
}

/* A trial first, so that a name that is taken leaves no credential at the
 * relay. */
static void
pair_through_relay(struct exchange *x)
{
	char_auto *digest = token_digest(json_get_string(x->state, "token"));

	exchange_ask_take(x, "device.check",
	    json_pack("{s:O,s:s}", "name", json_object_get(x->body, "name"),
		"digest", digest),
	    ask_relay);
}

static bool
is_name(const char *name)
{
	char_auto *trimmed = text_trim(name);

	return *name != '\0' && !text_has_control(name) &&
	    strcmp(name, trimmed) == 0 &&
	    text_characters(name) <= NAME_CHARACTERS;
}

static int
check_token(const char *token, struct error *err)
{
	if (!secret_is_token(token))
		return fail(err, ERR_INVALID,
		    "a token is 1 to %d ASCII characters without spaces",
		    SECRET_TOKEN_MAX);
	for (enum bearer b = BEARER_ADMIN; b <= BEARER_CHAT; b++)
		if (secret_equal(token, token_of(b)))
			return fail(err, ERR_CONFLICT,
			    "that is the server's own %s token, which revoking "
			    "a device would not end",
			    bearer_name(b));
	return 0;
}

static int
check_request(json_t *body, struct error *err)
{
	const char *name, *token = NULL, *host = NULL;
	int relay = false;

	if (json_read(body, err, "{s:s,s?s,s?s,s?b!}", "name", &name, "token",
		&token, "host", &host, "relay", &relay) < 0)
		return -1;
	if (relay && host != NULL)
		return fail(err, ERR_INVALID,
		    "through a relay, the host is the server's address there");
	if (!is_name(name))
		return fail(err, ERR_INVALID,
		    "a device's name is one line of 1 to %d characters, with "
		    "no space at either end",
		    NAME_CHARACTERS);

	json_auto_t *usable = host != NULL ? host_for_url(host) : NULL;
	if (host != NULL && usable == NULL)
		return fail(err, ERR_INVALID,
		    "the host is a name or an IP address, without a scheme, a "
		    "port or a path");
	return token != NULL ? check_token(token, err) : 0;
}

/* The port comes first, so that a failure there leaves no device behind. */
void
devices_pair(struct exchange *x)
{
	char_auto *fresh = random_hex(SECRET_TOKEN_BYTES);
	error_auto err = { 0 };

	if (check_request(x->body, &err) < 0) {
		exchange_fail(x, 0, &err);
		return;
	}
	x->state = json_pack("{s:s,s:b}", "token",
	    json_get_string(x->body, "token") ?: fresh, "open", true);
	if (json_get_bool(x->body, "relay"))
		pair_through_relay(x);
	else
		find_listener(x, store_device);
}

void
devices_list(struct exchange *x)
{
	exchange_ask_take(x, "device.list", NULL, exchange_reply_head);
}

static void
reply_revoked(struct exchange *x)
{
	exchange_reply_take(x, 200,
	    json_pack("{s:b,s:O*}", "ok", true, "warning",
		json_object_get(x->state, "warning")));
}

/* It is shut out here first, whatever becomes of the relay. */
static void
revoked(struct exchange *x, const struct record *reply)
{
	x->state = json_copy(reply->head);
	x->then = reply_revoked;
	if (json_object_get(x->state, "relayDigest") != NULL)
		relay_remove_pairing(x);
	else
		reply_revoked(x);
}

void
devices_revoke(struct exchange *x)
{
	exchange_ask_take(x, "device.remove",
	    json_pack("{s:s}", "name", x->args[0]), revoked);
}
