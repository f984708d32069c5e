#include <string.h>

#include "cli/import/report.h"
#include "cli/output.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

/* Of the things that were left out for one reason. */
#define NAMES_SHOWN 10

json_t *
report_new(bool dry_run)
{
	return json_pack("{s:b,s:{},s:{},s:{},s:[],s:[]}", "dryRun", dry_run,
	    "imported", "updated", "unchanged", "leftOut", "notes");
}

void
report_count(json_t *report, const char *outcome, const char *kind)
{
	json_t *counts = json_object_get(report, outcome);

	json_object_set_new(
	    counts, kind, json_integer(json_get_integer(counts, kind) + 1));
}

static json_t *
clean(const char *text)
{
	return json_clean_string(text, strlen(text));
}

void
report_leave_out(json_t *report, const char *kind, const char *name,
    const char *why, bool failed)
{
	json_array_append_new(json_object_get(report, "leftOut"),
	    json_pack("{s:s,s:o,s:o,s:b}", "kind", kind, "name", clean(name),
		"why", clean(why), "failed", failed));
}

void
report_note(json_t *report, const char *fmt, ...)
{
	json_t *notes = json_object_get(report, "notes");
	va_list ap;

	va_start(ap, fmt);
	char_auto *text = xvasprintf(fmt, ap);
	va_end(ap);
	if (!json_lists(notes, text))
		json_array_append_new(notes, clean(text));
}

size_t
report_failures(const json_t *report)
{
	size_t count = 0, i;
	const json_t *item;

	json_array_foreach (json_object_get(report, "leftOut"), i, item)
		count += json_get_bool(item, "failed");
	return count;
}

static void
print_counts(const char *label, json_t *counts)
{
	buffer_auto *text = evbuffer_new();
	const json_t *count;
	const char *kind;

	json_object_foreach (counts, kind, count)
		evbuffer_add_printf(text, "%s%lld %s%s",
		    evbuffer_get_length(text) > 0 ? ", " : "",
		    json_integer_value(count), kind,
		    json_integer_value(count) > 1 ? "s" : "");

	char_auto *list = buffer_string(text);
	if (*list != '\0')
		output_line("%s: %s.", label, list);
}

static void
print_group(const char *why, const json_t *items)
{
	size_t count = json_array_size(items);
	buffer_auto *text = evbuffer_new();

	for (size_t i = 0; i < count && i < NAMES_SHOWN; i++)
		evbuffer_add_printf(text, "%s%s %s", i > 0 ? ", " : "",
		    json_get_string(json_array_get(items, i), "kind"),
		    json_get_string(json_array_get(items, i), "name"));
	if (count > NAMES_SHOWN)
		evbuffer_add_printf(text, " and %zu more, which --json lists",
		    count - NAMES_SHOWN);

	char_auto *names = buffer_string(text);
	output_line("  %s: %s", names, why);
}

static void
print_left_out(const char *title, const json_t *report, bool failed)
{
	json_auto_t *groups = json_object();
	const char *why;
	json_t *item;
	size_t i;

	json_array_foreach (json_object_get(report, "leftOut"), i, item) {
		if (json_get_bool(item, "failed") != failed)
			continue;
		why = json_get_string(item, "why");
		if (json_object_get(groups, why) == NULL)
			json_object_set_new(groups, why, json_array());
		json_array_append(json_object_get(groups, why), item);
	}
	if (json_object_size(groups) > 0)
		output_line("%s:", title);
	json_object_foreach (groups, why, item)
		print_group(why, item);
}

void
report_print(const json_t *report)
{
	bool dry = json_get_bool(report, "dryRun");
	json_t *imported = json_object_get(report, "imported");
	json_t *updated = json_object_get(report, "updated"), *note;
	size_t i;

	if (json_object_size(imported) + json_object_size(updated) == 0)
		output_line("Nothing new to import.");
	print_counts(dry ? "Would import" : "Imported", imported);
	print_counts(dry ? "Would update" : "Updated", updated);
	print_counts("Imported before", json_object_get(report, "unchanged"));
	print_left_out("Left out", report, false);
	print_left_out("Left out because of a fault", report, true);
	json_array_foreach (json_object_get(report, "notes"), i, note) {
		if (i == 0)
			output_line("Notes:");
		output_line("  %s", json_string_value(note));
	}
	if (dry)
		output_line("This was a dry run, and changed nothing.");
}
