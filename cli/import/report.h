/* What an import did, in the form that --json prints: see muster-import(8). */
#ifndef CLI_IMPORT_REPORT_H
#define CLI_IMPORT_REPORT_H

#include <jansson.h>
#include <stdbool.h>

json_t *report_new(bool dry_run);

/* outcome is "imported", "updated" or "unchanged". */
void report_count(json_t *, const char *outcome, const char *kind);

/* failed tells a fault, which can be mended, from a choice. */
void report_leave_out(
    json_t *, const char *kind, const char *name, const char *why, bool failed);

/* The same note is kept once. */
void report_note(json_t *, const char *, ...)
    __attribute__((format(printf, 2, 3)));

size_t report_failures(const json_t *);
void report_print(const json_t *);

#endif
