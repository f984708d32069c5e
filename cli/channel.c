#include <string.h>

#include "cli/channel_secrets.h"
#include "cli/client.h"
#include "cli/input.h"
#include "cli/lists.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

#define PROBLEM_WIDTH 60

static int
list(const struct command *c, struct error *err)
{
	static const struct column columns[] = {
		{ .title = "NAME", .key = "name" },
		{ .title = "ADAPTER", .key = "adapter" },
		{ .title = "ACCOUNT", .key = "account" },
		{ .title = "STATE", .key = "state" },
		{ .title = "WAITING", .key = "waiting" },
		{ .title = "UNDELIVERED", .key = "undelivered" },
		{ .title = "PROBLEM",
		    .key = "problem",
		    .width = PROBLEM_WIDTH },
		{ 0 },
	};
	json_auto_t *channels = client_get(err, "/api/v1/channels");

	if (channels == NULL)
		return -1;
	table_list(c, columns, channels,
	    "there are no channels; add one with 'muster channel add'");
	return 0;
}

static void
show_table(const char *title, const struct column *columns, const json_t *rows)
{
	if (json_array_size(rows) == 0)
		return;
	output_line("%s", "");
	output_line("%s", title);
	table_print(stdout, columns, rows);
}

static void
show_rules(json_t *rules, const json_t *agents)
{
	static const struct column columns[] = {
		{ .title = "WHEN", .key = "condition.type" },
		{ .title = "IDS", .key = "condition.ids" },
		{ .title = "AGENT", .key = "agentId" },
		{ .title = "ONLY", .key = "allowList" },
		{ .title = "EXCEPT", .key = "denyList" },
		{ 0 },
	};
	json_t *rule;
	size_t i;

	json_array_foreach (rules, i, rule)
		json_object_set(rule, "agentId",
		    json_object_get(lookup_in(agents, "id",
					json_get_string(rule, "agentId")),
			"name"));
	show_table(
	    "Rules, of which the first that matches applies:", columns, rules);
}

static void
show_people(const json_t *channel)
{
	static const struct column strangers[] = {
		{ .title = "CODE", .key = "code" },
		{ .title = "SENDER", .key = "id" },
		{ .title = "NAME", .key = "name" },
		{ .title = "USERNAME", .key = "username" },
		{ .title = "ASKED", .key = "askedAt" },
		{ 0 },
	};
	static const struct column senders[] = {
		{ .title = "SENDER", .key = "id" },
		{ .title = "NAME", .key = "name" },
		{ .title = "USERNAME", .key = "username" },
		{ .title = "ACCEPTED", .key = "acceptedAt" },
		{ 0 },
	};
	static const struct column chats[] = {
		{ .title = "CHAT", .key = "id" },
		{ .title = "TOPIC", .key = "topic" },
		{ .title = "TITLE", .key = "title" },
		{ .title = "CONVERSATION", .key = "conversationId" },
		{ 0 },
	};
	static const struct column failures[] = {
		{ .title = "WHEN", .key = "failedAt" },
		{ .title = "CHAT", .key = "chat" },
		{ .title = "CONVERSATION", .key = "conversationId" },
		{ .title = "PROBLEM", .key = "problem" },
		{ 0 },
	};

	show_table("Waiting for 'muster channel allow':", strangers,
	    json_object_get(channel, "strangers"));
	show_table("Accepted:", senders, json_object_get(channel, "senders"));
	show_table("Chats:", chats, json_object_get(channel, "chats"));
	show_table(
	    "Not delivered:", failures, json_object_get(channel, "failures"));
}

static int
show(const struct command *c, struct error *err)
{
	static const struct column fields[] = {
		{ .title = "Name", .key = "name" },
		{ .title = "Adapter", .key = "adapter" },
		{ .title = "Account", .key = "account" },
		{ .title = "State", .key = "state" },
		{ .title = "Problem", .key = "problem" },
		{ .title = "Waiting", .key = "waiting" },
		{ .title = "Public", .key = "public" },
		{ .title = "Users", .key = "allowedUsers" },
		{ .title = "Denied", .key = "globalDenyList" },
		{ .title = "Phone number id", .key = "phoneNumberId" },
		{ .title = "API", .key = "apiBaseUrl" },
		{ .title = "Gap, ms", .key = "messageGapMs" },
		{ 0 },
	};
	json_auto_t *channel = client_get(err, "/channels/%s", c->operands[0]);

	if (channel == NULL ||
	    json_object_update_new(channel,
		client_get(err, "/api/v1/channels/%s", c->operands[0])) < 0)
		return -1;
	if (c->json) {
		output_json(channel);
		return 0;
	}

	json_auto_t *agents = client_get(err, "/agents");
	if (agents == NULL)
		return -1;
	table_print_record(stdout, fields, channel);
	show_rules(json_object_get(channel, "routing"), agents);
	show_people(channel);
	return 0;
}

/* An agent may be named. The server would pass over a misspelt list. */
static json_t *
read_routing(const char *path, struct error *err)
{
	char_auto *text = input_file(path, err);
	json_auto_t *rules = text ? json_parse(text, strlen(text), err) : NULL;
	json_t *rule, *any;
	size_t i;

	json_array_foreach (rules, i, rule) {
		const char *named = json_get_string(rule, "agentId");
		json_auto_t *agent = named ? lookup_agent(named, err) : NULL;

		if ((named != NULL && agent == NULL) ||
		    json_read(rule, err, "{s:o,s:o,s?o,s?o!}", "condition",
			&any, "agentId", &any, "allowList", &any, "denyList",
			&any) < 0)
			return NULL;
		json_object_set(rule, "agentId", json_object_get(agent, "id"));
	}
	return json_incref(rules);
}

/* The rules, with the default one sending to this agent. */
static json_t *
route_to(const char *named, const json_t *present, struct error *err)
{
	json_auto_t *agent = lookup_agent(named, err);
	json_t *rules, *rule;
	size_t i;

	if (agent == NULL)
		return NULL;
	rules = json_deep_copy(present) ?: json_array();
	json_array_foreach (rules, i, rule)
		if (json_get_equals(
			json_object_get(rule, "condition"), "type", "default"))
			break;
	if (i == json_array_size(rules))
		json_array_append_new(rules,
		    json_pack("{s:{s:s}}", "condition", "type", "default"));
	json_object_set(
	    json_array_get(rules, i), "agentId", json_object_get(agent, "id"));
	return rules;
}

static void
set_text(json_t *changes, const char *key, const char *value)
{
	if (value != NULL)
		json_object_set_new(
		    changes, key, *value ? json_string(value) : json_null());
}

/* present is NULL for a new channel. */
static json_t *
read_changes(const struct command *c, const json_t *present, struct error *err)
{
	static const struct list lists[] = {
		{ "user", "allowedUsers", .read = lists_read_text },
		{ "deny", "globalDenyList", .read = lists_read_text },
		{ 0 },
	};
	const char *agent = command_flag(c, "agent");
	const char *routing = command_flag(c, "routing");
	json_auto_t *changes = json_object();

	if ((agent != NULL || routing != NULL) &&
	    json_object_set_new(changes, "routing",
		agent != NULL ?
		    route_to(agent, json_object_get(present, "routing"), err) :
		    read_routing(routing, err)) < 0)
		return NULL;
	set_text(changes, "apiBaseUrl", command_flag(c, "api-base-url"));
	set_text(changes, "phoneNumberId", command_flag(c, "phone-number-id"));
	if (command_flag(c, "public") || command_flag(c, "private"))
		json_object_set_new(changes, "public",
		    json_boolean(command_flag(c, "public") != NULL));
	if (command_flag(c, "message-gap") != NULL)
		json_object_set_new(changes, "messageGapMs",
		    json_integer(command_number(c, "message-gap", 0)));
	if (lists_edit(lists, c, present, changes, err) < 0)
		return NULL;
	return json_incref(changes);
}

static int
check_adapter(const char *name, struct error *err)
{
	char_auto *known = platform_names();

	if (platform_find(name) == NULL)
		return fail(err, ERR_INVALID, "--adapter is one of: %s", known);
	return 0;
}

/* Finding this out first spares the operator typing a token in vain. */
static int
check_new(const char *name, const struct platform *p, const json_t *channel,
    struct error *err)
{
	json_auto_t *existing = client_get(err, "/channels/%s", name);

	if (existing != NULL)
		return fail(err, ERR_CONFLICT,
		    "a channel named %s already exists", name);
	if (err->code != ERR_NOT_FOUND)
		return -1;
	if (json_object_get(channel, "routing") == NULL)
		return fail(err, ERR_INVALID, "give --agent or --routing");
	if (p->account_key && !json_object_get(channel, p->account_key))
		return fail(err, ERR_INVALID, "give --phone-number-id");
	return 0;
}

static int
add(const struct command *c, struct error *err)
{
	const char *name = c->operands[0];
	const struct platform *p = platform_find(command_flag(c, "adapter"));
	json_auto_t *channel = read_changes(c, NULL, err);
	json_auto_t *stored = json_array();
	char_auto *made_up = NULL;
	json_t *reply = NULL;

	if (channel == NULL || check_new(name, p, channel, err) < 0)
		return -1;
	json_object_update_new(
	    channel, json_pack("{s:s,s:s}", "name", name, "adapter", p->name));
	if (channel_secrets_store(name, p, stored, &made_up, err) < 0 ||
	    (reply = client_post(err, channel, "/channels")) == NULL) {
		channel_secrets_withdraw(stored);
		return -1;
	}
	if (made_up != NULL)
		json_object_set_new(reply, "verifyToken", json_string(made_up));
	output_outcome_take(c, reply, "Added channel %s. %s", name,
	    json_get_bool(channel, "public") ?
		"It answers anyone." :
		"A stranger who writes to it gets a code, for 'muster channel "
		"allow'.");
	if (made_up != NULL && !c->json) {
		char_auto *path = client_path("/webhooks/%s", name);

		output_line(
		    "Its webhook has the path %s and the verify token %s", path,
		    made_up);
	}
	return 0;
}

static int
edit(const struct command *c, struct error *err)
{
	json_auto_t *present = client_get(err, "/channels/%s", c->operands[0]);
	json_auto_t *changes = present ? read_changes(c, present, err) : NULL;

	if (changes == NULL)
		return -1;
	return output_outcome_take(c,
	    client_put(err, changes, "/channels/%s", c->operands[0]),
	    "Changed channel %s.", c->operands[0]);
}

static int
destroy(const struct command *c, struct error *err)
{
	const char *name = c->operands[0];
	json_auto_t *channel = client_get(err, "/channels/%s", name);
	json_auto_t *reply = channel == NULL ?
	    NULL :
	    client_delete(err, NULL, "/channels/%s", name);

	if (reply == NULL ||
	    channel_secrets_remove(name,
		platform_find(json_get_string(channel, "adapter")), err) < 0)
		return -1;
	return output_outcome_take(c, json_incref(reply),
	    "Removed channel %s and its secrets. Its conversations stay.",
	    name);
}

static int
allow(const struct command *c, struct error *err)
{
	json_auto_t *body = json_pack("{s:s}", "code", c->operands[1]);
	json_auto_t *sender = client_post(
	    err, body, "/api/v1/channels/%s/senders", c->operands[0]);

	return output_outcome_take(c, json_incref(sender), "Accepted %s (%s).",
	    json_get_string(sender, "name") ?: "",
	    json_get_string(sender, "id") ?: "");
}

static int
withdraw(const struct command *c, struct error *err)
{
	return output_outcome_take(c,
	    client_delete(err, NULL, "/api/v1/channels/%s/senders/%s",
		c->operands[0], c->operands[1]),
	    "%s is a stranger again.", c->operands[1]);
}

/* edit has all but the first. */
static const struct flag flags[] = {
	{
	    .name = "adapter",
	    .value = "PLATFORM",
	    .help = "telegram or whatsapp",
	    .check = check_adapter,
	},
	{
	    .name = "agent",
	    .value = "AGENT",
	    .help = "Who answers, unless a rule says otherwise",
	    .excludes = "routing",
	},
	{
	    .name = "routing",
	    .value = "FILE",
	    .help = "All the rules, as a JSON array",
	    .any_bytes = true,
	},
	{
	    .name = "user",
	    .value = "ID",
	    .help = "A sender who needs no code; on Telegram, @NAME too",
	    .list = true,
	},
	{
	    .name = "deny",
	    .value = "ID",
	    .help = "A sender to ignore",
	    .list = true,
	},
	{
	    .name = "public",
	    .help = "Answer strangers too",
	    .excludes = "private",
	},
	{ .name = "private", .help = "Give strangers a code; the default" },
	{
	    .name = "phone-number-id",
	    .value = "ID",
	    .help = "WhatsApp's id of the number",
	},
	{
	    .name = "api-base-url",
	    .value = "URL",
	    .help = "In place of the platform's own address",
	},
	{
	    .name = "message-gap",
	    .value = "MS",
	    .help = "The least time between messages to one chat",
	    .max = MESSAGE_GAP_MAX_MS,
	    .from_zero = true,
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{ .name = "list", .help = "List the channels", .run = list },
	{
	    .name = "show",
	    .help = "Show a channel's state, people, chats and failures",
	    .operands = { "NAME" },
	    .run = show,
	},
	{
	    .name = "add",
	    .help = "Add a channel",
	    .details =
		"It asks for the secrets that are not stored yet, or reads "
		"them from standard input, a line each. "
		"muster-channels(7) has the steps.",
	    .operands = { "NAME" },
	    .flags = flags,
	    .required = 1,
	    .run = add,
	},
	{
	    .name = "edit",
	    .help = "Change a channel, from its next message",
	    .operands = { "NAME" },
	    .flags = flags + 1,
	    .needs_flag = true,
	    .run = edit,
	},
	{
	    .name = "remove",
	    .help = "Remove a channel and its secrets",
	    .operands = { "NAME" },
	    .run = destroy,
	},
	{
	    .name = "allow",
	    .help = "Accept the stranger who was given a code",
	    .operands = { "NAME", "CODE" },
	    .run = allow,
	},
	{
	    .name = "revoke",
	    .help = "Make an accepted sender a stranger again",
	    .operands = { "NAME", "SENDER" },
	    .run = withdraw,
	},
	{ 0 },
};

const struct noun channel_noun = {
	.name = "channel",
	.help = "Connect agents to Telegram and WhatsApp",
	.verbs = verbs,
};
