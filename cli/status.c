#include <string.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/process_tree.h"
#include "cli/status.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/json.h"

#define HELP "Show the server and its tree of processes"

static const struct column fields[] = {
	{ .title = "Version", .key = "version" },
	{ .title = "Started", .key = "startedAt", .format = display_time },
	{ .title = "Sandbox", .key = "sandbox" },
	{ .title = "Limits", .key = "limits" },
	{ .title = "LAN", .key = "lan" },
	{ .title = "LAN problem", .key = "lanProblem" },
	{ .title = "Webhooks", .key = "webhook" },
	{ .title = "Webhook problem", .key = "webhookProblem" },
	{ .title = "Memory", .key = "memory" },
	{ .title = "Running turns", .key = "runningTurns" },
	{ 0 },
};

static const struct column columns[] = {
	{ .title = "PROCESS", .key = "branch" },
	{ .title = "PID", .key = "pid" },
	{ .title = "STATE", .key = "state" },
	{ .title = "UPTIME", .key = "uptime" },
	{ .title = "RESTARTS", .key = "restarts" },
	{ .title = "MEMORY", .key = "memory" },
	{ .title = "CPU", .key = "cpu" },
	{ .title = "TURNS", .key = "turns" },
	{ .title = "AGENT", .key = "owner", .width = 60 },
	{ 0 },
};

/* The agent, and which of its conversations if the process serves only one. */
static json_t *
owner_of(const json_t *p)
{
	const char *agent = json_get_string(p, "agent");
	const char *conversation = json_get_string(p, "conversation");
	char_auto *id = display_id(conversation ?: "");

	if (agent == NULL || conversation == NULL)
		return json_string(agent);
	return json_sprintf(
	    "%s (%s)", agent, json_get_string(p, "subagent") ?: id);
}

static void
print_summary(FILE *out, const json_t *status, json_int_t memory)
{
	json_auto_t *summary = json_copy((json_t *)status);
	const char *limits = json_get_string(status, "limits");
	const char *note = json_get_string(status, "limitsNote");
	char_auto *total = display_bytes(memory);

	if (limits == NULL)
		json_object_set_new(summary, "limits",
		    json_string("unknown (the supervisor does not answer)"));
	else
		json_object_update_new(summary,
		    json_pack("{s:s,s:o}", "memory", total, "limits",
			note != NULL ? json_sprintf("%s (%s)", limits, note) :
				       json_string(limits)));
	table_print_record(out, fields, summary);
}

void
status_print(FILE *out, const json_t *status, bool cpu)
{
	json_auto_t *rows = process_tree(
	    json_object_get(status, "processes"), now_ms());
	struct column shown[nitems(columns)] = { 0 };
	json_int_t memory = 0;
	size_t i, count = 0;
	json_t *p;

	json_array_foreach (rows, i, p) {
		json_object_set_new(p, "owner", owner_of(p));
		memory += json_get_integer(p, "memoryBytes");
	}
	for (const struct column *c = columns; c->title != NULL; c++)
		if (cpu || strcmp(c->key, "cpu") != 0)
			shown[count++] = *c;
	print_summary(out, status, memory);
	fputc('\n', out);
	table_print(out, shown, rows);
}

static int
status(const struct command *c, struct error *err)
{
	json_auto_t *reply = client_get(err, "/api/v1/status");

	if (reply == NULL)
		return -1;
	if (c->json)
		output_json(reply);
	else
		status_print(stdout, reply, false);
	return 0;
}

static const struct verb verbs[] = {
	{ .name = "", .help = HELP, .run = status },
	{ 0 },
};

const struct noun status_noun = {
	.name = "status",
	.help = HELP,
	.verbs = verbs,
};
