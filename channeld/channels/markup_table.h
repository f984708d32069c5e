/*
 * Lays out a table whose cells were added to the text one after another: as
 * aligned monospace, or as a paragraph for each row if a phone is too narrow.
 */
#ifndef CHANNELD_CHANNELS_MARKUP_TABLE_H
#define CHANNELD_CHANNELS_MARKUP_TABLE_H

#include <md4c.h>

#include "channeld/channels/markup_text.h"

#define TABLE_WIDTH_MAX 60

struct table_cell {
	size_t from, to;
	MD_ALIGN align;
};

struct table {
	struct table_cell *cells; /* row by row, the head first */
	size_t count, capacity, columns;
};

/* A cell starts, or the last one ends, at the end of the text. */
void table_start_cell(struct table *, const struct styled *, MD_ALIGN);
void table_end_cell(struct table *, const struct styled *);

/* Replaces the cells, and empties the table. around has the styles outside. */
void table_lay_out(struct table *, struct styled *, struct look around);

#endif
