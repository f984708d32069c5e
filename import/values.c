#include <ctype.h>
#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/id.h"
#include "import/values.h"

#define TIME_MAX 253402300799999
#define INTEGER_DIGITS 18 /* that always fit 64 bits */

int64_t
time_of(const json_t *object, const char *key, int64_t otherwise)
{
	const json_t *value = json_object_get(object, key);
	int64_t ms = json_is_integer(value) ?
	    json_integer_value(value) :
	    timestamp_parse(json_string_value(value) ?: "");

	return ms >= 0 && ms <= TIME_MAX ? ms : otherwise;
}

/* Of the string, the number or the one byte that is at p. */
static size_t
token_size(const char *p, size_t left)
{
	size_t n = 1;

	if (*p == '"') {
		while (n < left && p[n] != '"')
			n += p[n] == '\\' ? 2 : 1;
		return n < left ? n + 1 : left;
	}
	while (isdigit((unsigned char)*p) && n < left && p[n] != '\0' &&
	    strchr("0123456789.eE+-", p[n]) != NULL)
		n++;
	return n;
}

static bool
is_long_integer(const char *p, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!isdigit((unsigned char)p[i]))
			return false;
	return size > INTEGER_DIGITS;
}

json_t *
value_parse(const char *text, size_t size)
{
	error_auto err = { 0 };
	json_t *value = json_parse(text, size, &err);

	if (value != NULL)
		return value;

	buffer_auto *as_reals = evbuffer_new();
	for (size_t at = 0, n; at < size; at += n) {
		n = token_size(text + at, size - at);
		evbuffer_add(as_reals, text + at, n);
		if (is_long_integer(text + at, n))
			buffer_add_string(as_reals, ".0");
	}
	return json_parse(
	    buffer_bytes(as_reals), evbuffer_get_length(as_reals), &err);
}

/* A provider would refuse every later turn for one that is not base64. */
json_t *
image_of(const json_t *block, const char *type_key)
{
	const char *data = json_get_string(block, "data") ?: "";
	size_t size = 0;
	char_auto *bytes = base64_decode(
	    data, sodium_base64_VARIANT_ORIGINAL, &size);

	return json_pack("{s:s,s:s}", "mediaType",
	    json_get_string(block, type_key) ?: "", "data",
	    bytes != NULL ? data : "");
}

json_t *
object_in(const json_t *object, const char *key)
{
	const char *text = json_get_string(object, key) ?: "";
	json_auto_t *value = value_parse(text, strlen(text));

	return json_is_object(value) ? json_incref(value) : NULL;
}

json_t *
strings_of(const json_t *object, const char *key)
{
	json_t *strings = json_array(), *item;
	size_t i;

	json_array_foreach (json_object_get(object, key), i, item)
		if (json_is_string(item))
			json_array_append(strings, item);
	return strings;
}

bool
ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) &&
	    strcmp(text + strlen(text) - strlen(end), end) == 0;
}

char *
digest_of(const char *text, size_t digits)
{
	unsigned char hash[crypto_generichash_BYTES];
	char hex[2 * sizeof(hash) + 1];

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)text,
	    strlen(text), NULL, 0);
	return xstrndup(
	    sodium_bin2hex(hex, sizeof(hex), hash, sizeof(hash)), digits);
}
