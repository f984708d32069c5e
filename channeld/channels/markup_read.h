/*
 * GitHub's Markdown as styled text. Raw HTML is text, and a line's end is kept.
 * Left out, as on a page: a link's title, a definition that no link uses, and
 * the address of an image that is itself a link's label.
 */
#ifndef CHANNELD_CHANNELS_MARKUP_READ_H
#define CHANNELD_CHANNELS_MARKUP_READ_H

#include "channeld/channels/markup_text.h"

/* What would come to nothing, or cost too much, is taken as it was written. */
struct styled markup_read(const char *markdown);

#endif
