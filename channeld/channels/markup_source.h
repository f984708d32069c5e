/* Makes up for what Debian's md4c, 0.4.8, does badly. Both take valid text. */
#ifndef CHANNELD_CHANNELS_MARKUP_SOURCE_H
#define CHANNELD_CHANNELS_MARKUP_SOURCE_H

#include <stdbool.h>

/*
 * A copy in which md4c finds the tables that GitHub does: it needs three dashes
 * under each column, and a blank line above.
 */
char *source_mend_tables(const char *);

/* False if md4c might take more than linear time. */
bool source_is_affordable(const char *);

#endif
