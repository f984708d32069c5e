/* Dash's encrypted store. */
#ifndef IMPORT_CREDENTIALS_H
#define IMPORT_CREDENTIALS_H

#include <jansson.h>

/* Emits them in their order, and returns the names of those. */
json_t *credentials_emit(void);

#endif
