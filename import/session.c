#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"
#include "import/session.h"
#include "import/values.h"

#define NO_LINE (-1)

struct line {
	const char *text;
	size_t size;
	ssize_t parent; /* always an earlier line, so the tree has no cycle */
	ssize_t before; /* on the path: the count of entries ahead of it */
};

struct tree {
	struct line *lines;
	size_t count, room;
	json_t *by_id;
};

static ssize_t
line_named(const struct tree *t, const json_t *object, const char *key)
{
	const json_t *index = json_object_get(
	    t->by_id, json_get_string(object, key) ?: "");

	return index != NULL ? json_integer_value(index) : NO_LINE;
}

/* One whose parent was lost, or that has no such member, follows the last. */
static void
add_line(struct tree *t, const json_t *value, const char *text, size_t size)
{
	ssize_t parent = line_named(t, value, "parentId");
	const char *id = json_get_string(value, "id") ?: "";

	if (parent == NO_LINE &&
	    !json_is_null(json_object_get(value, "parentId")))
		parent = (ssize_t)t->count - 1;
	if (t->count == t->room) {
		t->room = 2 * t->room + 64;
		t->lines = xreallocarray(t->lines, t->room, sizeof(*t->lines));
	}
	if (*id != '\0')
		json_object_set_new(
		    t->by_id, id, json_integer((json_int_t)t->count));
	t->lines[t->count++] = (struct line){ text, size, parent, -1 };
}

/* Returns the count of damaged lines. */
static size_t
grow(struct tree *t, const char *text)
{
	size_t damaged = 0;

	while (*(text += strspn(text, " \t\r\n")) != '\0') {
		size_t size = strcspn(text, "\n");
		json_auto_t *value = value_parse(text, size);

		if (!json_is_object(value))
			damaged++;
		else if (!json_get_equals(value, "type", "session"))
			add_line(t, value, text, size);
		text += size;
	}
	return damaged;
}

/* Adds content, a string or blocks, as text under key and as "images". */
static json_t *
with_content(json_t *entry, const char *key, const json_t *content)
{
	buffer_auto *text = evbuffer_new();
	json_auto_t *images = json_array();
	const json_t *block;
	size_t i;

	buffer_add_string(text, json_string_value(content) ?: "");
	json_array_foreach (content, i, block)
		if (json_get_equals(block, "type", "image"))
			json_array_append_new(
			    images, image_of(block, "mimeType"));
		else if (json_get_string(block, "text") != NULL) {
			if (evbuffer_get_length(text) > 0)
				buffer_add_string(text, "\n");
			buffer_add_string(text, json_get_string(block, "text"));
		}
	json_object_set_new(entry, key,
	    json_stringn(buffer_bytes(text), evbuffer_get_length(text)));
	if (json_array_size(images) > 0)
		json_object_set(entry, "images", images);
	return entry;
}

static json_t *
text_block(const char *type, const char *text)
{
	return text != NULL ?
	    json_pack("{s:s,s:s}", "type", type, "text", text) :
	    NULL;
}

static json_t *
block_of(const json_t *block, bool whole)
{
	json_t *input = json_object_get(block, "arguments");

	if (json_get_equals(block, "type", "text"))
		return text_block("text", json_get_string(block, "text"));
	if (whole && json_get_equals(block, "type", "thinking"))
		return text_block(
		    "thinking", json_get_string(block, "thinking"));
	if (!whole || !json_get_equals(block, "type", "toolCall"))
		return NULL;
	return json_pack("{s:s,s:s,s:s,s:o}", "type", "tool_call", "id",
	    json_get_string(block, "id") ?: "", "name",
	    json_get_string(block, "name") ?: "", "input",
	    json_is_object(input) ? json_incref(input) : json_object());
}

/* Of one that was cut off, the user has read the text, and no call has run. */
static json_t *
reply_of(const json_t *message)
{
	const json_t *content = json_object_get(message, "content"), *block;
	bool whole = !json_get_equals(message, "stopReason", "error") &&
	    !json_get_equals(message, "stopReason", "aborted");
	json_auto_t *blocks = json_pack(
	    "[o*]", text_block("text", json_string_value(content)));
	size_t i;

	json_array_foreach (content, i, block)
		json_array_append_new(blocks, block_of(block, whole));
	if (json_array_size(blocks) == 0)
		return NULL;
	return json_pack("{s:s,s:O}", "type", "assistant", "blocks", blocks);
}

static json_t *
message_of(const json_t *message)
{
	const json_t *content = json_object_get(message, "content");

	if (json_get_equals(message, "role", "assistant"))
		return reply_of(message);
	if (json_get_equals(message, "role", "user"))
		return with_content(
		    json_pack("{s:s}", "type", "user"), "text", content);
	if (!json_get_equals(message, "role", "toolResult"))
		return NULL;
	return with_content(
	    json_pack("{s:s,s:s,s:s,s:b}", "type", "tool_result", "id",
		json_get_string(message, "toolCallId") ?: "", "name",
		json_get_string(message, "toolName") ?: "", "isError",
		json_get_bool(message, "isError")),
	    "content", content);
}

/* If the first entry to keep is not on the path, none is kept. */
static json_t *
summary_of(const struct tree *t, const json_t *value, size_t entries)
{
	const char *text = json_get_string(value, "summary") ?: "";
	ssize_t kept = line_named(t, value, "firstKeptEntryId");

	if (text_blank(text))
		return NULL;
	return json_pack("{s:s,s:s,s:I,s:b}", "type", "summary", "text", text,
	    "through",
	    (json_int_t)(kept != NO_LINE && t->lines[kept].before >= 0 ?
		    t->lines[kept].before :
		    (ssize_t)entries),
	    "partial", false);
}

static json_t *
entry_of(const struct tree *t, const json_t *value, size_t entries)
{
	if (json_get_equals(value, "type", "message"))
		return message_of(json_object_get(value, "message"));
	if (json_get_equals(value, "type", "compaction"))
		return summary_of(t, value, entries);
	if (json_get_equals(value, "type", "branch_summary"))
		return text_block("note", json_get_string(value, "summary"));
	if (json_get_equals(value, "type", "custom_message"))
		return with_content(json_pack("{s:s}", "type", "note"), "text",
		    json_object_get(value, "content"));
	return NULL;
}

struct session_summary
session_read(const char *text, entry_fn *take, void *arg)
{
	json_auto_t *by_id = json_object();
	struct tree t = { .by_id = by_id };
	struct session_summary s = { .damaged = grow(&t, text) };
	ssize_t *path = xcalloc(t.count + 1, sizeof(*path));
	size_t length = 0;

	for (ssize_t i = (ssize_t)t.count - 1; i != NO_LINE;
	     i = t.lines[i].parent)
		path[length++] = i;
	while (length > 0) {
		struct line *line = &t.lines[path[--length]];
		json_auto_t *value = value_parse(line->text, line->size);
		json_auto_t *entry = entry_of(&t, value, s.entries);

		line->before = (ssize_t)s.entries;
		s.last_at = time_of(value, "timestamp", s.last_at);
		s.first_at = s.first_at ?: s.last_at;
		s.entries += entry != NULL && take(entry, s.last_at, arg);
	}
	free(path);
	free(t.lines);
	return s;
}
