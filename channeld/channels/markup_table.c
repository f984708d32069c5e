#include <stdlib.h>
#include <uniwidth.h>

#include "channeld/channels/markup_table.h"
#include "common/alloc.h"

#define GUTTER 2
#define JOINER 0x200d
#define AS_EMOJI 0xfe0f

void
table_start_cell(struct table *table, const struct styled *t, MD_ALIGN align)
{
	if (table->count == table->capacity) {
		table->capacity = 2 * table->capacity + 16;
		table->cells = xreallocarray(
		    table->cells, table->capacity, sizeof(*table->cells));
	}
	table->cells[table->count++] = (struct table_cell){ t->size, t->size,
		align };
}

void
table_end_cell(struct table *table, const struct styled *t)
{
	if (table->count > 0)
		table->cells[table->count - 1].to = t->size;
}

static size_t
width_of(const struct styled *t, const struct table_cell *cell)
{
	size_t width = 0;
	int last = 0;

	for (size_t at = cell->from; at < cell->to; at++) {
		if (at > cell->from && t->chars[at - 1] == JOINER)
			last = 0;
		else if (t->chars[at] == AS_EMOJI)
			last = last == 1;
		else
			last = abs(uc_width(t->chars[at], "UTF-8"));
		width += (size_t)last;
	}
	return width;
}

static void
repeat(struct styled *t, uint32_t c, size_t times, struct look look)
{
	while (times-- > 0)
		styled_add_char(t, c, look);
}

static void
add_aligned_row(struct styled *t, const struct table_cell *row,
    const size_t *widths, size_t columns, struct look look)
{
	size_t owed = 0;

	for (size_t i = 0; i < columns; i++) {
		size_t slack = widths[i] - width_of(t, &row[i]), left = 0;

		if (row[i].align == MD_ALIGN_RIGHT)
			left = slack;
		else if (row[i].align == MD_ALIGN_CENTER)
			left = slack / 2;
		owed += left;
		for (size_t at = row[i].from; at < row[i].to; at++) {
			repeat(t, ' ', owed, look);
			owed = 0;
			styled_add_char(t, t->chars[at], look);
		}
		owed += slack - left + GUTTER;
	}
}

static void
add_aligned(struct styled *t, const struct table *table, const size_t *widths,
    struct look look)
{
	size_t columns = table->columns;

	look.styles |= IN(STYLE_BLOCK);
	add_aligned_row(t, table->cells, widths, columns, look);
	styled_add_char(t, '\n', look);
	for (size_t i = 0; i < columns; i++) {
		repeat(t, ' ', i > 0 ? GUTTER : 0, look);
		repeat(t, '-', widths[i], look);
	}
	for (size_t i = columns; i + columns <= table->count; i += columns) {
		styled_add_char(t, '\n', look);
		add_aligned_row(t, &table->cells[i], widths, columns, look);
	}
}

static void
copy_cell(struct styled *t, const struct table_cell *cell, unsigned styles)
{
	for (size_t at = cell->from; at < cell->to && t->allowance > 0; at++) {
		struct look look = t->looks[at];

		look.styles |= styles;
		styled_add_char(t, t->chars[at], look);
	}
}

/* A line "head: cell" for each cell. The first row names every column. */
static void
add_paragraphs(struct styled *t, const struct table *table, struct look look)
{
	size_t columns = table->columns, breaks = 0;
	bool has_body = table->count > columns;

	for (size_t i = has_body ? columns : 0; i < table->count; i++) {
		const struct table_cell *cell = &table->cells[i];
		const struct table_cell *head = &table->cells[i % columns];
		bool named = has_body && head->to > head->from;

		if (i % columns == 0 && breaks > 0)
			breaks = 2;
		if (cell->from == cell->to && (!named || i >= 2 * columns))
			continue;
		repeat(t, '\n', breaks, look);
		breaks = 1;
		if (named) {
			copy_cell(t, head, IN(STYLE_BOLD));
			styled_add_string(t, ": ", look);
		}
		copy_cell(t, cell, 0);
	}
}

/* Returns the width of the whole. */
static size_t
measure(const struct styled *t, const struct table *table, size_t *widths)
{
	size_t total = GUTTER * (table->columns - 1);

	for (size_t i = 0; i < table->count; i++) {
		size_t width = width_of(t, &table->cells[i]);
		size_t *widest = &widths[i % table->columns];

		if (width > *widest) {
			total += width - *widest;
			*widest = width;
		}
	}
	return total;
}

void
table_lay_out(struct table *table, struct styled *t, struct look around)
{
	if (table->columns > 0 && table->count >= table->columns) {
		size_t *widths = xcalloc(table->columns, sizeof(*widths));
		size_t to = table->cells[0].from, from = t->size;

		/* The copies are about to take the cells' place. */
		t->allowance += t->allowance > 0 ? from - to : 0;
		if (measure(t, table, widths) <= TABLE_WIDTH_MAX)
			add_aligned(t, table, widths, around);
		else
			add_paragraphs(t, table, around);
		for (; from < t->size; from++, to++) {
			t->chars[to] = t->chars[from];
			t->looks[to] = t->looks[from];
		}
		t->size = to;
		free(widths);
	}
	free(table->cells);
	*table = (struct table){ 0 };
}
