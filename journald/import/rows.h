/* The content of a draft, a page at a time. */
#ifndef JOURNALD_IMPORT_ROWS_H
#define JOURNALD_IMPORT_ROWS_H

#include "journald/request.h"

/*
 * {draft, rows}, each an ImportRow of api/openapi.json whose "body" has become
 * the index of a part.
 */
method_fn import_rows;

#endif
