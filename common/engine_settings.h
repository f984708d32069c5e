/*
 * The [engine.NAME] sections of muster.conf. Their names are the operator's,
 * so they are kept apart from the table of settings, as one text with a line
 * "NAME.KEY=VALUE" for each. A later line overrides an earlier one.
 */
#ifndef COMMON_ENGINE_SETTINGS_H
#define COMMON_ENGINE_SETTINGS_H

#include <stdbool.h>

#include "common/error.h"

#define ENGINE_SECTION "engine."

/* In the data directory, with a folder for each engine that is installed. */
#define ENGINES "engines"

/* In homes/, this and an engine's name is the home that holds its login. */
#define ENGINE_HOME "engine."

/* The model that stands for an engine's own login, alone or before ":MODEL". */
#define ENGINE_LOGIN "login"

#define ENGINE_VERSION_PATTERN "^[A-Za-z0-9][A-Za-z0-9.+-]{0,63}$"
#define ENGINE_VERSION_WANTED "a version such as 1.2.3, or a tag such as latest"
#define HOST_LIST_PATTERN "^[][A-Za-z0-9*:/_., -]*$"
#define HOST_LIST_WANTED "hosts as for --allow-host, with commas between them"

bool engine_model_is_login(const char *);

/* Checks a setting "NAME.KEY", and adds it to *lines. */
int engine_settings_add(
    char **lines, const char *name, const char *value, struct error *);

/* For the caller to free; NULL if it is not set. */
char *engine_settings_get(
    const char *lines, const char *engine, const char *key);

#endif
