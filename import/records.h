/* What a reading of a home gives, a line of JSON each: see muster-import(8). */
#ifndef IMPORT_RECORDS_H
#define IMPORT_RECORDS_H

#include "common/json.h"

/* Each exits if nobody reads any more. */
void emit_take(json_t *record);
void emit_text(struct evbuffer *record);

/* Something is left out: because Muster has no place for it; or by a fault. */
void emit_omission(const char *kind, const char *name, const char *why, ...)
    __attribute__((format(printf, 3, 4)));
void emit_failure(const char *kind, const char *name, const struct error *);

#endif
