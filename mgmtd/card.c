#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "common/workspace.h"
#include "mgmtd/card.h"

#define OPEN_CALLS_MAX 16

struct tally {
	json_t *files; /* {PATH: [EDIT]} */
	size_t edits, bytes;
	bool truncated;
};

/*
 * An engine's tools may have the names of ours. So what it tells of its changes
 * stands in place of what its calls show.
 */
struct card {
	char *directory;
	json_t
	    *calls; /* the edits and writes that await their results, by id */
	struct tally shown, told;
	bool was_told;
};

struct card *
card_new(const char *directory)
{
	struct card *c = xmalloc(sizeof(*c));

	*c = (struct card){ .directory = directory ? xstrdup(directory) : NULL,
		.calls = json_object(),
		.shown.files = json_object(),
		.told.files = json_object() };
	return c;
}

void
card_free(struct card *c)
{
	if (c == NULL)
		return;
	free(c->directory);
	json_decref(c->calls);
	json_decref(c->shown.files);
	json_decref(c->told.files);
	free(c);
}

static bool
take_bytes(struct tally *t, size_t size)
{
	bool fits = t->bytes + size <= CARD_BYTES_MAX;

	t->bytes += fits ? size : 0;
	t->truncated |= !fits;
	return fits;
}

/* The file's list of edits; NULL if there is no room for it. */
static json_t *
add_file(const struct card *c, struct tally *t, const char *path)
{
	if (path == NULL)
		return NULL;
	if (c->directory != NULL && path_within(path, c->directory))
		path += strlen(c->directory) +
		    strspn(path + strlen(c->directory), "/");
	while (strncmp(path, "./", 2) == 0)
		path += 1 + strspn(path + 1, "/");
	if (*path == '\0' || json_object_get(t->files, path) != NULL)
		return json_object_get(t->files, path);
	if (json_object_size(t->files) == CARD_FILES_MAX)
		t->truncated = true;
	else if (take_bytes(t, strlen(path)))
		json_object_set_new(t->files, path, json_array());
	return json_object_get(t->files, path);
}

static void
add_edit(struct tally *t, json_t *edits, const char *operation,
    const char *old_text, const char *new_text, const char *diff)
{
	if (edits == NULL)
		return;
	if (t->edits == CARD_EDITS_MAX)
		t->truncated = true;
	else if (take_bytes(t,
		     strlen(operation) + strlen(old_text ?: "") +
			 strlen(new_text ?: "") + strlen(diff ?: ""))) {
		json_array_append_new(edits,
		    json_pack("{s:s,s:s*,s:s*,s:s*}", "operation", operation,
			"oldText", old_text, "newText", new_text, "diffText",
			diff));
		t->edits++;
	}
}

static void
add_replacement(struct tally *t, json_t *edits, const json_t *e)
{
	const char *old_text = json_get_string(e, "oldText") ?:
	    json_get_string(e, "old_string");

	if (old_text != NULL)
		add_edit(t, edits, "edit", old_text,
		    json_get_string(e, "newText") ?:
			json_get_string(e, "new_string"),
		    NULL);
}

static void
add_call(struct card *c, const json_t *call)
{
	const json_t *input = json_object_get(call, "input"), *e;
	json_t *edits = add_file(c, &c->shown, json_get_string(input, "path"));
	size_t i;

	if (json_get_equals(call, "name", "write")) {
		add_edit(&c->shown, edits, "write", NULL,
		    json_get_string(input, "content"), NULL);
		return;
	}
	json_array_foreach (json_object_get(input, "edits"), i, e)
		add_replacement(&c->shown, edits, e);
	add_replacement(&c->shown, edits, input);
}

/* Without "changes", which may have been too large, it only names the files. */
static void
add_report(struct card *c, const json_t *event)
{
	const json_t *changes = json_object_get(event, "changes"), *file, *e;
	size_t i, j;

	c->was_told |= changes != NULL;
	json_array_foreach (changes, i, file) {
		json_t *edits = add_file(
		    c, &c->told, json_get_string(file, "path"));

		json_array_foreach (json_object_get(file, "edits"), j, e)
			add_edit(&c->told, edits,
			    json_get_string(e, "operation") ?: "edit",
			    json_get_string(e, "oldText"),
			    json_get_string(e, "newText"),
			    json_get_string(e, "diffText"));
	}
	if (changes != NULL)
		return;
	c->shown.truncated = c->told.truncated = true;
	json_array_foreach (json_object_get(event, "files"), i, file) {
		add_file(c, &c->shown, json_string_value(file));
		add_file(c, &c->told, json_string_value(file));
	}
}

static bool
mentions(const struct part *event, const char *word)
{
	return memmem(event->data, event->size, word, strlen(word)) != NULL;
}

void
card_add(struct card *c, const struct part *text)
{
	/* Nearly all are pieces of text, and need not be parsed. */
	if (!mentions(text, "\"edit\"") && !mentions(text, "\"write\"") &&
	    !mentions(text, "\"file_changed\""))
		return;

	json_auto_t *event = json_loadb(text->data, text->size, 0, NULL);
	const char *id = json_get_string(event, "id") ?: "";
	if (json_get_equals(event, "type", "file_changed"))
		add_report(c, event);
	else if (json_get_equals(event, "type", "tool_result")) {
		if (!json_get_bool(event, "isError"))
			add_call(c, json_object_get(c->calls, id));
		json_object_del(c->calls, id);
	} else if (json_get_equals(event, "type", "tool_use_start") &&
	    (json_get_equals(event, "name", "edit") ||
		json_get_equals(event, "name", "write"))) {
		if (json_object_size(c->calls) < OPEN_CALLS_MAX)
			json_object_set(c->calls, id, event);
		else
			c->shown.truncated = true;
	}
}

json_t *
card_json(const struct card *c)
{
	const struct tally *t = c->was_told ? &c->told : &c->shown;
	const char *path;
	json_t *edits;

	if (json_object_size(t->files) == 0)
		return NULL;

	json_t *files = json_array();
	json_object_foreach (t->files, path, edits)
		json_array_append_new(files,
		    json_pack("{s:s,s:O}", "path", path, "edits", edits));
	return json_pack("{s:b,s:b,s:o}", "partial", true, "truncated",
	    t->truncated, "files", files);
}
