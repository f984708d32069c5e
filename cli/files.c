#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/site.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/json.h"

static const struct column columns[] = {
	{ .title = "TYPE", .key = "type" },
	{ .title = "BYTES", .key = "size" },
	{ .title = "NAME", .key = "name" },
	{ 0 },
};

static json_t *
fetch(const struct command *c, bool directory, struct error *err)
{
	json_auto_t *site = site_of(c, true, err);
	char_auto *path = site_query("/api/v1/files", site, c->operands[0]);
	json_auto_t *found = site != NULL ? client_get_path(err, path) : NULL;

	if (found == NULL ||
	    json_get_equals(found, "kind", "directory") == directory)
		return json_incref(found);
	fail(err, ERR_INVALID, "%s is a %s; use 'muster file %s'",
	    c->operands[0], directory ? "file" : "directory",
	    directory ? "show" : "list");
	return NULL;
}

static int
list(const struct command *c, struct error *err)
{
	json_auto_t *found = fetch(c, true, err);

	if (found == NULL)
		return -1;

	const json_t *entries = json_object_get(found, "entries");
	table_list(c, columns, entries, "the directory is empty");
	if (json_get_bool(found, "truncated"))
		output_note(
		    "these are only the first %zu", json_array_size(entries));
	return 0;
}

static int
write_image(const json_t *found, struct error *err)
{
	size_t size;
	char_auto *bytes = base64_decode(json_get_string(found, "data") ?: "",
	    sodium_base64_VARIANT_ORIGINAL, &size);

	if (bytes == NULL || isatty(STDOUT_FILENO))
		return fail(err, ERR_INVALID,
		    "it is an image; redirect the output to a file");
	fwrite(bytes, 1, size, stdout);
	return 0;
}

static int
show(const struct command *c, struct error *err)
{
	json_auto_t *found = fetch(c, false, err);
	const char *text = json_get_string(found, "text");

	if (found == NULL)
		return -1;
	if (c->json) {
		output_json(found);
		return 0;
	}
	if (json_get_equals(found, "kind", "image"))
		return write_image(found, err);
	if (text == NULL)
		return fail(err, ERR_INVALID,
		    "%s holds %lld bytes that are not text", c->operands[0],
		    json_get_integer(found, "size"));

	char_auto *shown = display_text(text);
	fputs(isatty(STDOUT_FILENO) ? shown : text, stdout);
	if (json_get_bool(found, "truncated"))
		output_note("this is only the start of its %lld bytes",
		    json_get_integer(found, "size"));
	return 0;
}

static void
print_lines(const char *mark, const char *text)
{
	char_auto *shown = display_text(text ?: "");

	for (const char *line = shown; *line != '\0';) {
		size_t length = strcspn(line, "\n");

		printf("%s%.*s\n", mark, (int)length, line);
		line += length + (line[length] == '\n');
	}
}

static void
print_card(const json_t *card)
{
	char_auto *time = display_time(
	    json_get_string(card, "startedAt") ?: "");
	const json_t *file, *edit;
	size_t i, j;

	output_line("Turn %s, %s%s", json_get_string(card, "turnId") ?: "",
	    time,
	    json_get_bool(card, "truncated") ? " (not all is shown)" : "");
	json_array_foreach (json_object_get(card, "files"), i, file) {
		output_line("=== %s", json_get_string(file, "path") ?: "");
		json_array_foreach (json_object_get(file, "edits"), j, edit) {
			output_line(
			    "@@ %s", json_get_string(edit, "operation") ?: "");
			print_lines("-", json_get_string(edit, "oldText"));
			print_lines("+", json_get_string(edit, "newText"));
			print_lines("", json_get_string(edit, "diffText"));
		}
	}
}

static int
changes(const struct command *c, struct error *err)
{
	json_auto_t *conversation = lookup_conversation(c->operands[0], err);
	json_auto_t *cards = json_array();
	size_t wanted = (size_t)command_number(c, "turns", 1);

	if (conversation == NULL)
		return -1;

	char_auto *route = client_path("/api/v1/conversations/%s/changes",
	    json_get_string(conversation, "id"));
	for (json_int_t before = 1LL << 52;
	     before != 0 && json_array_size(cards) < wanted;) {
		char_auto *path = xasprintf("%s?before=%lld&limit=%zu", route,
		    before, wanted - json_array_size(cards));
		json_auto_t *page = client_get_path(err, path);

		if (page == NULL)
			return -1;
		json_array_extend(cards, json_object_get(page, "items"));
		before = json_get_integer(page, "nextBefore");
	}
	if (c->json) {
		output_json(cards);
		return 0;
	}
	for (size_t i = json_array_size(cards); i-- > 0;)
		print_card(json_array_get(cards, i));
	if (output_flush(err) < 0)
		return -1;
	output_note("%swhat commands have written is not shown",
	    json_array_size(cards) == 0 ? "no turn has edited a file; " : "");
	return 0;
}

static const struct flag site_flags[] = { SITE_FLAGS, { 0 } };

static const struct flag changes_flags[] = {
	{ .name = "turns",
	    .value = "N",
	    .help = "Of so many turns that made changes (default 1)",
	    .max = 100 },
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "list",
	    .help = "List a directory",
	    .operands = { "[PATH]" },
	    .flags = site_flags,
	    .run = list,
	},
	{
	    .name = "show",
	    .help = "Print a file, without the secrets that it holds",
	    .operands = { "PATH" },
	    .flags = site_flags,
	    .run = show,
	},
	{
	    .name = "changes",
	    .help = "Print the edits of a conversation's latest turns",
	    .operands = { "CONVERSATION" },
	    .flags = changes_flags,
	    .run = changes,
	},
	{ 0 },
};

const struct noun file_noun = {
	.name = "file",
	.help = "Look at the files of a project or a conversation",
	.verbs = verbs,
};
