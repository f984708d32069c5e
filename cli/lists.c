#include <string.h>

#include "cli/lists.h"
#include "common/alloc.h"

json_t *
lists_read_text(const char *value, struct error *err)
{
	return json_string(value);
}

static char *
item_text(const struct list *l, const json_t *item)
{
	return l->text != NULL ? l->text(item) :
				 xstrdup(json_string_value(item));
}

static char *
text_name(const struct list *l, const char *text)
{
	return l->name != NULL ? l->name(text) : xstrdup(text);
}

static char *
item_name(const struct list *l, const json_t *item)
{
	char_auto *text = item_text(l, item);

	return text_name(l, text);
}

/* The size of items if none has this name. */
static size_t
position(const struct list *l, const json_t *items, const char *name)
{
	const json_t *item;
	size_t i;

	json_array_foreach (items, i, item) {
		char_auto *other = item_name(l, item);

		if (strcmp(other, name) == 0)
			break;
	}
	return i;
}

static int
add(const struct list *l, json_t *items, const char *value, struct error *err)
{
	json_auto_t *item = l->read(value, err);

	if (item == NULL)
		return -1;

	char_auto *name = item_name(l, item);
	if (json_array_set(items, position(l, items, name), item) < 0)
		json_array_append(items, item);
	return 0;
}

/* First as it is typed, since a directory that has gone cannot be read. */
static int
drop(const struct list *l, json_t *items, const char *value, struct error *err)
{
	char_auto *typed = text_name(l, value);
	error_auto unreadable = { 0 };

	if (json_array_remove(items, position(l, items, typed)) == 0)
		return 0;

	json_auto_t *item = l->read(value, &unreadable);
	char_auto *name = item != NULL ? item_name(l, item) : xstrdup(typed);
	if (json_array_remove(items, position(l, items, name)) == 0)
		return 0;
	return fail(err, ERR_NOT_FOUND,
	    "there is no --%s %s to remove; 'show' lists what there is",
	    l->flag, typed);
}

static json_t *
list_in(const struct list *l, const json_t *config)
{
	return json_object_get(
	    l->parent ? json_object_get(config, l->parent) : config, l->key);
}

/* The list in changes, which starts as a copy of the configuration's. */
static json_t *
items_of(const struct list *l, const json_t *config, json_t *changes)
{
	const char *top = l->parent != NULL ? l->parent : l->key;

	if (json_object_get(changes, top) == NULL)
		json_object_set_new(changes, top,
		    json_deep_copy(json_object_get(config, top)) ?:
			l->parent != NULL ? json_object() :
					    json_array());
	if (list_in(l, changes) == NULL)
		json_object_set_new(
		    json_object_get(changes, top), l->key, json_array());
	return list_in(l, changes);
}

static int
clear(const struct list *l, const char *flag, const json_t *config,
    json_t *changes, struct error *err)
{
	while (l->flag != NULL && strcmp(l->flag, flag) != 0)
		l++;
	if (l->flag == NULL)
		return fail(err, ERR_INVALID,
		    "--clear takes the name of a flag that adds to a list, "
		    "such as mount");
	return json_array_clear(items_of(l, config, changes));
}

int
lists_edit(const struct list *lists, const struct command *c,
    const json_t *config, json_t *changes, struct error *err)
{
	const struct item *i, *end = c->items + c->nitems;

	for (i = c->items; i < end; i++)
		if (strcmp(i->flag, "clear") == 0 &&
		    clear(lists, i->value, config, changes, err) < 0)
			return -1;
	for (i = c->items; i < end; i++)
		for (const struct list *l = lists; l->flag != NULL; l++)
			if (strcmp(i->flag, l->flag) == 0 &&
			    (i->removed ? drop : add)(l,
				items_of(l, config, changes), i->value,
				err) < 0)
				return -1;
	return 0;
}

void
lists_spell(const struct list *l, json_t *config)
{
	for (; l->flag != NULL; l++) {
		json_t *items = list_in(l, config), *item;
		size_t i;

		json_array_foreach (items, i, item) {
			char_auto *text = item_text(l, item);

			json_array_set_new(items, i, json_string(text));
		}
	}
}
