#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "cli/children.h"
#include "cli/display.h"
#include "cli/transcript.h"
#include "common/alloc.h"
#include "common/json.h"
#include "common/text.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define PLAIN "\033[0m"

#define OUTPUT_MARGIN "  | "
#define SUBJECT_COLUMNS 200

/* The members of a tool's input that say best what the call is about. */
static const char *const subjects[] = { "command", "pattern", "path",
	"description" };

static void
erase_children(struct transcript *t)
{
	if (t->drawn > 0)
		fprintf(t->out, "\033[%zuA\r\033[J", t->drawn);
	t->drawn = 0;
}

/* No line may wrap or scroll away, or it could not be erased. */
static void
draw_children(struct transcript *t)
{
	struct winsize size = { 0 };
	const char *id;
	json_t *child;

	if (!t->styled || t->mid_line || json_object_size(t->children) == 0)
		return;
	if (ioctl(fileno(t->out), TIOCGWINSZ, &size) < 0 || size.ws_col < 16)
		size = (struct winsize){ .ws_row = 24, .ws_col = 80 };
	erase_children(t);
	json_object_foreach (t->children, id, child) {
		char_auto *whole = children_line(child);
		char_auto *line = display_line(whole, size.ws_col - 8U);

		if (t->drawn + 2 > size.ws_row)
			break;
		fprintf(t->out, DIM "  + %s" PLAIN "\n", line);
		t->drawn++;
	}
}

/* Each piece ends its own style, so being killed leaves none behind. */
static void
put(struct transcript *t, const char *style, const char *text)
{
	char_auto *safe = display_text(text);
	bool styled = t->styled && style != NULL;

	if (*safe == '\0')
		return;
	erase_children(t);
	fprintf(
	    t->out, "%s%s%s", styled ? style : "", safe, styled ? PLAIN : "");
	for (const char *p = safe; *p != '\0'; p++) {
		t->after_blank_line = *p == '\n' && !t->mid_line;
		t->mid_line = *p != '\n';
	}
}

void
transcript_break(struct transcript *t)
{
	erase_children(t);
	if (t->mid_line)
		put(t, NULL, "\n");
}

void
transcript_end(struct transcript *t)
{
	transcript_break(t);
	if (json_object_size(t->children) > 0)
		transcript_remark(t,
		    "sub-agents still running: %zu; see 'muster subagent list'",
		    json_object_size(t->children));
	json_decref(t->children);
	free(t->live);
	*t = (struct transcript){ .out = t->out, .styled = t->styled };
}

static void
enter(struct transcript *t, enum passage passage)
{
	if (t->passage != passage && t->passage != PASSAGE_NONE) {
		transcript_break(t);
		if (!t->after_blank_line)
			put(t, NULL, "\n");
	}
	t->passage = passage;
}

void
transcript_remark(struct transcript *t, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	char_auto *text = xvasprintf(fmt, ap);
	va_end(ap);
	char_auto *line = display_line(text, SIZE_MAX);
	char_auto *remark = xasprintf("[%s]", line);

	transcript_break(t);
	put(t, DIM, remark);
	transcript_break(t);
}

static const char *
text_of(const json_t *object, const char *key)
{
	const char *text = json_get_string(object, key);

	return text != NULL ? text : "";
}

void
transcript_user(struct transcript *t, const json_t *message)
{
	const json_t *content = json_object_get(message, "content");
	size_t images = json_array_size(json_object_get(content, "images"));

	if (json_get_equals(message, "origin", "notification")) {
		transcript_remark(t, "the server began this turn");
		return;
	}
	put(t, BOLD,
	    json_get_equals(message, "origin", "parent") ? "parent> " :
							   TRANSCRIPT_PROMPT);
	put(t, NULL, text_of(content, "text"));
	transcript_break(t);
	if (images > 0)
		transcript_remark(
		    t, "%zu image%s", images, images == 1 ? "" : "s");
}

static void
show_reply(struct transcript *t, const json_t *event)
{
	enter(t, PASSAGE_REPLY);
	put(t, NULL, text_of(event, "text"));
}

static void
show_thinking(struct transcript *t, const json_t *event)
{
	if (!t->styled)
		return;
	enter(t, PASSAGE_THINKING);
	put(t, DIM, text_of(event, "text"));
}

static char *
subject_of(const json_t *input)
{
	for (size_t i = 0; i < nitems(subjects); i++)
		if (json_get_string(input, subjects[i]) != NULL)
			return xstrdup(json_get_string(input, subjects[i]));
	return json_object_size(input) > 0 ? json_text(input) : xstrdup("");
}

static void
forget_output(struct transcript *t)
{
	t->lines = t->line_bytes = 0;
	t->line_open = false;
	free(char_steal(&t->live));
}

static void
show_call(struct transcript *t, const json_t *event)
{
	char_auto *whole = subject_of(json_object_get(event, "input"));
	char_auto *subject = text_trim(whole);
	char_auto *first = xstrndup(subject, strcspn(subject, "\n"));
	char_auto *brief = display_line(first, SUBJECT_COLUMNS);
	char_auto *name = display_line(text_of(event, "name"), SUBJECT_COLUMNS);
	char_auto *head = xasprintf("* %s", name);
	char_auto *rest = xasprintf("%s%s%s\n", *brief != '\0' ? " " : "",
	    brief, strchr(subject, '\n') != NULL ? " ..." : "");

	enter(t, PASSAGE_TOOL);
	transcript_break(t);
	put(t, BOLD, head);
	put(t, NULL, rest);
	forget_output(t);
}

/* Adds to the output line that is begun, as far as it has room. */
static void
extend_line(struct transcript *t, const char *text, size_t size)
{
	if (t->line_bytes > TRANSCRIPT_LINE_BYTES)
		return;
	if (size > 0 && text[size - 1] == '\r')
		size--;

	size_t fit = text_fit(
	    text, size, TRANSCRIPT_LINE_BYTES - t->line_bytes);
	char_auto *piece = xasprintf("%s%.*s%s",
	    t->mid_line ? "" : OUTPUT_MARGIN, (int)fit, text,
	    fit < size ? "..." : "");
	put(t, DIM, piece);
	t->line_bytes += size;
}

/* Counts every line of a tool's output, and shows those up to max. */
static void
add_output(struct transcript *t, const char *text, size_t max)
{
	while (*text != '\0') {
		size_t size = strcspn(text, "\n");

		if (!t->line_open) {
			t->line_bytes = 0;
			if (t->lines++ == max)
				put(t, DIM, OUTPUT_MARGIN "...\n");
		}
		if (t->lines <= max)
			extend_line(t, text, size);
		text += size;
		t->line_open = *text == '\0';
		if (!t->line_open) {
			transcript_break(t);
			text++;
		}
	}
}

static void
show_live_output(struct transcript *t, const json_t *event)
{
	const char *quoted = text_of(event, "partial_json");
	error_auto err = { 0 };
	json_auto_t *piece = json_parse(quoted, strlen(quoted), &err);
	const char *text = json_string_value(piece) ?: quoted;
	char_auto *earlier = t->live;

	t->live = xasprintf("%s%s", earlier ?: "", text);
	enter(t, PASSAGE_TOOL);
	add_output(t, text, TRANSCRIPT_LIVE_LINES);
}

static void
show_last_line(struct transcript *t, const char *content)
{
	char_auto *trimmed = text_trim(content);
	const char *newline = strrchr(trimmed, '\n');

	forget_output(t);
	add_output(t, newline != NULL ? newline + 1 : trimmed, 1);
}

/*
 * The live output may stop short of the result, which then has the rest. Of a
 * result that was cut, only the last line is sure to be news.
 */
static void
show_result(struct transcript *t, const json_t *event)
{
	const char *content = text_of(event, "content");
	const char *live = t->live ?: "";
	size_t seen = strlen(live);
	size_t shown = seen ? TRANSCRIPT_LIVE_LINES : TRANSCRIPT_RESULT_LINES;
	bool continues = strncmp(content, live, seen) == 0;
	json_int_t kept = json_get_integer(
	    json_object_get(event, "details"), "output");

	enter(t, PASSAGE_TOOL);
	if (continues)
		add_output(t, content + seen, shown);
	transcript_break(t);
	if (t->lines > shown || !continues)
		show_last_line(t, content);
	transcript_break(t);
	if (json_get_bool(event, "isError"))
		put(t, BOLD, "  failed\n");
	forget_output(t);
	if (kept > 0)
		transcript_remark(
		    t, "all of it: muster conversation output ID %lld", kept);
}

static void
show_compaction(struct transcript *t, const json_t *event)
{
	transcript_remark(t, "compacted the context");
}

static void
show_retry(struct transcript *t, const json_t *event)
{
	transcript_remark(t, "trying again, attempt %lld: %s",
	    json_get_integer(event, "attempt"), text_of(event, "reason"));
}

static void
show_steering(struct transcript *t, const json_t *event)
{
	transcript_remark(t, "steered: %s", text_of(event, "text"));
}

static void
show_file(struct transcript *t, const json_t *event)
{
	const char *error = json_get_string(event, "error");

	if (error != NULL)
		transcript_remark(t, "could not attach %s: %s",
		    text_of(event, "name"), error);
	else
		transcript_remark(t, "attached %s", text_of(event, "name"));
}

/* Whole, since the user may be allowing what it says. */
static void
show_question(struct transcript *t, const json_t *event)
{
	json_t *option;
	size_t i;

	enter(t, PASSAGE_TOOL);
	transcript_break(t);
	put(t, BOLD, "? ");
	put(t, NULL, text_of(event, "question"));
	transcript_break(t);
	json_array_foreach (json_object_get(event, "options"), i, option) {
		char_auto *text = display_line(
		    json_string_value(option) ?: "", SIZE_MAX);
		char_auto *line = xasprintf("  %zu. %s\n", i + 1, text);

		put(t, NULL, line);
	}
}

static void
show_server_error(struct transcript *t, const json_t *event)
{
	transcript_remark(t, "going on without the MCP server %s: %s",
	    text_of(event, "server"), text_of(event, "error"));
}

static void
show_note(struct transcript *t, const json_t *event)
{
	transcript_remark(t, "%s", text_of(event, "text"));
}

static void
show_silence(struct transcript *t, const json_t *event)
{
	transcript_remark(t, "the engine is silent, and may be stuck");
}

static void
show_kill(struct transcript *t, const json_t *event)
{
	transcript_remark(
	    t, "the engine did not confirm its stop, and was killed");
}

static void
show_activity(struct transcript *t, const json_t *event)
{
	transcript_remark(t, "the engine's sub-agent %s: %s",
	    text_of(event, "title"), text_of(event, "phase"));
}

static void
show_child(struct transcript *t, const json_t *event)
{
	t->children = t->children ?: json_object();

	char_auto *news = children_note(t->children, event, t->styled);
	char_auto *line = news != NULL ? display_line(news, SIZE_MAX) : NULL;
	if (line == NULL)
		return;
	enter(t, PASSAGE_TOOL);
	transcript_break(t);
	put(t, NULL, "  + ");
	put(t, NULL, line);
	transcript_break(t);
}

static const struct {
	const char *type;
	void (*show)(struct transcript *, const json_t *event);
} events[] = {
	{ "text_delta", show_reply },
	{ "thinking_delta", show_thinking },
	{ "tool_use_start", show_call },
	{ "tool_use_delta", show_live_output },
	{ "tool_result", show_result },
	{ "subagent_started", show_child },
	{ "subagent_progress", show_child },
	{ "subagent_finished", show_child },
	{ "delegation_note", show_note },
	{ "engine_silent", show_silence },
	{ "stop_unconfirmed", show_kill },
	{ "activity", show_activity },
	{ "question", show_question },
	{ "steered", show_steering },
	{ "file_attached", show_file },
	{ "agent_retry", show_retry },
	{ "mcp_server_error", show_server_error },
	{ "context_compacted", show_compaction },
};

void
transcript_event(struct transcript *t, const json_t *event)
{
	for (size_t i = 0; i < nitems(events); i++)
		if (json_get_equals(event, "type", events[i].type))
			events[i].show(t, event);
	draw_children(t);
}
