#include <string.h>

#include "common/alloc.h"
#include "common/engine_settings.h"
#include "common/text.h"

#define LINES_MAX 16384 /* bytes; all settings must fit one control message */
#define WORDS_OF(word) "^((" word ")([ ,]+|$))*$"

static const struct {
	const char *key, *pattern, *wanted;
} keys[] = {
	{ "protocol", "^(acp|claude|codex|pi|plain|zcode)$",
	    "acp, claude, codex, pi, plain or zcode" },
	{ "command", "[^ ]", "a program and its arguments" },
	{ "arguments", "^", "the arguments that make it speak its protocol" },
	{ "login", "^", "the arguments that make it log in" },
	{ "package", "^(@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*$",
	    "the name of an npm package" },
	{ "version", ENGINE_VERSION_PATTERN, ENGINE_VERSION_WANTED },
	{ "hosts", HOST_LIST_PATTERN, HOST_LIST_WANTED },
	{ "login_hosts", HOST_LIST_PATTERN, HOST_LIST_WANTED },
	{ "apis", WORDS_OF("anthropic|openai-chat|openai-responses|gemini"),
	    "some of anthropic, openai-chat, openai-responses and gemini" },
	{ "tiers", WORDS_OF("plan|workspace|full"),
	    "some of plan, workspace and full" },
};

static bool
is_name(const char *name)
{
	return text_matches(name, "^[a-z][a-z0-9-]{0,31}$");
}

bool
engine_model_is_login(const char *model)
{
	return strcmp(model, ENGINE_LOGIN) == 0 ||
	    strncmp(model, ENGINE_LOGIN ":", strlen(ENGINE_LOGIN ":")) == 0;
}

int
engine_settings_add(
    char **lines, const char *name, const char *value, struct error *err)
{
	char_auto *engine = xstrndup(name, strcspn(name, "."));
	const char *key = name + strlen(engine) + (strchr(name, '.') != NULL);
	size_t i = 0;

	if (!is_name(engine) || strcmp(engine, "native") == 0)
		return fail(err, ERR_INVALID,
		    "a section is [engine.NAME], with a name other than native "
		    "of up to 32 small letters, digits and dashes");
	while (i < nitems(keys) && strcasecmp(key, keys[i].key) != 0)
		i++;
	if (i == nitems(keys))
		return fail(err, ERR_NOT_FOUND,
		    "unknown setting engine.%s; muster-engines(7) lists them",
		    name);
	if (!text_valid(value, strlen(value)) || text_has_control(value) ||
	    !text_matches(value, keys[i].pattern))
		return fail(err, ERR_INVALID,
		    "engine.%s must be %s, not \"%s\"", name, keys[i].wanted,
		    value);

	char_auto *before = *lines;
	*lines = xasprintf("%s%s.%s=%s\n", before, engine, keys[i].key, value);
	if (strlen(*lines) > LINES_MAX)
		return fail(err, ERR_INVALID,
		    "the [engine.NAME] sections are limited to %d KiB in all",
		    LINES_MAX / 1024);
	return 0;
}

char *
engine_settings_get(const char *lines, const char *engine, const char *key)
{
	char_auto *start = xasprintf("%s.%s=", engine, key);
	const char *found = NULL;

	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		if (strncmp(lines, start, strlen(start)) == 0)
			found = lines + strlen(start);
	return found != NULL ? xstrndup(found, strcspn(found, "\n")) : NULL;
}
