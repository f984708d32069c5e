/* The limits of a look at a directory's files, which both its ends hold to. */
#ifndef COMMON_BROWSING_H
#define COMMON_BROWSING_H

#include <stddef.h>

#define BROWSE_ENTRIES_MAX 1000
#define BROWSE_TEXT_MAX ((size_t)512 * 1024)
#define BROWSE_IMAGE_MAX ((size_t)5 * 1024 * 1024)

#endif
