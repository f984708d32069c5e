#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/text.h"
#include "toolbox/engine/feed.h"
#include "toolbox/engine/render.h"
#include "toolbox/engine/whole.h"
#include "toolbox/redact.h"

/* With all of it escaped, an item still fits a link's frame. */
#define PIECE_BYTES 16384
#define VALUE_BYTES ((size_t)50 * 1024)
#define SAID_BYTES ((size_t)1024 * 1024)
#define NAME_BYTES 256
#define OPEN_TOOLS_MAX 1024

static struct {
	struct evbuffer *said;	/* all of the turn's text */
	size_t message;		/* where its last message begins */
	size_t answered;	/* how much of it a "response" has covered */
	struct evbuffer *block; /* what has streamed of the present block */
	char *block_name;
	struct evbuffer *held;	  /* text that may be the start of a secret */
	struct evbuffer *thought; /* thinking, likewise */
	/* {callId: {name, shown, kept, held}}, of those that are open */
	json_t *tools;
	int plans, retries;
} turn;

json_t *
render_fit(const char *text, size_t max)
{
	size_t size = strlen(text ?: "");

	if (size <= max)
		return json_string(text ?: "");
	return json_pack("s%+", text, text_fit(text, size, max), " [cut]");
}

/* NULL in place of one that is too large. */
static json_t *
fit_value(json_t *value)
{
	return value != NULL && json_is_shallow(value) &&
		json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) <=
		    2 * VALUE_BYTES ?
	    json_incref(value) :
	    NULL;
}

static void
feed_pieces(const char *type, const char *text, size_t size)
{
	for (size_t n; size > 0; text += n, size -= n) {
		n = text_fit(text, size, PIECE_BYTES) ?: size;
		feed_add_take(json_pack("{s:s,s:o}", "type", type, "text",
		    json_clean_string(text, n)));
	}
}

/* Redacts, and gives how much is settled: a secret may span many deltas. */
static size_t
settle(char *text, size_t size, bool more)
{
	return text_fit(text, size, redact(text, size, more));
}

static void
release_thought(bool more)
{
	char *text = (char *)buffer_bytes(turn.thought);
	size_t size = settle(text, evbuffer_get_length(turn.thought), more);

	feed_pieces("thinking_delta", text, size);
	evbuffer_drain(turn.thought, size);
}

static void
release_text(bool more)
{
	char *text = (char *)buffer_bytes(turn.held);
	size_t size = settle(text, evbuffer_get_length(turn.held), more);

	feed_pieces("text_delta", text, size);
	if (evbuffer_get_length(turn.said) < SAID_BYTES)
		evbuffer_add(turn.said, text, size);
	evbuffer_drain(turn.held, size);
}

static void
say(const char *text)
{
	release_thought(false);
	buffer_add_string(turn.held, text);
	release_text(true);
}

static json_t *
usage_of(const json_t *given)
{
	static const char *const counts[] = { "inputTokens", "outputTokens",
		"cacheReadTokens", "cacheWriteTokens" };
	json_t *usage = json_object();

	for (size_t i = 0; i < nitems(counts); i++) {
		json_int_t count = json_get_integer(given, counts[i]);

		if (count > 0 || i < 2)
			json_object_set_new(usage, counts[i],
			    json_integer(count > 0 ? count : 0));
	}
	return usage;
}

/* As after a model call: clients take the text before it for settled. */
static void
respond(const json_t *usage)
{
	release_thought(false);
	release_text(false);
	if (evbuffer_get_length(turn.said) == turn.answered && usage == NULL)
		return;
	turn.answered = evbuffer_get_length(turn.said);
	feed_add_take(json_pack("{s:s,s:o,s:o}", "type", "response", "content",
	    json_clean_string(buffer_bytes(turn.said), turn.answered), "usage",
	    usage_of(usage)));
}

/* Moves on to the event's block, if that is another. */
static void
enter_block(const json_t *event)
{
	char_auto *name = xasprintf("%s/%lld",
	    json_get_string(event, "messageId") ?: "",
	    json_get_integer(event, "blockIndex"));

	if (turn.block_name != NULL && strcmp(name, turn.block_name) == 0)
		return;
	if (evbuffer_get_length(turn.block) > 0 && turn.block_name != NULL)
		say("\n\n");
	buffer_clear(turn.block);
	free(turn.block_name);
	turn.block_name = char_steal(&name);
}

static void
add_to_block(const char *text)
{
	if (evbuffer_get_length(turn.said) == turn.answered)
		turn.message = turn.answered;
	if (evbuffer_get_length(turn.block) < SAID_BYTES)
		buffer_add_string(turn.block, text);
	say(text);
}

static void
on_delta(json_t *event)
{
	enter_block(event);
	add_to_block(json_get_string(event, "text") ?: "");
}

/* What clients have been sent cannot be replaced, only completed. */
static void
on_text(json_t *event)
{
	const char *text = json_get_string(event, "text") ?: "";

	enter_block(event);

	size_t streamed = evbuffer_get_length(turn.block);
	if (streamed < SAID_BYTES &&
	    strncmp(text, buffer_bytes(turn.block), streamed) == 0)
		add_to_block(text + streamed);
}

static void
on_thinking(json_t *event)
{
	const char *text = json_get_string(event, "text") ?: "";

	release_text(false);
	buffer_add_string(turn.thought, text);
	release_thought(true);
}

static void
start_tool(const char *id, const char *name, json_t *input)
{
	respond(NULL);
	free(turn.block_name);
	turn.block_name = NULL;

	json_t *fit = json_is_object(input) ? fit_value(input) : NULL;
	char_auto *whole = json_is_object(input) && fit == NULL ?
	    json_text(input) :
	    NULL;
	json_object_set_new(turn.tools, id,
	    json_pack("{s:o,s:i,s:o*}", "name", render_fit(name, NAME_BYTES),
		"shown", 0, "kept",
		whole ? json_integer(whole_keep(whole)) : NULL));
	feed_add_take(json_pack("{s:s,s:s,s:o,s:o*}", "type", "tool_use_start",
	    "id", id, "name", render_fit(name, NAME_BYTES), "input", fit));
}

/* As a native tool's details do, they say what was cut and how it is kept. */
static json_t *
describe_result(const char *id, const char *output, json_t *given)
{
	json_auto_t *fit = json_is_object(given) ? fit_value(given) : NULL;
	json_auto_t *details = json_copy(fit) ?: json_object();

	json_object_set(details, "keptInput",
	    json_object_get(json_object_get(turn.tools, id), "kept"));
	if (strlen(output ?: "") > VALUE_BYTES)
		json_object_update_new(details,
		    json_pack("{s:b,s:I}", "truncated", true, "output",
			whole_keep(output)));
	return json_object_size(details) > 0 ? json_incref(details) : NULL;
}

static void
end_tool(const char *id, const char *output, bool failed, json_t *details)
{
	feed_add_take(json_pack("{s:s,s:s,s:O,s:o,s:b,s:o*}", "type",
	    "tool_result", "id", id, "name",
	    json_object_get(json_object_get(turn.tools, id), "name"), "content",
	    render_fit(output, VALUE_BYTES), "isError", failed, "details",
	    describe_result(id, output, details)));
	json_object_del(turn.tools, id);
}

static void
show_output(json_t *tool, const json_t *event)
{
	size_t shown = (size_t)json_get_integer(tool, "shown");
	const char *whole = json_get_string(event, "outputText") ?: "";
	const char *fresh = json_get_string(event, "outputDelta") ?:
	    whole + text_fit(whole, strlen(whole), shown);

	if (*fresh == '\0' || shown >= VALUE_BYTES)
		return;
	json_object_set_new(tool, "shown",
	    json_integer((json_int_t)shown + (json_int_t)strlen(fresh)));

	/* What is still held at the end is in the result. */
	char_auto *text = xasprintf(
	    "%s%s", json_get_string(tool, "held") ?: "", fresh);
	size_t size = settle(text, strlen(text), true);
	json_object_set_new(tool, "held", json_string(text + size));
	if (size == 0)
		return;
	text[size] = '\0';

	json_auto_t *piece = render_fit(text, PIECE_BYTES);
	char_auto *quoted = json_text(piece);
	feed_add_take(json_pack(
	    "{s:s,s:s}", "type", "tool_use_delta", "partial_json", quoted));
}

static void
on_tool(json_t *event)
{
	const char *id = json_get_string(event, "callId");

	if (id == NULL || strlen(id) > NAME_BYTES)
		return;
	if (json_object_get(turn.tools, id) == NULL) {
		if (json_get_equals(event, "phase", "update") ||
		    json_object_size(turn.tools) == OPEN_TOOLS_MAX)
			return;
		start_tool(id, json_get_string(event, "name") ?: "tool",
		    json_object_get(event, "input"));
	}
	if (json_get_equals(event, "phase", "end"))
		end_tool(id, json_get_string(event, "output"),
		    json_get_bool(event, "isError"),
		    json_object_get(event, "details"));
	else
		show_output(json_object_get(turn.tools, id), event);
}

/* Clients know a plan as a call of the tool "task". */
static void
on_plan(json_t *event)
{
	char_auto *id = xasprintf("plan-%d", ++turn.plans);
	json_auto_t *input = json_pack("{s:[]}", "todos");
	buffer_auto *list = evbuffer_new();
	const json_t *step;
	size_t i;

	json_array_foreach (json_object_get(event, "steps"), i, step) {
		bool done = json_get_equals(step, "status", "completed");
		bool doing = json_get_equals(step, "status", "in_progress");
		const char *text = json_get_string(step, "text") ?: "";

		json_array_append_new(json_object_get(input, "todos"),
		    json_pack("{s:o,s:s,s:s}", "id", json_sprintf("%zu", i + 1),
			"content", text, "status",
			done	  ? "completed" :
			    doing ? "in_progress" :
				    "pending"));
		evbuffer_add_printf(list, "%s[%c] %s", i > 0 ? "\n" : "",
		    done      ? 'x' :
			doing ? '~' :
				' ',
		    text);
	}

	char_auto *text = buffer_string(list);
	start_tool(id, "task", input);
	end_tool(id, text, false, input);
}

static void
on_changes(json_t *event)
{
	json_t *files = json_object_get(event, "files"), *file;
	json_auto_t *paths = json_array();
	size_t i;

	json_array_foreach (files, i, file)
		json_array_append_new(paths,
		    render_fit(json_get_string(file, "path"), PIECE_BYTES));
	if (json_array_size(paths) > 0)
		feed_add_take(json_pack("{s:s,s:o,s:o*}", "type",
		    "file_changed", "files", fit_value(paths) ?: json_array(),
		    "changes", fit_value(files)));
}

static void
on_activity(json_t *event)
{
	feed_add_take(json_pack("{s:s,s:o,s:o,s:o}", "type", "activity", "id",
	    render_fit(json_get_string(event, "entityId"), NAME_BYTES), "phase",
	    render_fit(json_get_string(event, "phase"), NAME_BYTES), "title",
	    render_fit(json_get_string(event, "title"), NAME_BYTES)));
}

static void
on_lifecycle(json_t *event)
{
	bool starts = json_get_equals(event, "phase", "start");

	if (json_get_equals(event, "kind", "compaction") && !starts)
		feed_add_take(json_pack("{s:s,s:b}", "type",
		    "context_compacted", "overflow", false));
	if (!json_get_equals(event, "kind", "retry") || !starts)
		return;
	respond(NULL);
	feed_add_take(json_pack("{s:s,s:i,s:o}", "type", "agent_retry",
	    "attempt", ++turn.retries, "reason",
	    render_fit(json_get_string(event, "reason") ?: "the engine retries",
		NAME_BYTES)));
}

static void
on_request(json_t *event)
{
	respond(NULL);
}

void
render_event(json_t *event)
{
	static const struct {
		const char *type;
		void (*run)(json_t *);
	} types[] = {
		{ "delta", on_delta },
		{ "text", on_text },
		{ "thinking", on_thinking },
		{ "tool", on_tool },
		{ "plan", on_plan },
		{ "changes", on_changes },
		{ "activity", on_activity },
		{ "lifecycle", on_lifecycle },
		{ "request/opened", on_request },
	};

	for (size_t i = 0; i < nitems(types); i++)
		if (json_get_equals(event, "type", types[i].type))
			types[i].run(event);
}

void
render_note(const char *text)
{
	char_auto *note = xasprintf("[%s]\n\n", text);

	say(note);
	respond(NULL);
	turn.message = turn.answered;
}

void
render_begin(void)
{
	buffer_freep(&turn.said);
	buffer_freep(&turn.block);
	buffer_freep(&turn.held);
	buffer_freep(&turn.thought);
	free(turn.block_name);
	json_decref(turn.tools);
	turn = (typeof(turn)){ .said = evbuffer_new(),
		.block = evbuffer_new(),
		.held = evbuffer_new(),
		.thought = evbuffer_new(),
		.tools = json_object() };
}

char *
render_end(const json_t *end)
{
	const char *final = json_get_string(end, "text") ?: "";

	release_text(false);
	if (evbuffer_get_length(turn.said) == 0)
		add_to_block(final);
	for (void *open; (open = json_object_iter(turn.tools)) != NULL;) {
		char_auto *id = xstrdup(json_object_iter_key(open));

		end_tool(
		    id, "The turn ended before this call did.", true, NULL);
	}
	respond(json_object_get(end, "usage"));
	return *final != '\0' ?
	    xstrdup(final) :
	    text_clean(buffer_bytes(turn.said) + turn.message,
		evbuffer_get_length(turn.said) - turn.message);
}
