/* Markdown, which is cut into messages for each platform at a drawn limit. */
#include <ctype.h>

#include "channeld/channels/markup.h"
#include "tests/fuzz/support/fuzz.h"

/* held has a bit for each row that the tag may lie in. */
static const struct tag {
	const char *open, *close;
	unsigned held;
} tags[] = {
	{ "<blockquote>", "</blockquote>", 0 },
	{ "<b>", "</b>", 0x1d },
	{ "<i>", "</i>", 0x1b },
	{ "<s>", "</s>", 0x17 },
	{ "<a href=\"", "</a>", 0x0f },
	{ "<pre><code class=\"language-", "</code></pre>", 0x01 },
	{ "<pre>", "</pre>", 0x01 },
	{ "<code>", "</code>", 0x01 },
};

static bool
take(const char **s, const char *start)
{
	if (strncmp(*s, start, strlen(start)) != 0)
		return false;
	*s += strlen(start);
	return true;
}

static size_t
take_start_tag(const char **s)
{
	size_t i = 0;

	while (!take(s, tags[i].open))
		require(++i < nitems(tags));
	if ((*s)[-1] != '>') {
		require((*s)[-1] == '-' || strncasecmp(*s, "http", 4) == 0);
		*s += strcspn(*s, "\"<> \n");
		require(take(s, "\">"));
	}
	return i;
}

/* What Telegram would show. */
static char *
parse_html(const char *s)
{
	buffer_auto *shown = evbuffer_new();
	size_t open[nitems(tags)], depth = 0, entities = 0;
	unsigned inside = 0;

	while (*s != '\0')
		if (depth > 0 && take(&s, tags[open[depth - 1]].close))
			inside &= ~(1U << open[--depth]);
		else if (*s == '<') {
			size_t i = take_start_tag(&s);

			require((inside & ~tags[i].held) == 0);
			require(++entities <= 100);
			inside |= 1U << i;
			open[depth++] = i;
		} else if (take(&s, "&lt;") || take(&s, "&gt;") ||
		    take(&s, "&amp;"))
			buffer_add_string(shown, "&");
		else {
			require(*s != '&' && *s != '>');
			evbuffer_add(shown, s++, 1);
		}
	require(depth == 0);
	return buffer_string(shown);
}

static void
require_message(const char *s, size_t limit)
{
	size_t units = text_characters(s);

	require(is_text(s) && !text_blank(s));
	for (; *s != '\0'; s++)
		units += (unsigned char)*s >= 0xf0;
	require(units <= limit);
}

static void
add_letters(struct evbuffer *out, const char *s)
{
	for (; *s != '\0'; s++)
		if (isalnum((unsigned char)*s))
			evbuffer_add(out, s, 1);
}

static char *
letters_of(const char *s)
{
	buffer_auto *out = evbuffer_new();

	add_letters(out, s);
	return buffer_string(out);
}

/* Checks each piece, and returns the letters and digits of them all. */
static char *
convert(const char *markdown, const struct markup *markup, size_t limit)
{
	json_auto_t *pieces = markup_pieces(markdown, markup, limit);
	buffer_auto *all = evbuffer_new();
	json_t *piece;
	size_t i;

	json_array_foreach (pieces, i, piece) {
		const char *text = json_get_string(piece, "text");
		const char *plain = json_get_string(piece, "plain");
		char_auto *shown = markup->typed ? xstrdup(text) :
						   parse_html(text);
		char_auto *in_text = letters_of(shown);
		char_auto *in_plain = letters_of(plain);

		require_message(shown, limit);
		require_message(plain, limit);
		require(
		    strstr(text, "<a href") || strcmp(in_text, in_plain) == 0);
		add_letters(all, plain);
	}
	return buffer_string(all);
}

void
fuzz(struct part input)
{
	const char *markdown = as_string(input);
	size_t limit = MARKUP_LIMIT_MIN + draw(200);
	char_auto *written = letters_of(markdown);
	char_auto *whole = convert(markdown, &markup_telegram_html, 1 << 20);
	char_auto *telegram = convert(markdown, &markup_telegram_html, limit);
	char_auto *whatsapp = convert(markdown, &markup_whatsapp, limit);

	require(strcmp(whole, telegram) == 0 && strcmp(whole, whatsapp) == 0);

	/* These start what is rightly moved, renumbered or left out. */
	if (strpbrk(markdown, "[&|0123456789") == NULL &&
	    strstr(markdown, "```") == NULL && strstr(markdown, "~~~") == NULL)
		require(strcmp(whole, written) == 0);
}
