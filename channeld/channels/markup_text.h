/* Text in which each character has its styles: what lies between markups. */
#ifndef CHANNELD_CHANNELS_MARKUP_TEXT_H
#define CHANNELD_CHANNELS_MARKUP_TEXT_H

#include <stdint.h>

#include "channeld/channels/markup.h"

#define styled_auto __attribute__((cleanup(styled_clear))) struct styled

#define IN(style) (1U << (style))
#define IN_BLOCKS (IN(STYLE_QUOTE) | IN(STYLE_BLOCK))
#define IN_EMPHASIS (IN(STYLE_BOLD) | IN(STYLE_ITALIC) | IN(STYLE_STRIKE))

/* The " (address)" after a link, for where the link itself cannot be made. */
#define IN_ADDRESS IN(STYLES)

/* The end of a heading, where a message should not end. */
#define IN_HEADING_END IN(STYLES + 1)

struct look {
	unsigned styles : STYLES + 2;
	unsigned argument : 23; /* counted from 1; 0 is none */
};

struct styled {
	uint32_t *chars;
	struct look *looks;
	size_t size, capacity;
	json_t *arguments; /* addresses and languages */
	size_t allowance;  /* the work that is left; at 0, nothing is added */
};

void styled_clear(struct styled *);

/* Takes from the allowance, and says whether any is left. */
bool styled_spend(struct styled *, size_t);

/* A control character other than a tab or a line's end becomes a blank. */
void styled_add_char(struct styled *, uint32_t, struct look);
void styled_add_string(struct styled *, const char *, struct look);

/* The number by which a look names this argument. */
unsigned styled_argument(struct styled *, const char *);

bool styled_is_space(const struct styled *, size_t at);

/* Whether a reader would see anything there. */
bool styled_shows(const struct styled *, size_t from, size_t to);

#endif
