/*
 * The lists in a configuration that flags edit an item at a time: --NAME ITEM
 * adds, --no-NAME ITEM removes, and --clear NAME empties.
 */
#ifndef CLI_LISTS_H
#define CLI_LISTS_H

#include <jansson.h>

#include "cli/command.h"

/* An array of these ends with a zeroed one. Each flag has .list set. */
struct list {
	const char *flag;
	const char *key;
	json_t *(*read)(const char *value, struct error *);

	/*
	 * Optional: what identifies an item, from its text, if not all of that.
	 * An item replaces the one of the same name.
	 */
	char *(*name)(const char *text);

	/* For items that are no strings: one as it would be typed. */
	char *(*text)(const json_t *item);

	const char *parent; /* the object that key is in, if not the top */
};

/* A read for items that are plain strings. */
json_t *lists_read_text(const char *value, struct error *);

/* Sets in changes each list that the command edits. config may be NULL. */
int lists_edit(const struct list *, const struct command *,
    const json_t *config, json_t *changes, struct error *);

/* Replaces the items in config by their texts. */
void lists_spell(const struct list *, json_t *config);

#endif
