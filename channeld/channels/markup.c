/* Chooses where each message ends. */
#include <unigbrk.h>

#include "channeld/channels/markup_read.h"
#include "channeld/channels/markup_write.h"
#include "common/alloc.h"
#include "common/buffer.h"

#define NO_BREAK_SPACE 0xa0

/* From the worst place to end a message to the best. */
enum boundary {
	AT_CHARACTER,
	AT_CLUSTER,
	AT_WORD,
	AT_LINE,
	AT_PARAGRAPH,
	BOUNDARIES,
};

struct splitter {
	const struct styled *text;
	const char *starts_cluster;
	const struct markup *markup;
	size_t limit;
};

static const struct markup plain = { .quote_line = "> ", .typed = true };

static size_t
skip_spaces(const struct styled *t, size_t at)
{
	while (at < t->size && styled_is_space(t, at))
		at++;
	return at;
}

/* There are only spaces from end to next. */
static enum boundary
boundary_between(const struct splitter *s, size_t end, size_t next)
{
	const struct styled *t = s->text;
	size_t lines = 0;

	if (!s->starts_cluster[next])
		return AT_CHARACTER;
	if (end == next || t->chars[end] == NO_BREAK_SPACE)
		return AT_CLUSTER;
	for (size_t at = end; at < next; at++)
		lines += t->chars[at] == '\n';
	if (lines == 0 || (t->looks[next - 1].styles & IN_HEADING_END))
		return AT_WORD;
	if (lines == 1 || (t->looks[end].styles & IN(STYLE_BLOCK)))
		return AT_LINE;
	return AT_PARAGRAPH;
}

/*
 * ends has the last boundary of each kind. One in the first quarter of what
 * fits would make a scrap of a message, and serves only to keep a word whole.
 */
static size_t
best_end(const size_t *ends, size_t start, size_t furthest)
{
	size_t last_word = 0;

	for (int kind = AT_PARAGRAPH; kind >= AT_WORD; kind--) {
		if (ends[kind] > start + (furthest - start) / 4)
			return ends[kind];
		if (ends[kind] > last_word)
			last_word = ends[kind];
	}
	if (last_word > 0)
		return last_word;
	return ends[AT_CLUSTER] > 0 ? ends[AT_CLUSTER] : furthest;
}

/* It is start if not even one character fits. */
static size_t
find_end(const struct splitter *s, size_t start)
{
	struct writer marked = {
		.markup = s->markup, .text = s->text, .next = start
	};
	struct writer bare = {
		.markup = &plain, .text = s->text, .next = start
	};
	size_t ends[BOUNDARIES] = { 0 }, end = start, next;

	while ((next = skip_spaces(s->text, end)) < s->text->size) {
		if (end > start)
			ends[boundary_between(s, end, next)] = end;
		writer_advance(&marked, next);
		writer_advance(&bare, next);
		if (!writer_fits(&marked, s->limit) ||
		    !writer_fits(&bare, s->limit))
			return best_end(ends, start, end);
		end = next + 1;
	}
	return end;
}

static json_t *
write_piece(
    const struct styled *t, const struct markup *m, size_t start, size_t end)
{
	buffer_auto *out = evbuffer_new();
	struct writer w = { .markup = m, .text = t, .next = start, .out = out };

	while (w.next < end)
		writer_advance(&w, skip_spaces(t, w.next));
	writer_end(&w);
	return json_stringn(buffer_bytes(out), evbuffer_get_length(out));
}

/* Where the line starts, if only its indentation lies before first. */
static size_t
with_indentation(const struct styled *t, size_t first)
{
	size_t at = first;

	while (at > 0 && t->chars[at - 1] != '\n' && styled_is_space(t, at - 1))
		at--;
	return at == 0 || t->chars[at - 1] == '\n' ? at : first;
}

json_t *
markup_pieces(const char *markdown, const struct markup *markup, size_t limit)
{
	styled_auto t = markup_read(markdown);
	char_auto *starts_cluster = xmalloc(t.size);
	struct splitter s = { &t, starts_cluster, markup, limit };
	json_t *pieces = json_array();
	size_t first, end = 0;

	drop_unwritable_styles(&t, markup);
	u32_grapheme_breaks(t.chars, t.size, starts_cluster);
	while ((first = skip_spaces(&t, end)) < t.size) {
		size_t start = with_indentation(&t, first);

		if ((end = find_end(&s, start)) == start)
			end = find_end(&s, start = first);
		if (end == start)
			end++;
		if (styled_shows(&t, start, end))
			json_array_append_new(pieces,
			    json_pack("{s:o,s:o}", "text",
				write_piece(&t, markup, start, end), "plain",
				write_piece(&t, &plain, start, end)));
	}
	return pieces;
}
