/*
 * Styled text in a markup. A writer only measures unless it has a buffer, and
 * it can be ended after any character that is not a space.
 */
#ifndef CHANNELD_CHANNELS_MARKUP_WRITE_H
#define CHANNELD_CHANNELS_MARKUP_WRITE_H

#include <event2/buffer.h>

#include "channeld/channels/markup_text.h"

/* Set the first four and leave the rest zero. */
struct writer {
	const struct markup *markup;
	const struct styled *text;
	size_t next;
	struct evbuffer *out;

	struct {
		enum style style;
		unsigned argument;
	} open[STYLES];
	size_t depth;
	bool mid_line;
	unsigned linked; /* the last link made: its address need not be shown */
	size_t units, entities, mark_bytes;
};

/* Writes the spaces that come next, and the character at this place. */
void writer_advance(struct writer *, size_t at);

/* Closes the styles that are open. */
void writer_end(struct writer *);

/* Whether it would make a valid message if it ended here. */
bool writer_fits(const struct writer *, size_t limit);

/* Takes off the styles whose marks the platform would misread. */
void drop_unwritable_styles(struct styled *, const struct markup *);

#endif
