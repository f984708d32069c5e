/* A turn's changes to files, as far as its events show them. No I/O. */
#ifndef MGMTD_CARD_H
#define MGMTD_CARD_H

#include "common/record.h"

#define CARD_FILES_MAX 512
#define CARD_EDITS_MAX 1024
#define CARD_BYTES_MAX ((size_t)1024 * 1024)

struct card;

/* Paths in directory, which may be NULL, are given relative to it. */
struct card *card_new(const char *directory);
void card_free(struct card *);

/* Takes the turn's events in order. */
void card_add(struct card *, const struct part *event);

/* {partial, truncated, files}; NULL if nothing has changed. */
json_t *card_json(const struct card *);

#endif
