/* HTML's character references, as Markdown has them. */
#ifndef CHANNELD_CHANNELS_MARKUP_ENTITY_H
#define CHANNELD_CHANNELS_MARKUP_ENTITY_H

#include <stddef.h>
#include <stdint.h>

/* What "&...;" stands for; 0 if it is not a number or a name in common use. */
uint32_t entity_character(const char *, size_t);

#endif
