#include <string.h>
#include <unistr.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/markdown.h"
#include "common/text.h"
#include "common/yaml.h"

#define BOM "\xef\xbb\xbf"
#define SPACES " \t\n"

static char *
plain_text(const char *bytes, size_t size, size_t *line, struct error *err)
{
	const char *bad = (const char *)u8_check((const uint8_t *)bytes, size);
	size_t from = size >= 3 && memcmp(bytes, BOM, 3) == 0 ? 3 : 0;

	if (bad != NULL || (bad = memchr(bytes, '\0', size)) != NULL) {
		*line = text_line_at(bytes, (size_t)(bad - bytes));
		fail(
		    err, ERR_INVALID, "it is not UTF-8 text; save it as UTF-8");
		return NULL;
	}

	char *text = xmalloc(size + 1), *end = text;
	for (size_t i = from; i < size; i++)
		if (bytes[i] != '\r' || i + 1 == size || bytes[i + 1] != '\n')
			*end++ = bytes[i];
	*end = '\0';
	return text;
}

char *
markdown_text(const char *bytes, size_t size, size_t *line, struct error *err)
{
	char_auto *text = plain_text(bytes, size, line, err);

	return text != NULL ? text_trim(text) : NULL;
}

static json_t *
parse(const char *yaml, size_t size, size_t *line, struct error *err)
{
	json_t *fields = yaml_read(yaml, size, YAML_ALL_TEXT, line, err);

	if (fields == NULL)
		fail(err, ERR_INVALID, "its front matter is not valid: %s",
		    err->msg);
	return fields;
}

/* Where the value starts, if it is meant as prose and is not valid as YAML. */
static const char *
loose_value(const char *entry)
{
	const char *value = entry + strcspn(entry, ":#\n");
	error_auto err = { 0 };
	size_t line;

	if (strncmp(value, ": ", 2) != 0)
		return NULL;
	value += 1 + strspn(value + 1, " \t");
	if (strchr("\"'|>{#\n", *value) != NULL ||
	    (*value == '[' && strchr(value, ']') == NULL))
		return NULL;

	json_auto_t *fields = parse(entry, strlen(entry), &line, &err);
	return fields == NULL ? value : NULL;
}

static void
add_quoted(struct evbuffer *out, const char *value)
{
	size_t size = strlen(value);

	while (strchr(" \t\n", value[size - 1]) != NULL)
		size--;
	buffer_add_string(out, "'");
	for (size_t i = 0; i < size; i++) {
		evbuffer_add(out, value + i, 1);
		if (value[i] == '\'')
			evbuffer_add(out, value + i, 1);
	}
	evbuffer_add_printf(out, "'%s", value + size);
}

/* Every line keeps its number. An entry takes in the indented lines below it.
 */
static char *
quote_loose_values(const char *yaml)
{
	buffer_auto *out = evbuffer_new();

	for (const char *end = yaml; *yaml != '\0'; yaml = end) {
		do
			end = strchr(end, '\n') + 1;
		while (*end == ' ' || *end == '\t' || *end == '\n');

		char_auto *entry = xstrndup(yaml, (size_t)(end - yaml));
		const char *value = loose_value(entry);
		evbuffer_add(out, entry,
		    value ? (size_t)(value - entry) : strlen(entry));
		if (value != NULL)
			add_quoted(out, value);
	}
	return buffer_string(out);
}

static bool
is_fence(const char *line)
{
	return strncmp(line, "---", 3) == 0 &&
	    strchr("\n", line[3 + strspn(line + 3, " \t")]) != NULL;
}

static json_t *
document_take(json_t *fields, const char *body)
{
	char_auto *trimmed = text_trim(body);

	return json_pack("{s:o,s:s}", "fields", fields, "body", trimmed);
}

json_t *
markdown_read(const char *bytes, size_t size, size_t *line, struct error *err)
{
	char_auto *text = plain_text(bytes, size, line, err);

	if (text == NULL)
		return NULL;

	char *start = text + strspn(text, " \t\n"), *end = start;
	if (!is_fence(start))
		return document_take(json_object(), text);
	while ((end = strchr(end, '\n')) != NULL && !is_fence(++end))
		continue;
	if (end == NULL) {
		*line = text_line_at(text, (size_t)(start - text));
		fail(err, ERR_INVALID, "its front matter has no closing ---");
		return NULL;
	}

	/* With the first fence blank, YAML's lines are the file's. */
	memset(start, ' ', strcspn(start, "\n"));
	char_auto *yaml = xstrndup(text, (size_t)(end - text));
	error_auto strict = { 0 };
	json_t *fields = parse(yaml, strlen(yaml), line, &strict);
	if (fields == NULL) {
		char_auto *quoted = quote_loose_values(yaml);

		fields = parse(quoted, strlen(quoted), line, err);
	}
	return fields != NULL ?
	    document_take(fields, end + strcspn(end, "\n")) :
	    NULL;
}

/* An item ends at a comma or a space, unless its arguments are there. */
static size_t
item_length(const char *item)
{
	const char *c = item;

	for (int depth = 0; *c != '\0'; c++) {
		size_t spaces = strspn(c, SPACES);

		if (depth <= 0 &&
		    (*c == ',' || (spaces > 0 && c[spaces] != '(')))
			break;
		depth += (*c == '(') - (*c == ')');
		c += spaces > 0 ? spaces - 1 : 0;
	}
	return (size_t)(c - item);
}

json_t *
markdown_list(const json_t *field)
{
	buffer_auto *joined = evbuffer_new();

	if (!json_is_string(field) && !json_is_array(field))
		return NULL;
	buffer_add_string(joined, json_string_value(field) ?: "");

	/* YAML cuts [a(b, c)] at the comma, so a list is put together first. */
	for (size_t i = 0; i < json_array_size(field); i++) {
		const char *item = json_string_value(json_array_get(field, i));

		if (item == NULL)
			return NULL;
		evbuffer_add_printf(joined, "%s%s", i > 0 ? ", " : "", item);
	}

	char_auto *text = buffer_string(joined);
	json_t *list = json_array();
	for (const char *c = text; *(c += strspn(c, "," SPACES)) != '\0';) {
		size_t length = item_length(c);

		json_array_append_new(list, json_stringn(c, length));
		c += length;
	}
	return list;
}
