#include <stdlib.h>
#include <string.h>

#include "api/frames.h"
#include "common/alloc.h"
#include "mgmtd/import.h"

#define PAGE_ROWS 1000

/* Of a page without its bodies, which no blob can carry. */
#define PAGE_FIELDS_MAX (2 * RECORD_MAX)

void
imports_mark(struct exchange *x)
{
	exchange_ask_take(
	    x, "import.mark", json_copy(x->body), exchange_reply_head);
}

void
imports_check_agent(struct exchange *x)
{
	exchange_ask_take(
	    x, "import.check_agent", json_copy(x->body), exchange_reply_ok);
}

void
imports_add_agent(struct exchange *x)
{
	exchange_ask_take(
	    x, "import.agent", json_copy(x->body), exchange_reply_ok);
}

void
imports_add_channel(struct exchange *x)
{
	exchange_ask_take(
	    x, "import.channel", json_copy(x->body), exchange_reply_ok);
}

/* False if it has replied. */
static bool
names_conversation(struct exchange *x)
{
	error_auto err = { 0 };

	if (conversation_id_check(json_get_string(x->body, "id") ?: "", &err) ==
	    0)
		return true;
	exchange_fail(x, 0, &err);
	return false;
}

void
imports_begin(struct exchange *x)
{
	if (names_conversation(x))
		exchange_ask_take(
		    x, "import.begin", json_copy(x->body), exchange_reply_head);
}

static json_t *
about_draft(const struct exchange *x, const char *key, json_t *value)
{
	char *end;
	json_int_t draft = strtoll(x->args[0], &end, 10);

	return json_pack(
	    "{s:I,s:O}", "draft", *end == '\0' ? draft : 0, key, value);
}

void
imports_finish(struct exchange *x)
{
	if (names_conversation(x))
		exchange_ask_take(x, "import.finish",
		    about_draft(x, "conversation", x->body), exchange_reply_ok);
}

/* Moves each row's body to texts, and leaves its index there in its place. */
static int
detach_bodies(json_t *rows, json_t *texts, struct error *err)
{
	json_t *row;
	size_t i;

	if (!json_is_array(rows) || json_array_size(rows) > PAGE_ROWS)
		return fail(err, ERR_INVALID,
		    "rows must be an array of at most %d", PAGE_ROWS);
	json_array_foreach (rows, i, row) {
		const json_t *body = json_object_get(row, "body");

		if (body == NULL)
			continue;
		if (json_object_size(body) == 0)
			return fail(err, ERR_INVALID,
			    "row %zu: body must be an object with members", i);

		char_auto *text = json_text(body);
		json_object_set_new(row, "body",
		    json_integer((json_int_t)json_array_size(texts)));
		json_array_append_new(texts, json_string_nocheck(text));
	}

	char_auto *rest = json_text(rows);
	if (strlen(rest) > PAGE_FIELDS_MAX)
		return fail(err, ERR_INVALID,
		    "a page is limited to %zu KiB, apart from its bodies",
		    PAGE_FIELDS_MAX >> 10);
	return 0;
}

void
imports_add_rows(struct exchange *x)
{
	json_t *rows = json_object_get(x->body, "rows"), *text;
	json_auto_t *texts = json_array();
	error_auto err = { 0 };
	size_t i;

	if (detach_bodies(rows, texts, &err) < 0) {
		exchange_fail(x, 0, &err);
		return;
	}

	struct part *parts = xcalloc(json_array_size(texts), sizeof(*parts));
	json_array_foreach (texts, i, text)
		parts[i] = part_of_string(json_string_value(text));
	exchange_ask_parts_take(x, "import.rows", about_draft(x, "rows", rows),
	    parts, json_array_size(texts), exchange_reply_ok);
	free(parts);
}
