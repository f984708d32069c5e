/*
 * Styles nest as strictly as any platform asks: code holds no other style and
 * lies in none but a quote, and a style within a line neither starts nor ends
 * with a space, nor goes on past the line's end.
 */
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "channeld/channels/markup_write.h"

static void
emit(struct writer *w, const void *bytes, size_t size)
{
	if (w->out != NULL)
		evbuffer_add(w->out, bytes, size);
}

static void
emit_mark(struct writer *w, const char *mark, size_t size)
{
	emit(w, mark, size);
	w->mark_bytes += size;
	w->units += w->markup->typed ? size : 0;
}

static void
put_mark(struct writer *w, const char *mark)
{
	emit_mark(w, mark, strlen(mark));
}

static const char *
escaped(const struct writer *w, uint32_t c)
{
	if (c > 0x7f || w->markup->escape == NULL)
		return NULL;
	return w->markup->escape((char)c);
}

static void
put_argument(struct writer *w, unsigned argument)
{
	const char *s = json_string_value(
	    json_array_get(w->text->arguments, argument - 1));

	for (; *s != '\0'; s++) {
		const char *escape = escaped(w, (unsigned char)*s);

		if (escape != NULL)
			put_mark(w, escape);
		else
			emit_mark(w, s, 1);
	}
}

static unsigned
argument_of(const struct writer *w, enum style style, struct look look)
{
	return w->markup->marks[style].before != NULL ? look.argument : 0;
}

static void
open_style(struct writer *w, enum style style, unsigned argument)
{
	const struct marks *marks = &w->markup->marks[style];

	if (argument != 0) {
		put_mark(w, marks->before);
		put_argument(w, argument);
		put_mark(w, marks->after);
	} else
		put_mark(w, marks->open);
	w->entities++;
	if (style == STYLE_LINK) {
		/* Telegram cuts each style around a link in three. */
		w->entities += 2 * w->depth;
		w->linked = argument;
	}
	w->open[w->depth].style = style;
	w->open[w->depth++].argument = argument;
}

static void
close_down_to(struct writer *w, size_t depth)
{
	while (w->depth > depth) {
		const struct marks *marks =
		    &w->markup->marks[w->open[--w->depth].style];

		put_mark(
		    w, w->open[w->depth].argument ? marks->end : marks->close);
	}
}

/* What this markup can give the character there. */
static struct look
look_at(const struct writer *w, size_t at)
{
	struct look look = w->text->looks[at];

	for (int style = 0; look.styles != 0 && style < STYLES; style++)
		if (w->markup->marks[style].open == NULL)
			look.styles &= ~IN(style);
	if (look.styles & IN(STYLE_LINK))
		look.styles &= ~IN(STYLE_CODE);
	if (look.styles & IN(STYLE_CODE))
		look.styles &= ~IN_EMPHASIS;
	return look;
}

/* Of the styles that are not open yet, only those in may_open are opened. */
static void
restyle(struct writer *w, struct look look, unsigned may_open)
{
	unsigned missing = look.styles;
	size_t kept = 0;

	for (; kept < w->depth; kept++) {
		enum style style = w->open[kept].style;

		if (!(missing & IN(style)) ||
		    w->open[kept].argument != argument_of(w, style, look))
			break;
		missing &= ~IN(style);
	}
	close_down_to(w, kept);
	for (int style = 0; missing != 0 && style < STYLES; style++)
		if (missing & may_open & IN(style))
			open_style(w, style, argument_of(w, style, look));
}

static void
put(struct writer *w, size_t at, struct look look, unsigned may_open)
{
	const struct markup *m = w->markup;
	uint32_t c = w->text->chars[at];
	const char *escape = escaped(w, c);
	uint8_t bytes[4];

	if ((look.styles & IN_ADDRESS) && look.argument == w->linked)
		return;
	if (!w->mid_line && m->quote_line != NULL &&
	    (w->text->looks[at].styles & IN(STYLE_QUOTE)) &&
	    !(look.styles & IN(STYLE_BLOCK)))
		put_mark(w, m->quote_line);
	restyle(w, look, may_open);
	if (escape != NULL)
		emit(w, escape, strlen(escape));
	else
		emit(w, bytes, (size_t)u8_uctomb(bytes, c, sizeof(bytes)));
	w->units += c > 0xffff ? 2 : 1;
	w->mid_line = c != '\n';
}

void
writer_advance(struct writer *w, size_t at)
{
	struct look look = look_at(w, at);
	unsigned lasting = look.styles;

	for (size_t i = w->next; i < at; i++) {
		struct look space = look_at(w, i);

		lasting &= w->text->chars[i] == '\n' ? 0 : space.styles;
	}
	for (size_t i = w->next; i < at; i++) {
		struct look space = look_at(w, i);

		space.styles &= lasting | IN_BLOCKS | IN_ADDRESS;
		put(w, i, space, IN_BLOCKS);
	}
	put(w, at, look, ~0U);
	w->next = at + 1;
}

void
writer_end(struct writer *w)
{
	close_down_to(w, 0);
}

bool
writer_fits(const struct writer *w, size_t limit)
{
	const struct markup *m = w->markup;
	struct writer ended = *w;

	ended.out = NULL;
	writer_end(&ended);
	return ended.units <= limit &&
	    (m->entities_max == 0 || ended.entities <= m->entities_max) &&
	    (m->mark_bytes_max == 0 || ended.mark_bytes <= m->mark_bytes_max);
}

static bool
is_mid_word(const struct styled *t, size_t from, size_t to)
{
	return (from > 0 && uc_is_alnum(t->chars[from - 1])) ||
	    (to < t->size && uc_is_alnum(t->chars[to]));
}

static bool
holds(const struct styled *t, size_t from, size_t to, const char *mark)
{
	size_t size = strlen(mark);

	for (; from + size <= to; from++) {
		size_t same = 0;

		while (
		    same < size && t->chars[from + same] == (uint8_t)mark[same])
			same++;
		if (same == size)
			return true;
	}
	return false;
}

static void
drop_where_misread(struct styled *t, enum style style, const char *close)
{
	for (size_t from = 0, to; from < t->size; from = to + 1) {
		to = from;
		while (to < t->size && (t->looks[to].styles & IN(style)))
			to++;
		if (to > from &&
		    (IN(style) & IN_EMPHASIS ? is_mid_word(t, from, to) :
					       holds(t, from, to, close)))
			while (from < to)
				t->looks[from++].styles &= ~IN(style);
	}
}

void
drop_unwritable_styles(struct styled *t, const struct markup *m)
{
	for (int style = 0; m->typed && style < STYLES; style++)
		if (m->marks[style].close != NULL)
			drop_where_misread(t, style, m->marks[style].close);
}
