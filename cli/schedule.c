#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/input.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/json.h"
#include "common/text.h"

#define SCHEDULES "/api/v1/schedules"
#define LOCAL_ZONE "/etc/localtime"
#define ZONE_FOLDER "zoneinfo/"

static const struct column columns[] = {
	{ .title = "ID", .key = "id" },
	{ .title = "AGENT", .key = "agentName" },
	{ .title = "WHEN", .key = "when", .width = 40 },
	{ .title = "STATE", .key = "state" },
	{ .title = "NEXT", .key = "nextAt", .format = display_time },
	{ .title = "LAST", .key = "lastRun.status" },
	{ .title = "PROMPT", .key = "preview", .width = 40 },
	{ 0 },
};

static const struct column fields[] = {
	{ .title = "Id", .key = "id" },
	{ .title = "Agent", .key = "agentName" },
	{ .title = "Conversation", .key = "conversationId" },
	{ .title = "Added by", .key = "author" },
	{ .title = "Added", .key = "createdAt", .format = display_time },
	{ .title = "When", .key = "when" },
	{ .title = "State", .key = "state" },
	{ .title = "Problem", .key = "problem" },
	{ .title = "Next", .key = "nextAt", .format = display_second },
	{ 0 },
};

static const struct column run_columns[] = {
	{ .title = "DUE", .key = "dueAt", .format = display_second },
	{ .title = "ENDED", .key = "endedAt", .format = display_second },
	{ .title = "STATUS", .key = "status" },
	{ .title = "SKIPPED", .key = "skipped" },
	{ .title = "REASON", .key = "reason" },
	{ 0 },
};

/* Adds the member "when", for tables. */
static void
word_timing(json_t *s)
{
	const char *every = json_get_string(s, "every");
	const char *cron = json_get_string(s, "cron");
	char_auto *once = display_time(json_get_string(s, "onceAt"));

	if (every != NULL)
		json_object_set_new(s, "when", json_sprintf("every %s", every));
	else if (cron != NULL)
		json_object_set_new(s, "when",
		    json_sprintf(
			"%s (%s)", cron, json_get_string(s, "timeZone") ?: ""));
	else
		json_object_set_new(s, "when", json_sprintf("once %s", once));
}

/* The name of the zone in which libc shows this command's times. */
static char *
local_zone(struct error *err)
{
	const char *given = getenv("TZ") ?: LOCAL_ZONE;

	given += *given == ':';

	char_auto *zone = *given == '/' ? realpath(given, NULL) :
					  xstrdup(given);
	if (zone == NULL ? errno == ENOENT : *zone == '\0')
		return xstrdup("UTC");

	const char *below = strstr(zone ?: "", ZONE_FOLDER);
	const char *name = below != NULL ? below + strlen(ZONE_FOLDER) : zone;
	if (name != NULL && *name != '/' && text_valid(name, strlen(name)))
		return xstrdup(name);
	fail(err, ERR_INVALID,
	    "the local time zone has no name; give --time-zone");
	return NULL;
}

static int
read_timing(const struct command *c, json_t *body, struct error *err)
{
	static const char *const kinds[] = { "at", "in", "every", "cron" };
	const char *zone = command_flag(c, "time-zone");
	char_auto *local = NULL;
	int given = 0;

	for (size_t i = 0; i < nitems(kinds); i++)
		given += json_object_set_new(body, kinds[i],
			     json_string(command_flag(c, kinds[i]))) == 0;
	if (given != 1)
		return fail(err, ERR_INVALID,
		    "give one of --at, --in, --every and --cron");
	if (zone == NULL &&
	    (command_flag(c, "at") != NULL ||
		command_flag(c, "cron") != NULL) &&
	    (zone = local = local_zone(err)) == NULL)
		return -1;
	json_object_set_new(body, "timeZone", json_string(zone));
	return 0;
}

static int
read_prompt(const struct command *c, json_t *body, struct error *err)
{
	const char *file = command_flag(c, "prompt-file");

	if ((file == NULL) == (c->operands[1] == NULL))
		return fail(
		    err, ERR_INVALID, "give either a PROMPT or --prompt-file");

	char_auto *text = file != NULL ? input_file(file, err) :
					 xstrdup(c->operands[1]);
	return json_object_set_new(body, "prompt", json_string(text));
}

/* Sets key to the id of what was looked up. */
static int
set_id_take(json_t *body, const char *key, json_t *found)
{
	int result = json_object_set(body, key, json_object_get(found, "id"));

	json_decref(found);
	return result;
}

static int
add(const struct command *c, struct error *err)
{
	const char *conversation = command_flag(c, "conversation");
	json_auto_t *body = json_object();

	if (read_timing(c, body, err) < 0 || read_prompt(c, body, err) < 0 ||
	    set_id_take(body, "agentId", lookup_agent(c->operands[0], err)) <
		0 ||
	    (conversation != NULL &&
		set_id_take(body, "conversationId",
		    lookup_conversation(conversation, err)) < 0))
		return -1;

	json_auto_t *s = client_post(err, body, SCHEDULES);
	char_auto *next = display_second(json_get_string(s, "nextAt"));
	char_auto *where = display_id(
	    json_get_string(s, "conversationId") ?: "");
	return output_outcome_take(c, json_incref(s),
	    "Added the schedule %s. It first runs at %s, in conversation %s.",
	    json_get_string(s, "id") ?: "", next, where);
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *agent = NULL;
	json_t *s;
	size_t i;

	if (c->operands[0] != NULL &&
	    (agent = lookup_agent(c->operands[0], err)) == NULL)
		return -1;

	json_auto_t *found = agent != NULL ?
	    client_get(
		err, SCHEDULES "?agentId=%s", json_get_string(agent, "id")) :
	    client_get(err, SCHEDULES);
	json_t *items = json_object_get(found, "items");
	if (found == NULL)
		return -1;
	if (!c->json)
		json_array_foreach (items, i, s)
			word_timing(s);
	table_list(c, columns, items,
	    "there are no schedules; add one with 'muster schedule add'");
	return 0;
}

static int
show(const struct command *c, struct error *err)
{
	json_auto_t *s = client_get(err, SCHEDULES "/%s", c->operands[0]);
	const json_t *runs = json_object_get(s, "runs");

	if (s == NULL)
		return -1;
	if (c->json) {
		output_json(s);
		return 0;
	}

	char_auto *trimmed = text_trim(json_get_string(s, "prompt") ?: "");
	char_auto *prompt = display_text(trimmed);
	word_timing(s);
	if (json_get_string(s, "problem") == NULL)
		json_object_del(s, "problem");
	table_print_record(stdout, fields, s);
	printf("\n%s\n", prompt);
	if (json_array_size(runs) > 0) {
		putchar('\n');
		table_print(stdout, run_columns, runs);
	}
	return 0;
}

static int
remove_schedule(const struct command *c, struct error *err)
{
	return output_outcome_take(c,
	    client_delete(err, NULL, SCHEDULES "/%s", c->operands[0]),
	    "Removed the schedule %s. Its conversation stays.", c->operands[0]);
}

static int
pause_schedule(const struct command *c, struct error *err)
{
	return output_outcome_take(c,
	    client_post(err, NULL, SCHEDULES "/%s/pause", c->operands[0]),
	    "Paused the schedule %s.", c->operands[0]);
}

static int
resume(const struct command *c, struct error *err)
{
	json_t *s = client_post(
	    err, NULL, SCHEDULES "/%s/resume", c->operands[0]);
	char_auto *next = display_second(json_get_string(s, "nextAt"));

	return output_outcome_take(
	    c, s, "The schedule %s is next due at %s.", c->operands[0], next);
}

static int
run_now(const struct command *c, struct error *err)
{
	json_auto_t *s = client_post(
	    err, NULL, SCHEDULES "/%s/run", c->operands[0]);
	const json_t *run = json_object_get(s, "lastRun");
	char_auto *where = display_id(
	    json_get_string(s, "conversationId") ?: "");

	return output_outcome_take(c, json_incref(s),
	    "The run %s; follow it with 'muster conversation tail %s'.",
	    json_get_equals(run, "status", "waiting") ? "waits in the queue" :
							"has begun",
	    where);
}

static const struct flag add_flags[] = {
	{
	    .name = "at",
	    .value = "TIME",
	    .help = "Once, as in '2026-07-14 09:30', or the next 09:30",
	},
	{
	    .name = "in",
	    .value = "DURATION",
	    .help = "Once, after so long, as in 20m, 1h30m or 2d",
	},
	{
	    .name = "every",
	    .value = "DURATION",
	    .help = "At this interval, from now",
	},
	{
	    .name = "cron",
	    .value = "EXPRESSION",
	    .help = "At these times, as in '30 9 * * mon-fri'",
	},
	{
	    .name = "time-zone",
	    .value = "ZONE",
	    .help = "As in Europe/Oslo; by default the local one",
	},
	{
	    .name = "conversation",
	    .value = "ID",
	    .help = "Run in this conversation, not in a new one",
	},
	{
	    .name = "prompt-file",
	    .value = "FILE",
	    .help = "Read the prompt from FILE, or - for stdin",
	    .any_bytes = true,
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "add",
	    .help = "Have an agent act on a prompt later, once or repeatedly",
	    .operands = { "AGENT", "[PROMPT]" },
	    .flags = add_flags,
	    .needs_flag = true,
	    .run = add,
	},
	{
	    .name = "list",
	    .help = "List the schedules, or one agent's",
	    .operands = { "[AGENT]" },
	    .run = list,
	},
	{
	    .name = "show",
	    .help = "Show a schedule and its latest runs",
	    .operands = { "ID" },
	    .run = show,
	},
	{
	    .name = "run",
	    .help = "Run it now, besides its own times",
	    .operands = { "ID" },
	    .run = run_now,
	},
	{
	    .name = "pause",
	    .help = "Make no runs until it is resumed",
	    .operands = { "ID" },
	    .run = pause_schedule,
	},
	{
	    .name = "resume",
	    .help = "Go on from now",
	    .operands = { "ID" },
	    .run = resume,
	},
	{
	    .name = "remove",
	    .help = "Delete a schedule",
	    .operands = { "ID" },
	    .run = remove_schedule,
	},
	{ 0 },
};

const struct noun schedule_noun = {
	.name = "schedule",
	.help = "Have agents act at set times",
	.verbs = verbs,
};
