#include "api/upgrade.h"
#include "api/admission.h"
#include "api/chat.h"
#include "api/strangers.h"
#include "common/alloc.h"

/* A refused client still gets its 101, as only a close code reaches a browser.
 */
static void
switch_protocols(struct exchange *x)
{
	json_auto_t *device = json_incref(x->device);
	struct chat_client client = { x->bearer, device, x->visitor == NULL };

	chat_open(exchange_upgrade(x, NULL), &client);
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

void
upgrade_to_chat(struct exchange *x)
{
	const char *header = exchange_header(x, "Authorization");
	error_auto err = { 0 };

	x->state = exchange_query(x, NULL, &err);

	const char *token = json_get_string(x->state, "token");
	char_auto *as_header = token ? xasprintf("Bearer %s", token) : NULL;

	if (!exchange_is_handshake(x)) {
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
