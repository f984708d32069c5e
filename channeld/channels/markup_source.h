/* Makes up for what Debian's md4c, 0.4.8, does badly. */
#ifndef CHANNELD_CHANNELS_MARKUP_SOURCE_H
#define CHANNELD_CHANNELS_MARKUP_SOURCE_H

#include <stdbool.h>
#include <stddef.h>

/*
 * A copy in which md4c finds the tables that GitHub does: it needs three dashes
 * under each column, and a blank line above.
 */
char *source_mend_tables(const char *);

/*
 * md4c takes the marks within a bare address for styles, and so breaks it.
 * They are hidden as bytes that valid text never has, and shown in a copy.
 */
void source_hide_address_marks(char *);
char *source_show_address_marks(const char *, size_t);

/* False if md4c might take more than linear time. */
bool source_is_affordable(const char *);

#endif
