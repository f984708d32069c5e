#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "journald/engines/options.h"

#define COMMAND_WORDS_MAX 256
#define WORD_BYTES_MAX 256

static bool
is_command(const json_t *words)
{
	for (size_t i = 0; i < json_array_size(words); i++)
		if (!json_is_string(json_array_get(words, i)))
			return false;
	return json_string_length(json_array_get(words, 0)) > 0 &&
	    json_array_size(words) <= COMMAND_WORDS_MAX;
}

static bool
is_flag(const json_t *value)
{
	return json_is_boolean(value);
}

static bool
is_word(const json_t *value)
{
	return json_string_length(value) > 0 &&
	    json_string_length(value) <= WORD_BYTES_MAX;
}

static const struct option {
	const char *name;
	const char *protocol; /* NULL for every one */
	bool (*holds)(const json_t *);
	const char *wanted;
} known[] = {
	{ "command", NULL, is_command, "an array of 1 to 256 strings" },
	{ "ask", NULL, is_flag, "true or false" },
	{ "mode", "acp", is_word, "a string of 1 to 256 bytes" },
	{ "instructionsFlag", "acp", is_word, "a string of 1 to 256 bytes" },
};

static const struct option *
find(const json_t *engine, const char *name)
{
	for (const struct option *o = known; o < known + nitems(known); o++)
		if (strcmp(o->name, name) == 0 &&
		    (o->protocol == NULL ||
			json_get_equals(engine, "protocol", o->protocol)))
			return o;
	return NULL;
}

json_t *
options_for(const json_t *engine)
{
	json_t *names = json_array();

	for (size_t i = 0; i < nitems(known); i++)
		if (!json_get_equals(engine, "name", "native") &&
		    find(engine, known[i].name) != NULL)
			json_array_append_new(
			    names, json_string(known[i].name));
	return names;
}

/* A plain engine reads the spec itself, and so may have options of its own. */
int
options_check(const json_t *engine, json_t *options, struct error *err)
{
	const char *name = json_get_string(engine, "name"), *key;
	json_t *value;

	json_object_foreach (options, key, value) {
		const struct option *o = find(engine, key);

		if (o == NULL && !json_get_equals(engine, "protocol", "plain"))
			return fail(err, ERR_INVALID,
			    "engine %s has no option %.64s; `muster engine "
			    "show "
			    "%s` lists them",
			    name, key, name);
		if (o != NULL && !o->holds(value))
			return fail(err, ERR_INVALID,
			    "engineOptions.%s must be %s", key, o->wanted);
	}
	if (json_object_get(options, "command") == NULL &&
	    json_get_string(engine, "package") == NULL &&
	    json_array_size(json_object_get(engine, "command")) == 0)
		return fail(err, ERR_INVALID,
		    "engine %s needs engineOptions.command", name);
	return 0;
}
