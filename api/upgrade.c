#include <event2/bufferevent.h>
#include <openssl/sha.h>
#include <sodium.h>
#include <string.h>

#include "api/admission.h"
#include "api/chat.h"
#include "api/strangers.h"
#include "api/upgrade.h"
#include "common/alloc.h"
#include "common/id.h"

/* From RFC 6455. */
#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

/* A refused client still gets its 101, as only a close code reaches a browser.
 */
static void
switch_protocols(struct exchange *x)
{
	char_auto *keyed = xasprintf(
	    "%s" ACCEPT_SUFFIX, exchange_header(x, "Sec-WebSocket-Key"));
	unsigned char digest[SHA_DIGEST_LENGTH];

	SHA1((const unsigned char *)keyed, strlen(keyed), digest);

	char_auto *accept = base64_encode(
	    digest, sizeof(digest), sodium_base64_VARIANT_ORIGINAL);
	json_auto_t *device = json_incref(x->device);
	struct chat_client client = { x->bearer, device, x->visitor == NULL };
	struct evhttp_connection *connection = exchange_detach(x);
	evbuffer_add_printf(bufferevent_get_output(
				evhttp_connection_get_bufferevent(connection)),
	    "HTTP/1.1 101 Switching Protocols\r\n"
	    "Upgrade: websocket\r\n"
	    "Connection: Upgrade\r\n"
	    "Sec-WebSocket-Accept: %s\r\n\r\n",
	    accept);
	chat_open(connection, &client);
}

static void
decided(struct exchange *x)
{
	if (x->bearer != BEARER_NONE)
		switch_protocols(x);
	else
		stranger_refuse(x, BEARER_CHAT, true, switch_protocols);
}

/* The exchange's state is the query. */
static void
try_ticket(struct exchange *x)
{
	const char *ticket = json_get_string(x->state, "ticket");

	if (x->bearer == BEARER_NONE && ticket != NULL)
		admission_by_ticket(x, ticket, decided);
	else
		decided(x);
}

static bool
is_handshake(const struct exchange *x)
{
	const char *upgrade = exchange_header(x, "Upgrade");
	const char *version = exchange_header(x, "Sec-WebSocket-Version");

	return upgrade != NULL && strcasecmp(upgrade, "websocket") == 0 &&
	    version != NULL && strcmp(version, "13") == 0 &&
	    exchange_header(x, "Sec-WebSocket-Key") != NULL;
}

void
upgrade_to_chat(struct exchange *x)
{
	const char *header = exchange_header(x, "Authorization");
	error_auto err = { 0 };

	x->state = exchange_query(x, NULL, &err);

	const char *token = json_get_string(x->state, "token");
	char_auto *as_header = token ? xasprintf("Bearer %s", token) : NULL;

	if (!is_handshake(x)) {
		fail(
		    &err, ERR_INVALID, "this route is a WebSocket, version 13");
		exchange_set_header(x, "Sec-WebSocket-Version", "13");
		exchange_fail(x, 426, &err);
	} else if (header != NULL && *header != '\0')
		admission_by_token(x, header, BEARER_CHAT, decided);
	else if (token != NULL || json_get_string(x->state, "ticket") != NULL)
		admission_by_token(x, as_header, BEARER_CHAT, try_ticket);
	else
		stranger_refuse(x, BEARER_CHAT, false, switch_protocols);
}
