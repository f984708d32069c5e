#include <string.h>

#include "api/admission.h"
#include "api/gate.h"
#include "api/lobby.h"
#include "common/alloc.h"
#include "common/log.h"

#define SERVICE_UNAVAILABLE 503

static struct call *reviewing;
static bool review_again;
static void (*reviewed)(const json_t *devices);

static void
conclude(struct exchange *x, enum bearer bearer)
{
	exchange_fn *decided = x->then;
	error_auto err = { 0 };

	x->then = NULL;
	x->bearer = bearer;
	if (bearer == BEARER_NONE || x->visitor == NULL ||
	    visitor_admit(x->visitor)) {
		decided(x);
		return;
	}
	fail(&err, ERR_UNAVAILABLE,
	    "this port has %d requests and sockets open, which is the limit",
	    LOBBY_ADMITTED);
	exchange_fail(x, SERVICE_UNAVAILABLE, &err);
}

static void
journal_decided(struct exchange *x, const struct record *reply)
{
	x->device = json_incref(json_object_get(reply->head, "pass"));
	if (json_get_bool(reply->head, "unseen"))
		journal_tell_take("device.seen", json_copy(x->device), NULL, 0);
	if (x->device != NULL)
		conclude(x, BEARER_DEVICE);
	else
		conclude(x,
		    json_get_bool(reply->head, "valid") ? BEARER_CHAT :
							  BEARER_NONE);
}

static void
session_decided(struct exchange *x, const struct record *reply)
{
	x->device = json_incref(json_object_get(reply->head, "pass"));
	conclude(x, x->device != NULL ? BEARER_ADMIN : BEARER_NONE);
}

static void
admit_session(struct exchange *x, const char *token)
{
	char_auto *bound = token_bind(BEARER_ADMIN, token);

	/* So that a rotation during the wait cuts it. */
	x->bearer = BEARER_ADMIN;
	exchange_ask_take(x, "session.admit",
	    json_pack("{s:s}", "session", bound), session_decided);
}

void
admission_by_token(struct exchange *x, const char *authorization,
    enum bearer wanted, exchange_fn *decided)
{
	const char *token = gate_token(authorization);

	x->then = decided;
	if (gate_bears(authorization, token_of(wanted)))
		conclude(x, wanted);
	else if (wanted == BEARER_ADMIN && token != NULL &&
	    strncmp(token, SESSION_PREFIX, strlen(SESSION_PREFIX)) == 0)
		admit_session(x, token);
	else if (wanted != BEARER_CHAT || token == NULL)
		conclude(x, BEARER_NONE);
	else {
		char_auto *digest = token_digest(token);

		exchange_ask_take(x, "device.admit",
		    json_pack("{s:s}", "digest", digest), journal_decided);
	}
}

void
admission_by_ticket(
    struct exchange *x, const char *ticket, exchange_fn *decided)
{
	char_auto *bound = token_bind(BEARER_CHAT, ticket);

	x->then = decided;
	/* So that a rotation during the wait cuts it. */
	x->bearer = BEARER_CHAT;
	exchange_ask_take(x, "ticket.redeem",
	    json_pack("{s:s}", "ticket", bound), journal_decided);
}

static void
keys_read(const struct record *reply, const struct error *err, void *arg)
{
	const json_t *keys = json_object_get(reply->head, "keys");

	call_free(&reviewing);
	if (err != NULL)
		log_info("cannot read the devices, so all must reconnect: %s",
		    err->msg);
	exchanges_keep_devices(keys);
	if (reviewed != NULL)
		reviewed(reply->head);
	if (review_again)
		admission_review(reviewed);
}

void
admission_review(void (*then)(const json_t *))
{
	reviewed = then;
	review_again = reviewing != NULL;
	if (reviewing == NULL)
		reviewing = journal_call_take(
		    "device.keys", NULL, NULL, 0, keys_read, NULL);
}
