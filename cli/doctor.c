/* The checks themselves are in doctor/. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/doctor/agents.h"
#include "cli/doctor/files.h"
#include "cli/doctor/findings.h"
#include "cli/doctor/ports.h"
#include "cli/doctor/relay.h"
#include "cli/doctor/sandbox.h"
#include "cli/nouns.h"
#include "cli/request.h"
#include "cli/server.h"
#include "common/alloc.h"
#include "common/json.h"

#define HELP "Check the server and its host, and say how to mend what fails"
#define PACKAGED_CONFIG "/etc/muster/muster.conf"

static void
check_agents(void)
{
	error_auto err = { 0 };
	json_auto_t *all = client_get(&err, "/agents");
	json_auto_t *enabled = json_array();
	json_t *agent;
	size_t i;

	if (all == NULL) {
		found_unanswered("providers", &err);
		return;
	}
	json_array_foreach (all, i, agent)
		if (!json_get_equals(agent, "status", "disabled"))
			json_array_append(enabled, agent);
	check_providers(enabled);
	check_engines(enabled);
	check_workspaces(enabled);
}

static void
examine_running(const json_t *status)
{
	found("server", VERDICT_OK, "version %s runs on %s, as pid %lld",
	    json_get_string(status, "version"), server_directory(),
	    json_get_integer(status, "pid"));
	check_permissions();
	check_disk();
	check_ports_answer();
	check_ports_exposed(status);
	check_relay();
	check_agents();
	request_be_patient();
	check_sandbox_of(status);
	check_database(true);
}

static void
report_no_answer(const struct error *why)
{
	found("server", VERDICT_FAILED, "%s", why->msg);
	if (why->code == ERR_DENIED)
		found_fix(
		    "do as that says; most checks need the server's token");
	else {
		found_fix("mend what fails below, and start it; its log may "
			  "say why it does not serve");
		found_muster("logs");
	}
}

/* Such a user cannot tell whether a server runs. */
static bool
is_shut_out(void)
{
	return access(server_directory(), X_OK) < 0 && errno == EACCES;
}

static void
examine_from_outside(const struct command *c)
{
	const char *config = command_flag(c, "config");
	char_auto *usual = xasprintf("%s/muster.conf", server_directory());

	if (config == NULL && server_is_packaged() &&
	    access(PACKAGED_CONFIG, F_OK) == 0)
		config = PACKAGED_CONFIG;
	check_permissions();
	check_disk();
	if (is_shut_out() || server_may_live())
		found("ports", VERDICT_SKIPPED, "the server may hold them");
	else
		check_ports_free(config ?: usual);
	found("providers", VERDICT_SKIPPED,
	    "these, their keys and the workspaces need a running server");
	check_database(false);
	check_start(config, command_flag(c, "sandbox"));
}

static int
doctor(const struct command *c, struct error *err)
{
	error_auto why = { 0 };
	json_auto_t *status = client_get(&why, "/api/v1/status");

	findings_begin(c->json, c->data_dir);
	if (status != NULL)
		examine_running(status);
	else {
		report_no_answer(&why);
		examine_from_outside(c);
	}
	return findings_end(err);
}

static int
check_switch(const char *value, struct error *err)
{
	if (strcmp(value, "on") == 0 || strcmp(value, "off") == 0)
		return 0;
	return fail(err, ERR_INVALID, "--sandbox takes on or off");
}

static const struct flag flags[] = {
	{
	    .name = "config",
	    .value = "FILE",
	    .help = "For a stopped server: the --config that it starts with",
	    .any_bytes = true,
	},
	{
	    .name = "sandbox",
	    .value = "on|off",
	    .help = "The same, for its --sandbox",
	    .check = check_switch,
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "",
	    .help = HELP,
	    .details = "It works on a stopped server too, and exits 1 if a "
		       "check fails.",
	    .flags = flags,
	    .run = doctor,
	},
	{ 0 },
};

const struct noun doctor_noun = {
	.name = "doctor",
	.help = HELP,
	.verbs = verbs,
};
