#include <string.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/converse.h"
#include "cli/input.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/outage.h"
#include "cli/output.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/text.h"

static void
chat_clear(struct chat *chat)
{
	json_decref(chat->agent);
	json_decref(chat->choices);
	json_decref(chat->cursor.conversation);
	attach_clear(&chat->attachments);
}

static int
choose_named(struct chat *chat, const char *word, struct error *err)
{
	json_t *found = lookup_conversation(word, err);

	if ((chat->cursor.conversation = found) == NULL)
		return -1;
	if (!json_get_equals(
		found, "agentId", json_get_string(chat->agent, "id")))
		return fail(err, ERR_CONFLICT,
		    "conversation %s is with agent %s; name that agent instead",
		    word, json_get_string(found, "agentName"));
	return 0;
}

/* Not an archived one, nor one that a lead gave it. */
static int
choose_latest(struct chat *chat, struct error *err)
{
	const char *project = json_get_string(chat->choices, "project");
	buffer_auto *query = evbuffer_new();

	buffer_add_string(
	    query, "/api/v1/conversations?limit=1&executor=false");
	client_add_parameter(
	    query, "agentId", json_get_string(chat->agent, "id"));
	client_add_parameter(query, "project", project);

	char_auto *path = buffer_string(query);
	json_auto_t *page = client_get_path(err, path);
	const char *id = json_get_string(
	    json_array_get(json_object_get(page, "items"), 0), "id");
	if (page == NULL)
		return -1;
	if (id != NULL)
		return choose_named(chat, id, err);
	output_note("%s has no conversation %syet; starting one",
	    json_get_string(chat->agent, "name"), project ? "there " : "");
	return 0;
}

/* One that goes on keeps its project, and takes the other choices. */
static int
apply_choices(struct chat *chat, struct error *err)
{
	json_object_del(chat->choices, "project");
	if (json_object_size(chat->choices) == 0)
		return 0;

	json_auto_t *changed = client_patch(err, chat->choices,
	    "/api/v1/conversations/%s", talk_conversation_id(chat));
	return changed != NULL ? 0 : -1;
}

static int
read_choices(struct chat *chat, const struct command *c, struct error *err)
{
	const char *project = command_flag(c, "project");

	chat->choices = json_pack("{s:s*,s:s*,s:s*,s:s*,s:o*}", "project",
	    project, "model", command_flag(c, "model"), "thinking",
	    command_flag(c, "thinking"), "tier", command_flag(c, "tier"),
	    "leadMode", command_flag(c, "plain") ? json_false() : NULL);
	if (project == NULL)
		return 0;
	if (*project == '\0')
		return fail(err, ERR_INVALID, "--project is empty");

	json_auto_t *found = client_get(err, "/api/v1/projects/%s", project);
	return found != NULL ? 0 : -1;
}

static int
chat_open(struct chat *chat, const struct command *c, struct error *err)
{
	const char *named = command_flag(c, "conversation");

	for (size_t i = 0; i < c->nitems; i++)
		if ((strcmp(c->items[i].flag, "attach") == 0 ?
			    attach_path :
			    attach_reference)(
			&chat->attachments, c->items[i].value, err) < 0)
			return -1;
	if (command_flag(c, "steer") != NULL)
		chat->when_busy = "steer";
	if (command_flag(c, "queue") != NULL)
		chat->when_busy = "queue";
	if ((chat->agent = lookup_agent(c->operands[0], err)) == NULL)
		return -1;
	if (json_get_equals(chat->agent, "status", "disabled"))
		return fail(err, ERR_STOPPED,
		    "agent %s is disabled; run 'muster agent enable %s'",
		    c->operands[0], c->operands[0]);
	if (read_choices(chat, c, err) < 0 ||
	    (named != NULL && choose_named(chat, named, err) < 0) ||
	    (named == NULL &&
		(command_flag(c, "continue") || chat->when_busy) &&
		choose_latest(chat, err) < 0))
		return -1;
	return chat->cursor.conversation != NULL ? apply_choices(chat, err) : 0;
}

static int
say_once(struct chat *chat, const char *operand, struct error *err)
{
	char_auto *text = operand ? xstrdup(operand) : input_file("-", err);

	if (text == NULL)
		return -1;
	if (text_blank(text) && attach_count(&chat->attachments) == 0)
		return fail(err, ERR_INVALID,
		    "there is nothing to say; give the text as an argument or "
		    "on standard input");

	/* Someone else's failed turn is no reason to withhold this one. */
	enum turn_end before = chat->when_busy == NULL ?
	    talk_follow_running(chat, err) :
	    TURN_COMPLETED;
	if (before == TURN_FAILED)
		output_note("%s", err->msg);
	else if (before != TURN_COMPLETED)
		return -1;
	return talk_say(chat, text, chat->when_busy, err) == TURN_COMPLETED ?
	    0 :
	    -1;
}

static int
run(const struct command *c, struct error *err)
{
	__attribute__((cleanup(chat_clear))) struct chat chat = {
		.cursor = { .command = c, .control = TURN_SIGNAL },
	};

	if (chat_open(&chat, c, err) < 0)
		return -1;
	if (c->operands[1] == NULL && isatty(STDIN_FILENO))
		return converse(&chat, err);
	return say_once(&chat, c->operands[1], err);
}

static int
check_id(const char *value, struct error *err)
{
	if (*value == '\0')
		return fail(err, ERR_INVALID, "--conversation is empty");
	return 0;
}

static const struct flag flags[] = {
	{
	    .name = "continue",
	    .help = "Go on with the agent's latest conversation",
	    .excludes = "conversation",
	},
	{
	    .name = "conversation",
	    .value = "ID",
	    .help = "Go on with this conversation",
	    .check = check_id,
	},
	{
	    .name = "project",
	    .value = "PROJECT",
	    .help = "Work in this project, not in the agent's workspace",
	    .excludes = "conversation",
	},
	{
	    .name = "model",
	    .value = "PROVIDER/MODEL",
	    .help = "Give the conversation a model of its own",
	},
	{
	    .name = "thinking",
	    .value = "off|low|medium|high",
	    .help = "Give it an effort of thinking of its own",
	},
	{
	    .name = "tier",
	    .value = "plan|workspace|full",
	    .help = "Give it a tier of its own",
	},
	{
	    .name = "plain",
	    .help = "Talk to a team's lead without its tools for leading",
	},
	{
	    .name = "steer",
	    .help =
		"If a turn is running, give it the message at its next step",
	    .excludes = "queue",
	},
	{
	    .name = "queue",
	    .help = "If a turn is running, queue the message behind it",
	},
	{
	    .name = "attach",
	    .value = "FILE",
	    .help = "Send an image or a file along; may be repeated",
	    .any_bytes = true,
	    .repeats = true,
	},
	{
	    .name = "reference",
	    .value = "ID",
	    .help =
		"Send another conversation's last reply along; may be repeated",
	    .repeats = true,
	},
	OUTAGE_FLAG,
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "",
	    .help = "Talk to an agent",
	    .details =
		"With TEXT (one argument, so quote it) or text piped in, "
		"run one turn.\nOtherwise prompt: Ctrl-C cancels a turn, "
		"and Ctrl-D leaves. Typing during a\nturn steers it; see also "
		"/steer TEXT, /queue TEXT, /attach FILE and\n/reference ID.",
	    .operands = { "AGENT", "[TEXT]" },
	    .flags = flags,
	    .run = run,
	},
	{ 0 },
};

const struct noun chat_noun = {
	.name = "chat",
	.help = "Talk to an agent",
	.verbs = verbs,
};
