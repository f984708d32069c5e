#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/text.h"

#define ESCAPE_SIZE 6 /* \uXXXX */

void
json_init(void)
{
	json_set_alloc_funcs(xmalloc, free);
}

/* The UTF-16 unit that an escape at p names, or -1. */
static long
escaped_unit(const char *p, const char *end)
{
	char digits[5] = { 0 };

	if (end - p < ESCAPE_SIZE || p[0] != '\\' || p[1] != 'u')
		return -1;
	memcpy(digits, p + 2, 4);
	if (strspn(digits, "0123456789abcdefABCDEF") != 4)
		return -1;
	return strtol(digits, NULL, 16);
}

static void
replace_bad_escapes(char *p, const char *end)
{
	while (p < end && (p = memchr(p, '\\', (size_t)(end - p))) != NULL) {
		long unit = escaped_unit(p, end);

		if (unit >> 10 == 0xd800 >> 10 &&
		    escaped_unit(p + ESCAPE_SIZE, end) >> 10 == 0xdc00 >> 10)
			p += ESCAPE_SIZE;
		else if (unit == 0 || (unit >= 0xd800 && unit <= 0xdfff))
			memcpy(p + 2, (char[]){ 'f', 'f', 'f', 'd' }, 4);
		p += end - p > 1 ? 2 : 1;
	}
}

static bool
deeper_than(json_t *value, int depth)
{
	const char *key;
	json_t *inner;
	size_t i;

	if (depth < 0)
		return true;
	json_array_foreach (value, i, inner)
		if (deeper_than(inner, depth - 1))
			return true;
	json_object_foreach (value, key, inner)
		if (deeper_than(inner, depth - 1))
			return true;
	return false;
}

bool
json_is_shallow(const json_t *value)
{
	return !deeper_than((json_t *)value, JSON_DEPTH_MAX);
}

json_t *
json_parse(const char *text, size_t size, struct error *err)
{
	char_auto *copy = NULL;
	const char *nul = size > 0 ? memchr(text, '\0', size) : NULL;
	json_error_t je;

	/* jansson skips one that follows a number or a word. */
	if (nul != NULL) {
		fail(err, ERR_INVALID, "invalid JSON at byte %td: a NUL byte",
		    nul - text + 1);
		return NULL;
	}
	if (size > 0 && memmem(text, size, "\\u", 2) != NULL) {
		text = copy = memcpy(xmalloc(size), text, size);
		replace_bad_escapes(copy, copy + size);
	}
	json_t *value = json_loadb(
	    size ? text : "", size, JSON_DECODE_ANY, &je);
	if (value == NULL) {
		/* What follows "near" quotes the input, which may be secret. */
		char *quote = strstr(je.text, " near ");

		if (quote != NULL)
			*quote = '\0';
		fail(err, ERR_INVALID, "invalid JSON at byte %d: %s",
		    je.position, je.text);
	} else if (!json_is_shallow(value)) {
		fail(err, ERR_INVALID, "the JSON is nested more than %d deep",
		    JSON_DEPTH_MAX);
		json_decref(value);
		return NULL;
	}
	return value;
}

/* The length of the string, number or other byte that text starts with. */
static size_t
token_size(const char *text)
{
	size_t n = 1;

	if (*text != '"')
		return strspn(text, "+-.0123456789eE") ?: 1;
	while (text[n] != '\0' && text[n] != '"')
		n += text[n] == '\\' && text[n + 1] != '\0' ? 2 : 1;
	return n + (text[n] == '"');
}

static bool
overflows(const char *token, size_t size)
{
	errno = 0;
	return strspn(token, "-0123456789") == size &&
	    strtoll(token, NULL, 10) != 0 && errno == ERANGE;
}

json_t *
json_parse_leniently(const char *text, size_t size, struct error *err)
{
	error_auto strict = { 0 };
	json_t *value = json_parse(text, size, &strict);

	if (value != NULL)
		return value;

	char_auto *clean = text_clean(text, size);
	buffer_auto *mended = evbuffer_new();
	size_t n;
	for (const char *c = clean; *c != '\0'; c += n) {
		n = token_size(c);
		evbuffer_add(mended, c, n);
		if (overflows(c, n))
			buffer_add_string(mended, ".0");
	}
	return json_parse(
	    buffer_bytes(mended), evbuffer_get_length(mended), err);
}

/* The key that was read last, at a place in the format. */
static const char *
key_at(const char *fmt, int position, va_list ap)
{
	const char *key = NULL;

	for (int i = 0; i < position && fmt[i] != '\0'; i++)
		if (fmt[i] == 's' && (fmt[i + 1] == ':' || fmt[i + 1] == '?'))
			key = va_arg(ap, const char *);
		else if (strchr("s%biIfFoO", fmt[i]) != NULL)
			(void)va_arg(ap, void *);
	return key;
}

int
json_read(json_t *value, struct error *err, const char *fmt, ...)
{
	static const char surplus[] = "object item(s) left unpacked: ";
	json_error_t je;
	va_list ap;

	va_start(ap, fmt);
	int result = json_vunpack_ex(value, &je, 0, fmt, ap);
	va_end(ap);
	if (result == 0)
		return 0;

	const char *unknown = strstr(je.text, surplus);
	if (unknown != NULL)
		return fail(err, ERR_INVALID, "unknown key %s",
		    unknown + strlen(surplus));

	/* jansson does not say which member has the wrong type. */
	va_start(ap, fmt);
	const char *key = json_error_code(&je) == json_error_wrong_type ?
	    key_at(fmt, je.position, ap) :
	    NULL;
	va_end(ap);
	return fail(
	    err, ERR_INVALID, "%s%s%s", key ?: "", key ? ": " : "", je.text);
}

static int
add_to_buffer(const char *bytes, size_t size, void *buffer)
{
	return evbuffer_add(buffer, bytes, size);
}

void
json_write(struct evbuffer *out, const json_t *value)
{
	if (json_dump_callback(
		value, add_to_buffer, out, JSON_COMPACT | JSON_ENCODE_ANY) < 0)
		abort();
}

char *
json_text(const json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);

	if (text == NULL)
		abort();
	return text;
}

json_t *
json_clean_string(const char *bytes, size_t size)
{
	char_auto *text = text_clean(bytes, size);

	return json_string_nocheck(text);
}

const char *
json_get_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

json_int_t
json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool
json_get_bool(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

bool
json_get_equals(const json_t *object, const char *key, const char *value)
{
	const char *found = json_get_string(object, key);

	return found != NULL && strcmp(found, value) == 0;
}

bool
json_lists(const json_t *array, const char *wanted)
{
	const json_t *item;
	size_t i;

	json_array_foreach (array, i, item)
		if (json_is_string(item) &&
		    strcmp(json_string_value(item), wanted) == 0)
			return true;
	return false;
}

json_t *
json_words(const char *text, const char *gaps)
{
	json_t *list = json_array();

	while (*(text += strspn(text, gaps)) != '\0') {
		size_t length = strcspn(text, gaps);

		json_array_append_new(list, json_stringn(text, length));
		text += length;
	}
	return list;
}
