#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "import/values.h"

#define TIME_MAX 253402300799999

int64_t
time_of(const json_t *object, const char *key, int64_t otherwise)
{
	const json_t *value = json_object_get(object, key);
	int64_t ms = json_is_integer(value) ?
	    json_integer_value(value) :
	    timestamp_parse(json_string_value(value) ?: "");

	return ms >= 0 && ms <= TIME_MAX ? ms : otherwise;
}

json_t *
object_in(const json_t *object, const char *key)
{
	const char *text = json_get_string(object, key) ?: "";
	error_auto err = { 0 };
	json_auto_t *value = json_parse(text, strlen(text), &err);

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
