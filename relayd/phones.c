#include <event2/keyvalq_struct.h>
#include <string.h>

#include "api/lobby.h"
#include "common/clock.h"
#include "common/relay/surface.h"
#include "common/sql.h"
#include "relayd/phones.h"
#include "relayd/rates.h"
#include "relayd/refusal.h"
#include "relayd/servers.h"
#include "relayd/tunnels.h"

#define PROTOCOL "dash.v1"
#define CREDENTIAL_PROTOCOL "dash.relay-credential."

static json_t *
protocols_of(const struct exchange *x)
{
	json_t *all = json_array();
	const struct evkeyval *h;

	TAILQ_FOREACH (h, evhttp_request_get_input_headers(x->req), next)
		if (strcasecmp(h->key, "Sec-WebSocket-Protocol") == 0) {
			json_auto_t *line = json_clean_string(
			    h->value, strlen(h->value));
			json_auto_t *words = json_words(
			    json_string_value(line), ", \t");

			json_array_extend(all, words);
		}
	return all;
}

/* A browser can give a WebSocket no header, so it offers it as a protocol. */
static const char *
credential_of(const struct exchange *x, const json_t *protocols)
{
	const char *header = exchange_header(x, RELAY_CREDENTIAL_HEADER);
	const size_t skip = strlen(CREDENTIAL_PROTOCOL);
	const json_t *word;
	size_t i;

	json_array_foreach (protocols, i, word)
		if (header == NULL &&
		    strncmp(json_string_value(word), CREDENTIAL_PROTOCOL,
			skip) == 0)
			return json_string_value(word) + skip;
	return header;
}

/* A browser's preflight carries no credential, and only the server knows its
 * origins. */
static int
admit(struct exchange *x, int64_t server, int64_t device, struct error *err)
{
	const struct bundle *b = tunnel_bundle(server);
	bool stranger = device == 0;

	if (sql_collect(err) < 0)
		return -1;
	if (!surface_holds(
		evhttp_request_get_uri(x->req), exchange_is_handshake(x)))
		return fail(err, ERR_NOT_FOUND, SURFACE_REFUSAL);
	if (b == NULL)
		return fail(err, ERR_UPSTREAM,
		    "no server is connected at this address");
	if (stranger &&
	    evhttp_request_get_command(x->req) != EVHTTP_REQ_OPTIONS)
		return fail(err, ERR_DENIED,
		    "the relay credential is missing, wrong or revoked");
	if (!bundle_has_room(b, stranger))
		return fail(
		    err, ERR_BUSY, "this server has too many streams open");
	if (!rate_allows(stranger ? RATE_PREFLIGHTS : RATE_PHONES, server,
		monotonic_ms()))
		return fail(
		    err, ERR_BUSY, "this server is sent too many requests");
	if (!stranger && !visitor_admit(x->visitor))
		return fail(err, ERR_BUSY, "the relay is full");
	return 0;
}

void
phone_serve(struct exchange *x, const char *address)
{
	bool is_socket = exchange_is_handshake(x);
	json_auto_t *protocols = is_socket ? protocols_of(x) : NULL;
	const char *protocol = json_lists(protocols, PROTOCOL) ? PROTOCOL :
								 NULL;
	int64_t server = server_at(address, 0);
	int64_t device = device_bearing(server, credential_of(x, protocols));
	error_auto err = { 0 };

	if (admit(x, server, device, &err) < 0) {
		if (is_socket &&
		    (err.code == ERR_DENIED || err.code == ERR_BUSY))
			refuse_socket(x, protocol, &err);
		else
			refuse_with(x, &err);
	} else if (is_socket)
		bundle_add_socket(tunnel_bundle(server), x, device, protocol);
	else
		bundle_add_request(tunnel_bundle(server), x, device);
}
