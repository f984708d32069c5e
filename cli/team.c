#include "cli/client.h"
#include "cli/display.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/table.h"
#include "cli/team_file.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

static const struct column columns[] = {
	{ .title = "NAME", .key = "name" },
	{ .title = "LEAD", .key = "lead" },
	{ .title = "MEMBERS", .key = "members", .width = 60 },
	{ .title = "PARALLEL", .key = "parallel" },
	{ 0 },
};

static const struct column fields[] = {
	{ .title = "Name", .key = "name" },
	{ .title = "Id", .key = "id" },
	{ .title = "Lead", .key = "lead" },
	{ .title = "Members", .key = "members" },
	{ .title = "Parallel", .key = "parallel" },
	{ 0 },
};

static const struct column type_columns[] = {
	{ .title = "TYPE", .key = "id" },
	{ .title = "ROUTINE", .key = "normal" },
	{ .title = "HARD", .key = "hard" },
	{ .title = "WHEN", .key = "when", .width = 60 },
	{ 0 },
};

static const struct column board_columns[] = {
	{ .title = "SESSION", .key = "session" },
	{ .title = "ROLE", .key = "role" },
	{ .title = "TYPE", .key = "kind" },
	{ .title = "STATUS", .key = "state" },
	{ .title = "TIME", .key = "time" },
	{ .title = "REUSED", .key = "continued" },
	{ .title = "TASK", .key = "task", .width = 48 },
	{ 0 },
};

static const char *
name_of(const json_t *agents, const json_t *id)
{
	return json_get_string(
	    lookup_in(agents, "id", json_string_value(id) ?: ""), "name");
}

static void
name_people(json_t *team, const json_t *agents)
{
	buffer_auto *names = evbuffer_new();
	const json_t *id;
	size_t i;

	json_array_foreach (json_object_get(team, "members"), i, id)
		evbuffer_add_printf(names, "%s%s", i > 0 ? ", " : "",
		    name_of(agents, id) ?: "");

	char_auto *members = buffer_string(names);
	json_object_update_new(team,
	    json_pack("{s:s?,s:s}", "lead",
		name_of(agents, json_object_get(team, "lead")), "members",
		members));
}

static json_t *
find(const json_t *list, const char *given, struct error *err)
{
	const json_t *items = json_object_get(list, "items");
	json_t *team = lookup_in(items, "name", given) ?:
	    lookup_in(items, "id", given);

	if (team == NULL && list != NULL)
		fail(err, ERR_NOT_FOUND,
		    "there is no team %s; see 'muster team list'", given);
	return team;
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *reply = client_get(err, "/api/v1/teams");
	json_auto_t *agents = reply != NULL ? client_get(err, "/agents") : NULL;
	json_t *teams = json_object_get(reply, "items");

	if (agents == NULL)
		return -1;
	for (size_t i = 0; !c->json && i < json_array_size(teams); i++)
		name_people(json_array_get(teams, i), agents);
	table_list(c, columns, teams,
	    "there are no teams; make one with 'muster team apply FILE'");
	return 0;
}

static json_t *
describe_pick(const json_t *pick, const json_t *agents)
{
	const char *name = name_of(agents, json_object_get(pick, "profile"));
	const char *model = json_get_string(pick, "model");
	const char *thinking = json_get_string(pick, "thinking");

	return name == NULL ?
	    json_string("nobody") :
	    json_sprintf("%s%s%s%s%s", name, model ? " on " : "", model ?: "",
		thinking ? ", thinking " : "", thinking ?: "");
}

static void
print_team(json_t *team, const json_t *agents)
{
	json_t *types = json_object_get(team, "types"), *type;
	size_t i;

	json_array_foreach (types, i, type) {
		const json_t *entry = json_object_get(
		    json_object_get(team, "assign"),
		    json_get_string(type, "id"));
		const json_t *normal = json_object_get(entry, "normal");

		json_object_set_new(
		    type, "normal", describe_pick(normal, agents));
		json_object_set_new(type, "hard",
		    describe_pick(
			json_object_get(entry, "hard") ?: normal, agents));
	}
	name_people(team, agents);
	table_print_record(stdout, fields, team);
	output_line("%s", "");
	table_print(stdout, type_columns, types);
}

static int
show(const struct command *c, struct error *err)
{
	json_auto_t *reply = client_get(err, "/api/v1/teams");
	json_t *team = find(reply, c->operands[0], err);
	json_auto_t *agents = team != NULL ? client_get(err, "/agents") : NULL;

	if (agents == NULL)
		return -1;
	if (c->json)
		output_json(team);
	else
		print_team(team, agents);
	return 0;
}

static int
remove_team(const struct command *c, struct error *err)
{
	json_auto_t *reply = client_get(err, "/api/v1/teams");
	json_t *items = json_object_get(reply, "items");
	const json_t *team = find(reply, c->operands[0], err);
	size_t at = 0;

	if (team == NULL)
		return -1;
	while (json_array_get(items, at) != team)
		at++;
	json_array_remove(items, at);
	return output_outcome_take(c, client_put(err, reply, "/api/v1/teams"),
	    "Removed team %s; its agents stay", c->operands[0]);
}

static void
describe_delegation(json_t *d)
{
	const char *condition = json_get_bool(d, "reportWaiting") ?
	    "report waiting" :
	    json_get_string(d, "condition");
	char_auto *time = display_duration(json_get_integer(d, "elapsedMs"));

	json_object_update_new(d,
	    json_pack("{s:s+,s:s++,s:s}", "kind",
		json_get_string(d, "type") ?: "",
		json_get_bool(d, "hard") ? ", hard" : "", "state",
		json_get_string(d, "status") ?: "", condition ? ", " : "",
		condition ?: "", "time", time));
}

static json_t *
fetch_board(const struct command *c, struct error *err)
{
	const char *named = command_flag(c, "conversation");
	buffer_auto *query = evbuffer_new();

	if (c->operands[0] != NULL) {
		json_auto_t *teams = client_get(err, "/api/v1/teams");
		const json_t *team = find(teams, c->operands[0], err);

		if (team == NULL)
			return NULL;
		client_add_parameter(
		    query, "teamId", json_get_string(team, "id"));
	}
	if (named != NULL) {
		json_auto_t *lead = lookup_conversation(named, err);

		if (lead == NULL)
			return NULL;
		client_add_parameter(
		    query, "conversationId", json_get_string(lead, "id"));
	}

	char_auto *filter = buffer_string(query);
	char_auto *path = xasprintf(
	    "/api/v1/delegations?%s", filter + (*filter == '&'));
	return client_get_path(err, path);
}

static int
board(const struct command *c, struct error *err)
{
	json_auto_t *reply = fetch_board(c, err);
	json_t *rows = json_object_get(reply, "items");

	if (reply == NULL)
		return -1;
	for (size_t i = 0; !c->json && i < json_array_size(rows); i++)
		describe_delegation(json_array_get(rows, i));
	table_list(c, board_columns, rows, "nothing has been delegated");
	return 0;
}

static const struct flag board_flags[] = {
	{ .name = "conversation",
	    .value = "ID",
	    .help = "All the delegations of this conversation of a lead" },
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "apply",
	    .help =
		"Make or change the agents and teams that a YAML file lists",
	    .operands = { "FILE" },
	    .run = team_file_apply,
	},
	{ .name = "list", .help = "List the teams", .run = list },
	{
	    .name = "show",
	    .help = "Show a team and its assignment table",
	    .operands = { "TEAM" },
	    .run = show,
	},
	{
	    .name = "board",
	    .help = "Show the delegations under way, and the latest others",
	    .operands = { "[TEAM]" },
	    .flags = board_flags,
	    .run = board,
	},
	{
	    .name = "remove",
	    .help = "Delete a team, and keep its agents",
	    .operands = { "TEAM" },
	    .run = remove_team,
	},
	{ 0 },
};

const struct noun team_noun = {
	.name = "team",
	.help = "Have a lead delegate to other agents",
	.verbs = verbs,
};
