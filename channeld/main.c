/* muster-channeld: the chat port, and the server's identity. */

#include "api/chat.h"
#include "api/follower.h"
#include "api/http.h"
#include "api/subscriptions.h"
#include "api/surveys.h"
#include "api/upgrade.h"
#include "channeld/channels/courier.h"
#include "channeld/channels/roster.h"
#include "channeld/identity.h"
#include "channeld/lan_port.h"
#include "channeld/openai.h"
#include "channeld/relay/dialler.h"
#include "channeld/remote.h"
#include "channeld/webhook_port.h"
#include "common/child.h"
#include "common/log.h"
#include "common/memory.h"

#define GOING_AWAY 1001
#define SERVICE_RESTART 1012

static json_t *identity;
static struct call *publishing;

static void
handle(struct exchange *x)
{
	static const struct route routes[] = {
		{ EVHTTP_REQ_GET, "/ws/chat", upgrade_to_chat, ROUTE_OPEN },
		{ 0 },
	};
	static const struct route *const tables[] = { routes, NULL };

	if (!openai_serve(x))
		http_route(x, tables, http_path(x), BEARER_CHAT);
}

/* On a full disk the identity stays as it was stored; that need not stop us. */
static void
published(const struct record *reply, const struct error *err, void *arg)
{
	call_free(&publishing);
	if (err != NULL)
		log_info("cannot publish the identity: %s", err->msg);
	child_ready();
}

static void
pushed(const struct record *r)
{
	if (json_get_equals(r->head, "push", "entries"))
		followers_feed(r);
	else if (json_get_equals(r->head, "push", "passing"))
		followers_pass(r->head);
	else if (json_get_equals(r->head, "push", "unasked"))
		subscriptions_wake(json_get_integer(r->head, "conversation"));
	else if (json_get_equals(r->head, "push", "outbox"))
		courier_wake();
	else if (json_get_equals(r->head, "push", "channels"))
		roster_refresh();
	else if (json_get_equals(r->head, "push", "relay"))
		dialler_refresh();
	else
		remote_pushed(r);
}

static void
connected(void)
{
	followers_catch_up();
	subscriptions_catch_up();
	remote_catch_up();
	roster_refresh();
	dialler_refresh();
}

/* The channels come first, as a socket may stay for long. */
static bool
is_busy(void)
{
	return roster_is_busy() || remote_is_busy() || dialler_is_busy();
}

static void
drain(struct control_message *m)
{
	chats_close(SERVICE_RESTART);
	dialler_leave();
	roster_leave();
	http_leave(m, is_busy);
}

/* The turns have ended, and each socket is closed once it has heard so. */
static void
stop(struct control_message *m)
{
	chats_close(GOING_AWAY);
	roster_leave();
	http_leave(m, is_busy);
}

static void
rotate(struct control_message *m)
{
	if (!token_adopt(BEARER_CHAT, m))
		return;
	exchanges_revoke(BEARER_CHAT);
	chats_revoke();
}

int
main(void)
{
	static const struct child_verb verbs[] = {
		{ "drain", drain },
		{ "stop", stop },
		{ "tokens", rotate },
		{ "toolbox", surveys_offered },
		{ "lan", lan_port_review },
		{ "webhook", webhook_port_review },
		{ 0 },
	};
	static const struct journal_handlers handlers = {
		.connected = connected,
		.push = pushed,
	};
	error_auto err = { 0 };

	child_init(verbs);
	if ((identity = identity_load(settings.gateway_id, &err)) == NULL)
		fatal("%s", err.msg);

	journal_connect(&handlers);
	/* First, so that paired phones have their port once we are ready. */
	remote_catch_up();
	publishing = journal_call_take(
	    "identity.put", json_copy(identity), NULL, 0, published, NULL);
	http_serve(handle);
	http_read_large_bodies();
	memory_drop_code();
	return child_run();
}
