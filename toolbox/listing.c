#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "toolbox/listing.h"

static int
by_name(const void *left, const void *right)
{
	const char *a = *(char *const *)left, *b = *(char *const *)right;
	int order = strcasecmp(a, b);

	return order != 0 ? order : strcmp(a, b);
}

void
listing_sort(struct listing *l)
{
	if (l->kept > 1)
		qsort(l->names, l->kept, sizeof(char *), by_name);
	while (l->kept > l->limit)
		free(l->names[--l->kept]);
}

void
listing_add(struct listing *l, const char *name)
{
	if (l->names == NULL)
		l->names = xcalloc(2 * l->limit, sizeof(char *));
	if (l->kept == 2 * l->limit)
		listing_sort(l);
	l->names[l->kept++] = xstrdup(name);
	l->total++;
}

void
listing_write(struct listing *l, struct result *r)
{
	listing_sort(l);
	for (size_t i = 0; i < l->kept; i++) {
		char_auto *name = listing_escape(l->names[i]);

		result_printf(r, "%s\n", name);
	}
	if (l->total > l->kept)
		result_note(r, "The first %zu of %zu. %s", l->kept, l->total,
		    l->limit < EXCERPT_LINES ?
			"Raise limit, or ask for less, to see the others." :
			"Ask for less to see the others.");
}

void
listing_clear(struct listing *l)
{
	while (l->kept > 0)
		free(l->names[--l->kept]);
	free(l->names);
	l->names = NULL;
}

char *
listing_escape(const char *name)
{
	char *escaped = xmalloc(2 * strlen(name) + 1), *end = escaped;

	for (; *name != '\0'; name++)
		if (*name == '\n')
			end = stpcpy(end, "\\n");
		else
			*end++ = *name;
	*end = '\0';
	return escaped;
}
