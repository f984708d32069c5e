/* A conversation's rows, emitted in pages that each fit one request. */
#ifndef IMPORT_PAGES_H
#define IMPORT_PAGES_H

#include "common/json.h"

#define ROW_MAX ((size_t)20 * 1024 * 1024)

/* False, and nothing is added, if the row is too large or too deep. */
bool pages_add_take(json_t *row);

/* Emits what is left. */
void pages_flush(void);

#endif
