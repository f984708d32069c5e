#include "cli/client.h"
#include "cli/display.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/outage.h"
#include "cli/output.h"
#include "cli/request.h"
#include "cli/search.h"
#include "cli/statistics.h"
#include "cli/table.h"
#include "cli/tail.h"
#include "cli/transcript.h"
#include "cli/turn.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/text.h"

#define TITLE_COLUMNS 60
#define DEFAULT_TITLE "New Conversation"

static const struct column columns[] = {
	{ .title = "ID", .key = "id", .format = display_id },
	{ .title = "AGENT", .key = "agentName" },
	{ .title = "STATUS", .key = "status" },
	{ .title = "UPDATED", .key = "updatedAt", .format = display_time },
	{ .title = "TITLE", .key = "title", .width = TITLE_COLUMNS },
	{ 0 },
};

static const struct column fields[] = {
	{ .title = "Title", .key = "title" },
	{ .title = "Id", .key = "id" },
	{ .title = "Agent", .key = "agentName" },
	{ .title = "Project", .key = "projectName" },
	{ .title = "Directory", .key = "cwd" },
	{ .title = "Model", .key = "own.model" },
	{ .title = "Thinking", .key = "own.thinking" },
	{ .title = "Tier", .key = "own.tier" },
	{ .title = "Status", .key = "status" },
	{ .title = "Updated", .key = "updatedAt", .format = display_time },
	{ .title = "Work", .key = "lines.work" },
	{ .title = "Time", .key = "lines.time" },
	{ .title = "Speed", .key = "lines.speed" },
	{ .title = "Tokens", .key = "lines.tokens" },
	{ .title = "Context", .key = "lines.context" },
	{ 0 },
};

/* Until a conversation has a title, its last message tells it apart. */
static void
name_the_untitled(json_t *conversations)
{
	json_t *summary;
	size_t i;

	json_array_foreach (conversations, i, summary) {
		json_t *preview =
		    json_object_get(summary, "lastMessagePreview") ?:
		    json_object_get(summary, "preview");

		if (json_get_equals(summary, "title", DEFAULT_TITLE) &&
		    json_is_string(preview))
			json_object_set(summary, "title", preview);
	}
}

static int
list(const struct command *c, struct error *err)
{
	const char *word = command_flag(c, "agent");
	json_auto_t *agent = word != NULL ? lookup_agent(word, err) : NULL;

	if (word != NULL && agent == NULL)
		return -1;

	const char *id = json_get_string(agent, "id");
	const char *project = command_flag(c, "project");
	const char *archived = command_flag(c, "archived") ? "true" : NULL;
	size_t limit = (size_t)command_number(c, "limit", CONVERSATIONS_MAX);
	json_auto_t *all = project != NULL || archived != NULL ?
	    lookup_views(id, project, archived, limit, err) :
	    lookup_conversations(id, limit, err);
	if (all == NULL)
		return -1;
	if (!c->json)
		name_the_untitled(all);
	table_list(c, columns, all,
	    "there are no conversations; start one with 'muster chat'");
	return 0;
}

static void
print_reply(struct transcript *t, const json_t *message)
{
	const json_t *content = json_object_get(message, "content"), *event;
	const char *status = json_get_string(message, "status");
	const char *reason = json_get_string(message, "error");
	size_t i;

	json_array_foreach (json_object_get(content, "events"), i, event)
		transcript_event(t, event);
	if (reason != NULL)
		transcript_remark(t, "%s: %s", status, reason);
	else if (!json_get_equals(message, "status", "completed"))
		transcript_remark(t, "%s", status);
	transcript_end(t);
}

static void
print_transcript(json_t *conversation, const json_t *messages)
{
	struct transcript t = { .out = stdout, .styled = output_styled() };
	const json_t *message;
	size_t i;

	json_object_set_new(conversation, "lines",
	    statistics_lines(json_object_get(conversation, "statistics")));
	table_print_record(stdout, fields, conversation);
	json_array_foreach (messages, i, message) {
		if (json_get_equals(message, "role", "user")) {
			putchar('\n');
			transcript_user(&t, message);
		} else {
			print_reply(&t, message);
		}
	}
}

static int
show(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);

	if (conversation == NULL)
		return -1;
	json_auto_t *messages = lookup_messages(
	    json_get_string(conversation, "id"), 0, err);
	json_auto_t *view = messages ?
	    client_get(err, "/api/v1/conversations/%s",
		json_get_string(conversation, "id")) :
	    NULL;
	if (view == NULL)
		return -1;
	if (c->json) {
		json_object_update_missing(conversation, view);
		json_object_set(conversation, "messages", messages);
		output_json(conversation);
	} else {
		print_transcript(view, messages);
	}
	return 0;
}

static int
print_whole_lines(struct evbuffer *body, struct error *err)
{
	for (;;) {
		char_auto *line = evbuffer_readln(body, NULL, EVBUFFER_EOL_LF);

		if (line == NULL)
			return output_flush(err);
		char_auto *safe = display_json(line);
		puts(safe);
	}
}

static int
export_context(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);

	if (conversation == NULL)
		return -1;
	char_auto *path = client_path("/api/v1/conversations/%s/context",
	    json_get_string(conversation, "id"));
	request_auto *r = request_start(EVHTTP_REQ_GET, path, NULL, NULL, err);
	int more = -1;

	while (r != NULL && (more = request_wait(r, err)) > 0)
		if (print_whole_lines(request_body(r), err) < 0)
			return -1;
	if (more == 0 && evbuffer_get_length(request_body(r)) > 0)
		return fail(err, ERR_UPSTREAM,
		    "the context ends in mid-line; try again");
	return more;
}

static int
print_output(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);

	if (conversation == NULL)
		return -1;
	char_auto *path = client_path("/api/v1/conversations/%s/outputs/%s",
	    json_get_string(conversation, "id"), c->operands[1] ?: "last");
	request_auto *r = request_start(EVHTTP_REQ_GET, path, NULL, NULL, err);
	int more = -1;

	while (r != NULL && (more = request_wait(r, err)) > 0)
		continue;
	if (more < 0)
		return -1;

	char_auto *text = text_clean(buffer_bytes(request_body(r)),
	    evbuffer_get_length(request_body(r)));
	if (c->json) {
		json_auto_t *reply = json_pack("{s:s}", "output", text);

		output_json(reply);
	} else {
		char_auto *safe = display_text(text);

		fputs(safe, stdout);
	}
	return 0;
}

static int
print_call(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);
	json_auto_t *call = conversation != NULL ?
	    client_get(err, "/api/v1/conversations/%s/calls/%s",
		json_get_string(conversation, "id"), c->operands[1]) :
	    NULL;

	if (call == NULL)
		return -1;
	output_json(call);
	return 0;
}

/* The route has the verb's name. */
static int
shelve(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);
	const char *id = json_get_string(conversation, "id");

	if (conversation == NULL)
		return -1;
	json_t *view = client_post(
	    err, NULL, "/api/v1/conversations/%s/%s", id, c->verb->name);
	return output_outcome_take(c, view, "Conversation %s is %s.", id,
	    json_get_equals(view, "status", "archived") ? "archived" : "open");
}

static int
cancel(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);

	if (conversation == NULL)
		return -1;
	json_t *reply = client_post(err, NULL,
	    "/api/v1/conversations/%s/cancel",
	    json_get_string(conversation, "id"));
	return output_outcome_take(c, reply, "%s",
	    json_get_bool(reply, "cancelled") ? "Cancelled the running turn." :
						"No turn is running.");
}

static int
compact(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);
	char_auto *text = xasprintf(
	    "/compact %s", c->operands[1] != NULL ? c->operands[1] : "");
	struct cursor cursor = { c, TURN_SIGNAL, .conversation = conversation };
	char_auto *request = text_trim(text);

	return conversation != NULL &&
		turn_send(&cursor, request, err) == TURN_COMPLETED ?
	    0 :
	    -1;
}

static int
destroy(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);
	const char *id = json_get_string(conversation, "id");

	if (conversation == NULL)
		return -1;
	char_auto *etag = xasprintf(
	    "\"%lld\"", json_get_integer(conversation, "revision"));
	json_t *tombstone = json_get_equals(
				conversation, "status", "archived") ?
	    client_delete(err, NULL, "/api/v1/conversations/%s", id) :
	    client_delete(err, etag, "/conversations/%s", id);

	if (tombstone == NULL && err->code == ERR_BUSY)
		return fail(err, ERR_BUSY,
		    "a turn is running; first run 'muster conversation cancel "
		    "%s'",
		    c->operands[0]);
	if (tombstone == NULL && err->code == ERR_STALE)
		return fail(err, ERR_STALE,
		    "the conversation has just changed; look at it, then try "
		    "again");
	return output_outcome_take(
	    c, tombstone, "Deleted conversation %s.", id);
}

static const struct flag list_flags[] = {
	{ .name = "agent", .value = "AGENT", .help = "Only this agent's" },
	{ .name = "project",
	    .value = "PROJECT",
	    .help = "Only this project's" },
	{ .name = "archived", .help = "Only the archived ones" },
	{
	    .name = "limit",
	    .value = "N",
	    .help = "Only the latest N",
	    .max = CONVERSATIONS_MAX,
	},
	{ 0 },
};

static const struct flag tail_flags[] = { OUTAGE_FLAG, { 0 } };

static const struct verb verbs[] = {
	{
	    .name = "list",
	    .help = "List conversations, the latest first",
	    .flags = list_flags,
	    .run = list,
	},
	{
	    .name = "show",
	    .help = "Print the transcript",
	    .operands = { "ID" },
	    .run = show,
	},
	{
	    .name = "search",
	    .help =
		"Find the messages that have all the words, the latest first",
	    .details = "Double quotes within WORDS make a phrase.",
	    .operands = { "WORDS" },
	    .flags = search_flags,
	    .run = search_run,
	},
	{
	    .name = "tail",
	    .help = "Print the latest turn, then new ones as they run",
	    .details = "Ctrl-C stops watching and leaves the turn running.",
	    .operands = { "ID" },
	    .flags = tail_flags,
	    .run = tail_run,
	},
	{
	    .name = "export",
	    .help = "Write the model's context as JSON Lines",
	    .operands = { "ID" },
	    .run = export_context,
	},
	{
	    .name = "output",
	    .help = "Print the whole of a tool's output that was cut",
	    .details =
		"The transcript gives each NUMBER. The default is the latest.",
	    .operands = { "ID", "[NUMBER]" },
	    .run = print_output,
	},
	{
	    .name = "call",
	    .help = "Print a tool call's whole input and output, as JSON",
	    .details = "'show --json' and 'export' give each CALL's id.",
	    .operands = { "ID", "CALL" },
	    .run = print_call,
	},
	{
	    .name = "compact",
	    .help = "Give the model a summary in place of the messages so far",
	    .details = "WISH says what the summary should keep.",
	    .operands = { "ID", "[WISH]" },
	    .flags = tail_flags,
	    .run = compact,
	},
	{
	    .name = "cancel",
	    .help = "Cancel the running turn",
	    .operands = { "ID" },
	    .run = cancel,
	},
	{
	    .name = "archive",
	    .help = "Make a conversation read-only",
	    .operands = { "ID" },
	    .run = shelve,
	},
	{
	    .name = "unarchive",
	    .help = "Let it go on",
	    .operands = { "ID" },
	    .run = shelve,
	},
	{
	    .name = "delete",
	    .help = "Delete a conversation for good",
	    .operands = { "ID" },
	    .run = destroy,
	},
	{ 0 },
};

const struct noun conversation_noun = {
	.name = "conversation",
	.help = "Read and follow conversations; an ID may be cut short",
	.verbs = verbs,
};
