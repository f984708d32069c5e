#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "channeld/channels/markup_source.h"
#include "common/alloc.h"
#include "common/buffer.h"

/* The bytes that md4c may read again: for each of the source, and besides. */
#define REREAD_MAX 64
#define REREAD_FREE (128 * 1024 * 1024)

#define HIDDEN_LOW_LINE '\xfe'
#define HIDDEN_TILDE '\xff'
#define TRAILING "?!.,:;_~)\"'"

#define MARGIN " \t>"
#define CONTAINER_MARKS MARGIN "-+*0123456789.)"

static const char *
next_line(const char *line)
{
	line += strcspn(line, "\r\n");
	line += *line == '\r';
	return line + (*line == '\n');
}

static bool
has_only(const char *line, const char *these)
{
	return strchr("\r\n", line[strspn(line, these)]) != NULL;
}

static bool
has(const char *line, char c)
{
	return memchr(line, c, strcspn(line, "\r\n")) != NULL;
}

/* A line that starts a list item is none. */
static bool
is_underline(const char *line)
{
	line += strspn(line, MARGIN);
	return has_only(line, " \t|:-") && has(line, '|') && has(line, '-') &&
	    strncmp(line, "- ", 2) != 0;
}

/* *open is the fence of the code block that the line is in, or NULL. */
static void
follow_fences(const char *line, const char **open)
{
	const char *fence = line +
	    strspn(line, *open ? MARGIN : CONTAINER_MARKS);
	const char *mark = *fence == '~' ? "~" : "`";
	size_t size = strspn(fence, mark);

	if (size < 3)
		return;
	if (*open == NULL) {
		if (*fence == '~' || !has(fence + size, '`'))
			*open = fence;
	} else if (**open == *fence && size >= strspn(*open, mark) &&
	    has_only(fence + size, " \t"))
		*open = NULL;
}

static void
add_underline(struct evbuffer *out, const char *line, const char *end)
{
	while (line < end) {
		size_t dashes = strspn(line, "-");

		if (dashes > 0)
			buffer_add_string(out, "---");
		else
			evbuffer_add(out, line, 1);
		line += dashes > 0 ? dashes : 1;
	}
}

/* Four blanks may start a code block, which must stay as it is. */
static bool
heads_table(const char *line, const char *next)
{
	return strspn(line, " ") < 4 && *line != '\t' && has(line, '|') &&
	    is_underline(next);
}

char *
source_mend_tables(const char *line)
{
	buffer_auto *out = evbuffer_new();
	const char *fence = NULL;
	bool in_table = false;

	for (const char *next; *line != '\0'; line = next) {
		next = next_line(line);
		follow_fences(line, &fence);
		in_table = in_table && !has_only(line, MARGIN);
		if (fence != NULL || in_table || !heads_table(line, next)) {
			evbuffer_add(out, line, (size_t)(next - line));
			continue;
		}
		in_table = true;
		evbuffer_add(out, line, strspn(line, MARGIN));
		buffer_add_string(out, "\r\n");
		evbuffer_add(out, line, (size_t)(next - line));
		line = next;
		next = next_line(line);
		add_underline(out, line, next);
	}
	return buffer_string(out);
}

void
source_hide_address_marks(char *s)
{
	while (*s != '\0') {
		char *end = s, *last;

		if (strncmp(s, "://", 3) != 0 && strncmp(s, "www.", 4) != 0) {
			s++;
			continue;
		}
		while (isgraph((unsigned char)*end) && !strchr("<>]`|*", *end))
			end++;
		for (last = end; last > s && strchr(TRAILING, last[-1]);)
			last--;
		for (s++; s < last; s++)
			if (s[-1] != '\\' && (*s == '_' || *s == '~'))
				*s = *s == '_' ? HIDDEN_LOW_LINE : HIDDEN_TILDE;
		s = end;
	}
}

char *
source_show_address_marks(const char *bytes, size_t size)
{
	char *copy = xstrndup(bytes, size);

	for (char *s = copy; *s != '\0'; s++)
		if (*s == HIDDEN_LOW_LINE || *s == HIDDEN_TILDE)
			*s = *s == HIDDEN_TILDE ? '~' : '_';
	return copy;
}

/*
 * md4c may read a paragraph again for each link that it tries there, and goes
 * through the open lists at each line.
 */
bool
source_is_affordable(const char *source)
{
	uint64_t reread = 0, links = 0, lines = 0, deepest = 0;
	const char *paragraph = source, *line = source;

	for (const char *next; *line != '\0'; line = next, lines++) {
		size_t depth = strspn(line, CONTAINER_MARKS);

		next = next_line(line);
		deepest = depth > deepest ? depth : deepest;
		for (const char *s = line; s < next; s++)
			links += *s == ']';
		if (has_only(line, " \t") || *next == '\0') {
			reread += links * (uint64_t)(next - paragraph);
			paragraph = next;
			links = 0;
		}
	}
	return reread + deepest * lines <=
	    REREAD_MAX * (uint64_t)(line - source) + REREAD_FREE;
}
