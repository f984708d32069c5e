#include <string.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/qr.h"
#include "cli/table.h"
#include "common/address.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

#define OTHER_HOSTS_SHOWN 4

static const struct column columns[] = {
	{ .title = "NAME", .key = "name" },
	{ .title = "PAIRED", .key = "pairedAt", .format = display_time },
	{ .title = "LAST SEEN", .key = "lastSeenAt", .format = display_time },
	{ .title = "VIA", .key = "via" },
	{ 0 },
};

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *reply = client_get(err, "/api/v1/devices");

	if (reply == NULL)
		return -1;
	table_list(c, columns, json_object_get(reply, "items"),
	    "no device is paired; pair one with 'muster device pair NAME'");
	return 0;
}

/* The server only guesses which of its addresses a phone can reach. */
static void
doubt_host(const json_t *hosts)
{
	const char *first = json_string_value(json_array_get(hosts, 0));
	buffer_auto *others = evbuffer_new();
	struct in6_addr address;

	if (first == NULL ||
	    (address_parse(first, &address) && address_is_loopback(&address))) {
		output_note("only this host can reach the address in the code; "
			    "check lan.address in muster.conf, or give --host");
		return;
	}
	for (size_t i = 1; i < json_array_size(hosts) && i <= OTHER_HOSTS_SHOWN;
	     i++)
		evbuffer_add_printf(others, "%s%s", i > 1 ? ", " : "",
		    json_string_value(json_array_get(hosts, i)));

	char_auto *text = buffer_string(others);
	if (*text != '\0')
		output_note("this host is also %s; to use one of those, revoke "
			    "the device and pair it with --host",
		    text);
}

static int
print_code(const char *name, const json_t *pairing, struct error *err)
{
	char_auto *payload = json_text(pairing);

	if (qr_print(payload, err) < 0)
		return -1;

	const char *host = json_get_string(pairing, "host");
	json_int_t port = json_get_integer(pairing, "chatPort");
	char_auto *place = port != 0 ? xasprintf("%s:%lld", host, port) :
				       xstrdup(host);
	output_line("Paired %s. Scan this with the Dash app, which will "
		    "connect to %s.",
	    name, place);
	if (port == 0 && strchr(host, ':') != NULL)
		output_note("the Dash app takes no port in a relay's address; "
			    "serve the relay on 443");
	output_line("The code holds the device's token, and is not shown "
		    "again.");
	return 0;
}

static int
pair(const struct command *c, struct error *err)
{
	const char *host = command_flag(c, "host");
	bool relayed = command_flag(c, "relay") != NULL;
	json_auto_t *body = json_pack("{s:s,s:s*,s:o*}", "name", c->operands[0],
	    "host", host, "relay", relayed ? json_true() : NULL);
	json_auto_t *device = client_post(err, body, "/api/v1/devices");
	const json_t *pairing = json_object_get(device, "pairing");

	if (device == NULL)
		return -1;
	if (c->json)
		output_json(pairing);
	else if (print_code(c->operands[0], pairing, err) < 0)
		return -1;
	if (host == NULL && !relayed && !c->json)
		doubt_host(json_object_get(device, "hosts"));
	return 0;
}

static int
unpair(const struct command *c, struct error *err)
{
	json_t *reply = client_delete(
	    err, NULL, "/api/v1/devices/%s", c->operands[0]);

	if (!c->json && json_get_string(reply, "warning") != NULL)
		output_note("%s", json_get_string(reply, "warning"));
	return output_outcome_take(c, reply,
	    "Revoked %s, and closed its connections.", c->operands[0]);
}

static const struct flag pair_flags[] = {
	{
	    .name = "host",
	    .value = "HOST",
	    .help = "The name or address at which the device reaches this host",
	},
	{
	    .name = "relay",
	    .help = "Have it come through the relay, from anywhere",
	    .excludes = "host",
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "pair",
	    .help = "Give a device a token of its own, in a QR code",
	    .details = "Without --relay, this opens the LAN listener. With "
		       "--json, the code's "
		       "content is printed instead.",
	    .operands = { "NAME" },
	    .flags = pair_flags,
	    .run = pair,
	},
	{ .name = "list", .help = "List the paired devices", .run = list },
	{
	    .name = "revoke",
	    .help = "Void a device's token, and close its connections",
	    .operands = { "NAME" },
	    .run = unpair,
	},
	{ 0 },
};

const struct noun device_noun = {
	.name = "device",
	.help = "Pair phones, and revoke them",
	.verbs = verbs,
};
