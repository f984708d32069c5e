#include <string.h>

#include "cli/client.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/server.h"
#include "common/alloc.h"
#include "common/json.h"

#define HELP "Print a one-time link that signs a browser in"

static int
sign_out(const struct command *c, struct error *err)
{
	json_t *reply = client_delete(err, NULL, "/api/v1/console/sessions");

	return output_outcome_take(c, reply, "Signed out every browser: %lld.",
	    json_get_integer(reply, "ended"));
}

/* The code is in the fragment, which no server or proxy is sent, or logs. */
static int
invite(const struct command *c, struct error *err)
{
	endpoint_auto server = { 0 };

	if (command_flag(c, "sign-out") != NULL)
		return sign_out(c, err);

	json_auto_t *link = client_post(err, NULL, "/api/v1/console/links");
	if (link == NULL || server_locate(SERVER_ADMIN, &server, err) < 0)
		return -1;

	const char *public = command_flag(c, "port") ?
	    NULL :
	    json_get_string(link, "publicUrl");
	char_auto *local = xasprintf("http://" SERVER_HOST ":%ld",
	    command_number(c, "port", server.port));
	const char *base = public ?: local;
	char_auto *url = xasprintf("%s%s#code=%s", base,
	    base[strlen(base) - 1] == '/' ? "" : "/",
	    json_get_string(link, "code"));
	output_outcome_take(c,
	    json_pack("{s:s,s:O}", "url", url, "expiresAt",
		json_object_get(link, "expiresAt")),
	    "%s", url);
	if (!c->json && public == NULL && output_styled())
		output_note("it works once, within 15 minutes. From another "
			    "machine, first: ssh -L %ld:" SERVER_HOST
			    ":%d HOST",
		    command_number(c, "port", server.port), server.port);
	return 0;
}

static const struct flag flags[] = {
	{ .name = "port",
	    .value = "N",
	    .max = 65535,
	    .help = "The local port that is forwarded to the management port" },
	{ .name = "sign-out",
	    .help = "End every browser's session instead",
	    .excludes = "port" },
	{ 0 },
};

static const struct verb verbs[] = {
	{ .name = "", .help = HELP, .flags = flags, .run = invite },
	{ 0 },
};

const struct noun console_noun = {
	.name = "console",
	.help = HELP,
	.verbs = verbs,
};
