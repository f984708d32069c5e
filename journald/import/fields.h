/* Checks of what an import supplies and the journal would otherwise make. */
#ifndef JOURNALD_IMPORT_FIELDS_H
#define JOURNALD_IMPORT_FIELDS_H

#include <stdint.h>

#include "common/error.h"

/* choices are separated by blanks. */
int field_choice(
    const char *name, const char *value, const char *choices, struct error *);

/* Milliseconds since the epoch, in a year of four digits. */
int field_time(const char *name, int64_t, struct error *);

/* From 0, and exact in JavaScript. */
int field_count(const char *name, int64_t, struct error *);

int field_agent_id(const char *, struct error *);

#endif
