#include <string.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/input.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/json.h"
#include "common/text.h"

#define PATH "/api/v1/relay"
#define LOOK_MS 100
#define LOOKS 100

static const struct column members[] = {
	{ .title = "State", .key = "state" },
	{ .title = "Problem", .key = "problem" },
	{ .title = "Address", .key = "host" },
	{ .title = "Tunnel", .key = "url" },
	{ .title = "Control plane", .key = "controlUrl" },
	{ .title = "Set by", .key = "source" },
	{ .title = "Connected", .key = "connectedAt", .format = display_time },
	{ .title = "Token expires",
	    .key = "tokenExpiresAt",
	    .format = display_time },
	{ 0 },
};

static int
status(const struct command *c, struct error *err)
{
	json_auto_t *relay = client_get(err, PATH);

	if (relay == NULL)
		return -1;
	if (c->json)
		output_json(relay);
	else if (json_get_equals(relay, "state", "off"))
		output_line("This server uses no relay; see 'muster relay "
			    "enroll --help'.");
	else
		table_print_record(stdout, members, relay);
	return 0;
}

static json_t *
await_first_dial_take(json_t *relay, struct error *err)
{
	for (int i = 0;
	     i < LOOKS && json_get_equals(relay, "state", "connecting"); i++) {
		usleep(LOOK_MS * 1000);
		json_decref(relay);
		relay = client_get(err, PATH);
	}
	return relay;
}

/* Looking first finds a missing server before anyone has typed a secret. */
static int
enroll(const struct command *c, struct error *err)
{
	json_auto_t *before = client_get(err, PATH);
	char_auto *typed = before ?
	    input_secret("the organization's token", err) :
	    NULL;

	if (typed == NULL)
		return -1;

	char_auto *token = text_trim(typed);
	if (*token == '\0')
		return fail(err, ERR_INVALID,
		    "give the organization's token on standard input");

	const char *url = c->operands[0];
	json_auto_t *body = json_pack("{s:s+,s:s,s:s,s:s*}", "controlUrl",
	    strstr(url, "://") ? "" : "https://", url, "address",
	    c->operands[1], "token", token, "url", command_flag(c, "dial"));
	json_auto_t *relay = await_first_dial_take(
	    client_put(err, body, PATH), err);
	if (relay != NULL && !json_get_equals(relay, "state", "connected"))
		output_note("not connected yet, and still trying: %s",
		    json_get_string(relay, "problem") ?:
			"see 'muster relay status'");
	return output_outcome_take(c, json_incref(relay),
	    "Enrolled as %s. Pair a phone with 'muster device pair NAME "
	    "--relay'.",
	    json_get_string(relay, "host") ?: "");
}

static int
leave(const struct command *c, struct error *err)
{
	if (command_flag(c, "keep-address") != NULL)
		return output_outcome_take(c,
		    client_delete(err, NULL, PATH "?keepAddress=true"),
		    "Left the relay. Enrolling again brings back the address "
		    "and its devices.");

	json_auto_t *relay = client_get(err, PATH);
	json_t *reply = relay != NULL ? client_delete(err, NULL, PATH) : NULL;
	if (reply == NULL && json_get_equals(relay, "source", "enrollment"))
		return fail(err, err->code,
		    "%s; --keep-address leaves without asking it", err->msg);
	return output_outcome_take(c, reply,
	    "Left the relay. The address is retired for good, and its devices "
	    "are revoked.");
}

static const struct flag enroll_flags[] = {
	{ .name = "dial",
	    .value = "URL",
	    .help = "Where the tunnel goes, if not to the new address" },
	{ 0 },
};

static const struct flag leave_flags[] = {
	{ .name = "keep-address",
	    .help = "Only stop dialling, so that the server can return" },
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "enroll",
	    .help = "Claim an address at a relay, and keep a tunnel to it",
	    .details = "URL is the relay's, such as https://relay.example.org, "
		       "and ADDRESS one word. "
		       "The organization's token is read from standard input. "
		       "The relay can read all that it carries.",
	    .operands = { "URL", "ADDRESS" },
	    .flags = enroll_flags,
	    .run = enroll,
	},
	{ .name = "status",
	    .help = "Show the address and the tunnel",
	    .run = status },
	{
	    .name = "leave",
	    .help = "Retire the address for good, and revoke its devices",
	    .flags = leave_flags,
	    .run = leave,
	},
	{ 0 },
};

const struct noun relay_noun = {
	.name = "relay",
	.help = "Let phones reach this server from anywhere",
	.verbs = verbs,
};
