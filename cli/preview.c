#include <string.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/server.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/json.h"
#include "common/previews.h"

#define PREVIEWS "/api/v1/previews"

static void
add_url(json_t *preview, long port)
{
	json_object_set_new(preview, "url",
	    json_sprintf("http://%s" PREVIEW_DOMAIN ":%ld/",
		json_get_string(preview, "name") ?: "", port));
}

static json_t *
toolbox_of(const struct command *c, struct error *err)
{
	const char *word = command_flag(c, "conversation");

	if (word != NULL) {
		json_auto_t *found = lookup_conversation(word, err);

		return json_pack(
		    "{s:O}", "conversationId", json_object_get(found, "id"));
	}
	if (command_flag(c, "terminal") == NULL) {
		fail(err, ERR_INVALID, "give --conversation or --terminal");
		return NULL;
	}

	char_auto *id = lookup_start(
	    "terminal", "id", command_flag(c, "terminal"), err);
	return json_pack("{s:s}", "terminalId", id);
}

static int
open_preview(const struct command *c, struct error *err)
{
	endpoint_auto server = { 0 };
	json_auto_t *body = toolbox_of(c, err);

	if (body == NULL || server_locate(SERVER_ADMIN, &server, err) < 0)
		return -1;
	json_object_set_new(
	    body, "port", json_integer(command_number(c, "port", 0)));

	json_auto_t *made = client_post(err, body, PREVIEWS);
	json_auto_t *preview = made != NULL ?
	    client_get(
		err, PREVIEWS "/%s", json_get_string(made, "name") ?: "") :
	    NULL;
	if (preview == NULL)
		return -1;
	add_url(preview, command_number(c, "via", server.port));
	if (!c->json && !json_get_bool(preview, "listening"))
		output_note("nothing listens on port %ld in that toolbox yet",
		    command_number(c, "port", 0));
	return output_outcome_take(
	    c, json_incref(preview), "%s", json_get_string(preview, "url"));
}

static int
list(const struct command *c, struct error *err)
{
	static const struct column columns[] = {
		{ .title = "CONVERSATION",
		    .key = "conversationId",
		    .format = display_id },
		{ .title = "TERMINAL",
		    .key = "terminalId",
		    .format = display_id },
		{ .title = "PORT", .key = "port" },
		{ .title = "EXPIRES",
		    .key = "expiresAt",
		    .format = display_time },
		{ .title = "ADDRESS", .key = "url" },
		{ 0 },
	};
	endpoint_auto server = { 0 };
	json_auto_t *reply = client_get(err, PREVIEWS);
	json_t *items = json_object_get(reply, "items"), *preview;
	size_t i;

	if (reply == NULL || server_locate(SERVER_ADMIN, &server, err) < 0)
		return -1;
	json_array_foreach (items, i, preview)
		add_url(preview, command_number(c, "via", server.port));
	table_list(c, columns, items, "there are no previews");
	return 0;
}

static int
close_preview(const struct command *c, struct error *err)
{
	char_auto *name = lookup_start("preview", "name", c->operands[0], err);

	if (name == NULL)
		return -1;
	return output_outcome_take(c,
	    client_delete(err, NULL, PREVIEWS "/%s", name), "Closed %s.", name);
}

#define VIA_FLAG                                                              \
	{                                                                     \
		.name = "via", .value = "N", .max = 65535,                    \
		.help =                                                       \
		    "The local port that is forwarded to the management port" \
	}

static const struct flag open_flags[] = {
	{ .name = "port",
	    .value = "N",
	    .max = 65535,
	    .help = "Where the server listens, in the toolbox" },
	{ .name = "conversation",
	    .value = "ID",
	    .help = "This conversation's agent started it",
	    .excludes = "terminal" },
	{ .name = "terminal",
	    .value = "ID",
	    .help = "It runs in this terminal" },
	VIA_FLAG,
	{ 0 },
};

static const struct flag list_flags[] = { VIA_FLAG, { 0 } };

static const struct verb verbs[] = {
	{
	    .name = "open",
	    .help = "Print a secret address that leads to a port of a toolbox",
	    .flags = open_flags,
	    .required = 1,
	    .run = open_preview,
	},
	{
	    .name = "list",
	    .help = "List the addresses",
	    .flags = list_flags,
	    .run = list,
	},
	{
	    .name = "close",
	    .help = "Withdraw an address, and cut its connections",
	    .operands = { "NAME" },
	    .run = close_preview,
	},
	{ 0 },
};

const struct noun preview_noun = {
	.name = "preview",
	.help = "Browse a development server that runs in a toolbox",
	.verbs = verbs,
};
