#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agentd/attachment.h"
#include "agentd/mcp.h"
#include "agentd/provider/names.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/json.h"
#include "common/mcp.h"

/* After a slow failure a server rests, or every turn would wait for it. */
#define SLOW_MS 5000
#define REST_FACTOR 10
#define REST_MAX_MS 600000

struct offer {
	struct setup *setup;
	json_t *seen; /* the servers so far, of which the last is in hand */
	size_t next;
	const char *server;
	struct call *call;
	struct attachment *toolbox;
	json_int_t key;
	json_t *kept;
	int64_t asked_at;
};

/* By server: {key, config, reason, until}. */
static json_t *resting;

static void offer_next(struct offer *);

static void
offer_free(void *arg)
{
	struct offer *o = arg;

	call_free(&o->call);
	attachment_free(o->toolbox);
	json_decref(o->seen);
	json_decref(o->kept);
	free(o);
}

static json_t *
about_server(json_int_t turn, json_int_t epoch, const char *server)
{
	return json_pack(
	    "{s:I,s:I,s:s}", "turn", turn, "epoch", epoch, "server", server);
}

static void
go_without(const char *reason, void *arg)
{
	struct offer *o = arg;

	outbox_add_take(o->setup->outbox,
	    json_pack("{s:s,s:s,s:o}", "type", "mcp_server_error", "server",
		o->server, "error", json_clean_string(reason, strlen(reason))));
	offer_next(o);
}

static json_t *
config_of(const struct setup *s)
{
	return json_object_get(s->loaded, "config");
}

static void
listing_failed(const char *reason, void *arg)
{
	struct offer *o = arg;
	int64_t now = monotonic_ms(), took = now - o->asked_at;

	if (resting == NULL)
		resting = json_object();
	if (took >= SLOW_MS)
		json_object_set_new(resting, o->server,
		    json_pack("{s:I,s:O,s:o,s:I}", "key", o->key, "config",
			config_of(o->setup), "reason",
			json_clean_string(reason, strlen(reason)), "until",
			now + MIN(took * REST_FACTOR, REST_MAX_MS)));
	go_without(reason, o);
}

/* NULL if it may be tried. A change to it or to the agent may be the cure. */
static char *
why_resting(const struct offer *o)
{
	const json_t *rest = json_object_get(resting, o->server);
	json_int_t left = json_get_integer(rest, "until") - monotonic_ms();

	if (left <= 0 || json_get_integer(rest, "key") != o->key ||
	    !json_equal(json_object_get(rest, "config"), config_of(o->setup))) {
		json_object_del(resting, o->server);
		return NULL;
	}
	return xasprintf("%s (it is not tried again for %lld s, or until "
			 "`muster agent restart`)",
	    json_get_string(rest, "reason"), (left + 999) / 1000);
}

/* A server can speak for its toolbox, and must not pose as another's tool. */
static bool
is_list(json_t *tools, const char *server)
{
	char_auto *prefix = xasprintf("%s" MCP_SEPARATOR, server);
	const char *name, *last = "", *description;
	json_t *tool, *parameters;
	size_t i;

	json_array_foreach (tools, i, tool) {
		if (json_unpack(tool, "{s:s,s:s,s:o!}", "name", &name,
			"description", &description, "parameters",
			&parameters) < 0)
			return false;

		char_auto *mended = tool_name_mend(name);
		if (strncmp(name, prefix, strlen(prefix)) != 0 ||
		    strcmp(name, mended) != 0 || strcmp(name, last) <= 0)
			return false;
		last = name;
	}
	return json_is_array(tools) &&
	    json_dumpb(tools, NULL, 0, JSON_COMPACT) <= MCP_LIST_MAX;
}

static void
listed(json_t *result, void *arg)
{
	const char *content = json_get_string(result, "content");
	struct offer *o = arg;
	json_t *tools = json_object_get(result, "tools");

	if (json_get_bool(result, "isError") || !is_list(tools, o->server)) {
		listing_failed(json_get_bool(result, "isError") ?
			content :
			"its list of tools is malformed",
		    o);
		return;
	}

	/* Members may come in another order, which would void the cache. */
	json_t *offered = json_equal(tools, o->kept) ? o->kept : tools;
	char_auto *text = json_text(offered);
	struct part part = part_of_string(text);
	json_t *params = about_server(
	    o->setup->turn, o->setup->epoch, o->server);

	json_object_set_new(params, "key", json_integer(o->key));
	json_object_set(params, "digest", json_object_get(result, "digest"));
	journal_tell_take("mcp.keep", params, &part, 1);
	json_array_extend(o->setup->tools, offered);
	offer_next(o);
}

static void
ask_toolbox(void *arg)
{
	json_auto_t *call = json_pack("{s:s,s:{}}", "name", MCP_LIST, "input");
	struct offer *o = arg;

	if (attachment_need(o->toolbox) != 0)
		attachment_run(o->toolbox, 0, call, 0);
}

static void
recalled(const struct record *reply, const struct error *err, void *arg)
{
	struct offer *o = arg;

	call_free(&o->call);
	if (err != NULL) {
		go_without(err->msg, o);
		return;
	}
	json_decref(o->kept);
	o->kept = reply->nparts == 1 ?
	    json_loadb(reply->parts[0].data, reply->parts[0].size, 0, NULL) :
	    NULL;
	o->key = json_get_integer(reply->head, "key");
	if (o->kept != NULL && json_get_bool(reply->head, "fresh")) {
		json_array_extend(o->setup->tools, o->kept);
		offer_next(o);
		return;
	}

	char_auto *why = why_resting(o);
	if (why != NULL) {
		go_without(why, o);
		return;
	}

	char_auto *part = xasprintf(MCP_TOOLBOX "%s", o->server);
	o->asked_at = monotonic_ms();
	attachment_name(o->toolbox, part);
	ask_toolbox(o);
}

static const json_t *
servers_of(const struct setup *s)
{
	return json_object_get(config_of(s), "mcpServers");
}

static void
offer_next(struct offer *o)
{
	struct setup *s = o->setup;

	attachment_name(o->toolbox, NULL);
	do
		o->server = json_string_value(
		    json_array_get(servers_of(s), o->next++));
	while (o->server != NULL && json_object_get(o->seen, o->server));
	if (o->server == NULL) {
		offer_free(o);
		setup_continue(s);
		return;
	}
	json_object_set(o->seen, o->server, json_true());
	o->call = journal_call_take("mcp.tools",
	    about_server(s->turn, s->epoch, o->server), NULL, 0, recalled, o);
}

void
mcp_offer(struct setup *s)
{
	static const struct attachment_handlers handlers = { ask_toolbox,
		listing_failed, listed, NULL };

	if (json_array_size(servers_of(s)) == 0) {
		setup_continue(s);
		return;
	}

	struct offer *o = xmalloc(sizeof(*o));
	*o = (struct offer){ s, json_object(),
		.toolbox = attachment_new(
		    s->turn, s->epoch, s->outbox, &handlers, o) };
	s->work = o;
	s->cancel = offer_free;
	offer_next(o);
}

char *
mcp_toolbox(const char *tool)
{
	const char *end = strstr(tool, MCP_SEPARATOR);

	return end != NULL ?
	    xasprintf(MCP_TOOLBOX "%.*s", (int)(end - tool), tool) :
	    NULL;
}

void
mcp_note_result(
    json_int_t turn, json_int_t epoch, const char *tool, const json_t *result)
{
	json_t *digest = json_object_get(result, "digest");
	char_auto *part = mcp_toolbox(tool);

	if (digest == NULL || part == NULL)
		return;

	json_t *params = about_server(turn, epoch, part + strlen(MCP_TOOLBOX));
	json_object_set(params, "digest", digest);
	journal_tell_take("mcp.compare", params, NULL, 0);
}
