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

#define HOST_LIST_PATTERN "^[][A-Za-z0-9*:/_., -]*$"
#define HOST_LIST_WANTED "hosts as for --allow-host, with commas between them"

/* 1 to 32 small letters, digits and dashes, from a letter. */
bool engine_name_valid(const char *);

/* Checks a setting "NAME.KEY", and adds it to *lines. */
int engine_settings_add(
    char **lines, const char *name, const char *value, struct error *);

/* For the caller to free; NULL if it is not set. */
char *engine_settings_get(
    const char *lines, const char *engine, const char *key);

#endif
