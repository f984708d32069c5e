#include <stdlib.h>
#include <string.h>

#include "api/agents.h"
#include "api/conversations.h"
#include "api/dash.h"
#include "api/definitions.h"
#include "api/gate.h"
#include "api/history.h"
#include "api/models.h"
#include "api/notices.h"
#include "api/subagents.h"
#include "api/surveys.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/id.h"

#define MOBILE "/mobile/v1"
#define DEFINITIONS_PATH "/agents/*/subagent-definitions"
#define TALK ROUTE_UNAUDITED
#define PLAIN ROUTE_PLAIN_FOR_ADMIN

static void
reply_health(struct exchange *x, const struct record *reply)
{
	json_t *health = json_pack("{s:s,s:i,s:[s,s]}", "status", "healthy",
	    "apiVersion", 1, "capabilities", "conversation-sync-v1",
	    "chat-resume-v1");

	json_object_update(health, reply->head);
	exchange_reply_take(x, 200, health);
}

static void
get_health(struct exchange *x)
{
	exchange_ask_take(x, "server.health", NULL, reply_health);
}

static void
get_identity(struct exchange *x)
{
	exchange_ask_take(x, "identity.get", NULL, exchange_reply_head);
}

static void
reply_ticket(struct exchange *x, const struct record *reply)
{
	json_object_update(x->state, reply->head);
	exchange_reply_take(x, 200, json_incref(x->state));
}

static void
post_ticket(struct exchange *x)
{
	char_auto *ticket = random_hex(32);
	char_auto *bound = token_bind(BEARER_CHAT, ticket);

	x->state = json_pack("{s:s}", "ticket", ticket);
	exchange_ask_take(x, "ticket.issue",
	    json_pack("{s:s,s:O*}", "ticket", bound, "device",
		json_object_get(x->device, "key")),
	    reply_ticket);
}

const struct route dash_routes[] = {
	{ EVHTTP_REQ_GET, "/health", get_health, ROUTE_OPEN },
	{ EVHTTP_REQ_HEAD, "/health", get_health, ROUTE_OPEN },
	{ EVHTTP_REQ_GET, "/identity", get_identity, 0 },
	{ EVHTTP_REQ_GET, "/events", notices_stream, 0 },
	{ EVHTTP_REQ_GET, "/models", models_get, 0 },
	{ EVHTTP_REQ_GET, "/agents", agents_list, 0 },
	{ EVHTTP_REQ_POST, "/agents", agents_create, ROUTE_BODY },
	{ EVHTTP_REQ_GET, "/agents/*", agents_get, 0 },
	{ EVHTTP_REQ_PUT, "/agents/*", agents_update, ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, "/agents/*", agents_delete, 0 },
	{ EVHTTP_REQ_POST, "/agents/*/enable", agents_enable, 0 },
	{ EVHTTP_REQ_POST, "/agents/*/disable", agents_disable, 0 },
	{ EVHTTP_REQ_GET, "/agents/*/conversations/*/events", history_replay,
	    0 },
	{ EVHTTP_REQ_GET, "/conversations", conversations_list, 0 },
	{ EVHTTP_REQ_POST, "/conversations", conversations_create,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_GET, "/conversations/*", conversations_get, 0 },
	{ EVHTTP_REQ_PATCH, "/conversations/*", conversations_patch,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_DELETE, "/conversations/*", conversations_delete, 0 },
	{ EVHTTP_REQ_GET, "/conversations/*/messages", history_messages, 0 },
	{ EVHTTP_REQ_GET, "/conversations/*/subagents", subagents_list, 0 },
	{ EVHTTP_REQ_POST, "/subagents/*/stop", subagents_stop, 0 },
	{ EVHTTP_REQ_POST, "/subagents/*/resume", subagents_resume,
	    ROUTE_BODY | TALK },
	{ EVHTTP_REQ_GET, "/agents/*/subagent-types", surveys_get_types,
	    PLAIN },
	{ EVHTTP_REQ_GET, DEFINITIONS_PATH, definitions_serve, PLAIN },
	{ EVHTTP_REQ_GET, DEFINITIONS_PATH "/*", definitions_serve, PLAIN },
	{ EVHTTP_REQ_PUT, DEFINITIONS_PATH "/*", definitions_serve,
	    PLAIN | ROUTE_BODY },
	{ EVHTTP_REQ_DELETE, DEFINITIONS_PATH "/*", definitions_serve, PLAIN },
	{ 0 },
};

static const struct route mobile_routes[] = {
	{ EVHTTP_REQ_POST, "/ws-ticket", post_ticket, TALK },
	{ 0 },
};

static char *relay_app;

void
dash_note_relay(const char *zone)
{
	free(relay_app);
	relay_app = zone != NULL ? xasprintf("https://app.%s", zone) : NULL;
}

static bool
is_allowed(const char *origin)
{
	if (*settings.web_origins != '\0')
		return gate_is_web_origin(&settings, origin);
	return settings.relay_web_app && relay_app != NULL && origin != NULL &&
	    strcmp(origin, relay_app) == 0;
}

bool
dash_serve_mobile(struct exchange *x)
{
	static const struct route *const tables[] = { dash_routes,
		mobile_routes, NULL };
	const char *path = http_path(x), *origin = exchange_header(x, "Origin");
	bool allowed = is_allowed(origin);

	if (strncmp(path, MOBILE, strlen(MOBILE)) != 0)
		return false;
	path += strlen(MOBILE);
	if (*path != '/' && *path != '\0')
		return false;
	exchange_set_header(x, "Vary", "Origin");
	if (allowed)
		exchange_set_header(x, "Access-Control-Allow-Origin", origin);
	if (evhttp_request_get_command(x->req) != EVHTTP_REQ_OPTIONS) {
		http_route(x, tables, path, BEARER_CHAT);
		return true;
	}
	if (allowed) {
		exchange_set_header(x, "Access-Control-Allow-Methods",
		    "GET, POST, PATCH, DELETE, OPTIONS");
		exchange_set_header(x, "Access-Control-Allow-Headers",
		    "Authorization, Content-Type, If-Match, "
		    "x-dash-relay-credential");
	}
	exchange_end(x, 204);
	return true;
}
