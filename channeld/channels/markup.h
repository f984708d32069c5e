/*
 * A model's Markdown as messages in a chat platform's markup. A platform is a
 * struct markup; an adapter may define its own, and nothing here changes.
 */
#ifndef CHANNELD_CHANNELS_MARKUP_H
#define CHANNELD_CHANNELS_MARKUP_H

#include <jansson.h>
#include <stdbool.h>

/* Room for one character in every style at once. */
#define MARKUP_LIMIT_MIN 16

/* From the outermost to the innermost. */
enum style {
	STYLE_QUOTE,
	STYLE_BLOCK, /* of code; a table too */
	STYLE_BOLD,
	STYLE_ITALIC,
	STYLE_STRIKE,
	STYLE_LINK,
	STYLE_CODE,
	STYLES,
};

/*
 * A style with no marks is left out. A link's address or a block's language
 * goes between before and after, and then end takes the place of close.
 */
struct marks {
	const char *open, *close;
	const char *before, *after, *end;
};

struct markup {
	struct marks marks[STYLES];
	const char *quote_line;	     /* starts each quoted line */
	const char *(*escape)(char); /* NULL for a character that needs none */

	/*
	 * Marks are ordinary characters: they count towards the limit, and
	 * work only at the edges of words.
	 */
	bool typed;

	/* In one message; 0 is any number. */
	size_t entities_max, mark_bytes_max;
};

extern const struct markup markup_telegram_html, markup_whatsapp;

/*
 * An array of {text, plain}: each piece in the markup, and as plain text for
 * when the platform refuses that. Both are within limit, which is in UTF-16
 * units and at least MARKUP_LIMIT_MIN. No piece is blank.
 *
 * Any bytes will do, a reply that is still streaming too. Time and memory are
 * linear: Markdown that would take more is passed on as it was written.
 */
json_t *markup_pieces(
    const char *markdown, const struct markup *, size_t limit);

#endif
