#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "channeld/channels/markup_entity.h"
#include "channeld/channels/markup_read.h"
#include "channeld/channels/markup_source.h"
#include "channeld/channels/markup_table.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"

/* Tables, lists and references may make text this much longer. */
#define GROWTH_MAX 4
#define GROWTH_FREE (64 * 1024)

/* A bare address stays text, of which a platform makes its own link. */
#define DIALECT \
	((MD_DIALECT_GITHUB & ~MD_FLAG_PERMISSIVEAUTOLINKS) | MD_FLAG_NOHTML)

#define LISTS_MAX 32
#define INDENTS_MAX 6
#define INDENT "    "
#define ADDRESS_MAX 1024
#define LANGUAGE_MAX 32
#define RULE "──────────"

struct list {
	bool ordered, tight;
	unsigned number;
};

struct reader {
	struct styled text;
	const char *source, *source_end;
	unsigned depths[STYLES];
	unsigned language;

	/* Owed before the next text, with the styles that lasted through. */
	unsigned breaks, break_styles;
	bool after_marker, after_heading;

	struct list lists[LISTS_MAX];
	size_t list_depth;

	char *address; /* of the outermost link */
	size_t label;

	struct table table;
	const char *row_read; /* how far the source of this row has been */
};

static struct look
look_now(const struct reader *r)
{
	struct look look = { .argument = r->language };

	for (int style = 0; style < STYLES; style++)
		if (r->depths[style] > 0 && style != STYLE_LINK)
			look.styles |= IN(style);
	return look;
}

static void
owe_breaks(struct reader *r, unsigned breaks)
{
	if (r->breaks == 0)
		r->break_styles = IN_BLOCKS;
	r->break_styles &= look_now(r).styles;
	if (breaks > r->breaks)
		r->breaks = breaks;
}

static void
start_line(struct reader *r, size_t indents)
{
	struct look look = look_now(r), end = look;

	if (r->breaks == 0)
		return;
	end.styles = r->break_styles | (r->after_heading ? IN_HEADING_END : 0);
	for (; r->breaks > 0; r->breaks--)
		if (r->text.size > 0)
			styled_add_char(&r->text, '\n', end);
	r->after_heading = false;
	look.styles &= IN_BLOCKS;
	for (size_t i = 0; i < indents && i < INDENTS_MAX; i++)
		styled_add_string(&r->text, INDENT, look);
}

static void
start_text(struct reader *r)
{
	bool set_apart = r->depths[STYLE_BLOCK] > 0 ||
	    r->depths[STYLE_QUOTE] > 0;

	start_line(r, set_apart ? 0 : r->list_depth);
	r->after_marker = false;
}

static void
add_source(struct reader *r, const char *s, size_t size)
{
	char_auto *shown = source_show_address_marks(s, size);

	styled_add_string(&r->text, shown, look_now(r));
}

static struct list *
inner_list(struct reader *r)
{
	return r->list_depth > 0 ? &r->lists[r->list_depth - 1] : NULL;
}

static void
part_blocks(struct reader *r)
{
	const struct list *list = inner_list(r);

	owe_breaks(r, list != NULL && list->tight ? 1 : 2);
}

static void
start_list(struct reader *r, struct list list)
{
	part_blocks(r);
	if (r->list_depth == LISTS_MAX)
		r->text.allowance = 0;
	else
		r->lists[r->list_depth++] = list;
}

static void
start_item(struct reader *r, const MD_BLOCK_LI_DETAIL *item)
{
	struct list *list = inner_list(r);
	struct look look = look_now(r);

	if (list == NULL)
		return;
	part_blocks(r);
	start_line(r, r->list_depth - 1);
	if (list->ordered) {
		char_auto *number = xasprintf("%u. ", list->number++);

		styled_add_string(&r->text, number, look);
	} else if (!item->is_task)
		styled_add_string(
		    &r->text, r->list_depth % 2 ? "• " : "◦ ", look);
	if (item->is_task)
		styled_add_string(
		    &r->text, item->task_mark == ' ' ? "☐ " : "☑ ", look);
	r->after_marker = true;
}

static char *
attribute_text(const MD_ATTRIBUTE *a)
{
	buffer_auto *out = evbuffer_new();

	for (size_t i = 0; a->size > 0 && a->substr_offsets[i] < a->size; i++) {
		const char *part = a->text + a->substr_offsets[i];
		size_t size = a->substr_offsets[i + 1] - a->substr_offsets[i];
		uint32_t c = 0;
		uint8_t bytes[4];

		if (a->substr_types[i] == MD_TEXT_ENTITY)
			c = entity_character(part, size);
		if (c != 0)
			evbuffer_add(
			    out, bytes, (size_t)u8_uctomb(bytes, c, 4));
		else
			evbuffer_add(out, part, size);
	}
	return source_show_address_marks(
	    buffer_bytes(out), evbuffer_get_length(out));
}

/* The length of the start that is ASCII letters, digits and these others. */
static size_t
name_length(const char *s, const char *others)
{
	size_t n = 0;

	while (s[n] != '\0' &&
	    (isalnum((unsigned char)s[n]) || strchr(others, s[n]) != NULL))
		n++;
	return n;
}

static void
start_code(struct reader *r, const MD_BLOCK_CODE_DETAIL *code)
{
	char_auto *language = attribute_text(&code->lang);
	size_t size = strlen(language);

	if (size > 0 && size <= LANGUAGE_MAX &&
	    name_length(language, "+#._-") == size)
		r->language = styled_argument(&r->text, language);
	r->depths[STYLE_BLOCK] = 1;
}

static void
end_code(struct reader *r)
{
	struct styled *t = &r->text;

	while (t->size > 0 && styled_is_space(t, t->size - 1) &&
	    (t->looks[t->size - 1].styles & IN(STYLE_BLOCK)))
		t->size--;
	r->depths[STYLE_BLOCK] = r->language = 0;
}

/* md4c drops the cells that the head has no column for. They join the last. */
static void
end_row(struct reader *r)
{
	const char *rest = r->row_read;
	size_t size;

	if (rest == NULL)
		return;
	rest += strcspn(rest, "|\r\n");
	rest += strspn(rest, "| \t");
	size = strcspn(rest, "\r\n");
	while (size > 0 && strchr("| \t", rest[size - 1]) != NULL)
		size--;
	if (size > 0) {
		styled_add_string(&r->text, " | ", look_now(r));
		add_source(r, rest, size);
		table_end_cell(&r->table, &r->text);
	}
}

static int
go_on(struct reader *r)
{
	return styled_spend(&r->text, 1) ? 0 : -1;
}

static int
enter_block(MD_BLOCKTYPE type, void *detail, void *arg)
{
	struct reader *r = arg;
	const MD_BLOCK_UL_DETAIL *ul = detail;
	const MD_BLOCK_OL_DETAIL *ol = detail;

	switch (type) {
	case MD_BLOCK_UL:
		start_list(r, (struct list){ .tight = ul->is_tight });
		break;
	case MD_BLOCK_OL:
		start_list(r, (struct list){ true, ol->is_tight, ol->start });
		break;
	case MD_BLOCK_LI:
		start_item(r, detail);
		break;
	case MD_BLOCK_QUOTE:
		part_blocks(r);
		r->depths[STYLE_QUOTE]++;
		break;
	case MD_BLOCK_CODE:
		part_blocks(r);
		start_code(r, detail);
		break;
	case MD_BLOCK_HR:
		part_blocks(r);
		start_text(r);
		styled_add_string(&r->text, RULE, look_now(r));
		break;
	case MD_BLOCK_H:
	case MD_BLOCK_P:
		if (!r->after_marker)
			part_blocks(r);
		r->depths[STYLE_BOLD] = type == MD_BLOCK_H;
		break;
	case MD_BLOCK_TABLE:
		part_blocks(r);
		start_line(r, 0);
		r->table.columns = ((MD_BLOCK_TABLE_DETAIL *)detail)->col_count;
		break;
	case MD_BLOCK_TR:
		r->row_read = NULL;
		break;
	case MD_BLOCK_TH:
	case MD_BLOCK_TD:
		table_start_cell(
		    &r->table, &r->text, ((MD_BLOCK_TD_DETAIL *)detail)->align);
		break;
	default:
		break;
	}
	return go_on(r);
}

/* Telegram silently drops a link whose host has no dot, as localhost's. */
static bool
is_linkable(const char *address)
{
	const char *host = strstr(address, "://");
	size_t size = strlen(address), host_size;

	if ((strncasecmp(address, "http://", 7) != 0 &&
		strncasecmp(address, "https://", 8) != 0) ||
	    size > ADDRESS_MAX)
		return false;
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)address[i] <= ' ' || address[i] == '"')
			return false;
	host += 3;
	host_size = strcspn(host, "/?#");
	return name_length(host, ".-_:") == host_size && *host != '.' &&
	    memchr(host, '.', host_size) != NULL;
}

static bool
label_is_address(const struct reader *r)
{
	static const char *const implied[] = { "", "mailto:" };
	size_t size = 0;
	char_auto *label = (char *)u32_to_u8(
	    r->text.chars + r->label, r->text.size - r->label, NULL, &size);

	for (size_t i = 0; label != NULL && i < nitems(implied); i++) {
		size_t skip = strlen(implied[i]);

		if (strlen(r->address) == skip + size &&
		    memcmp(r->address, implied[i], skip) == 0 &&
		    memcmp(r->address + skip, label, size) == 0)
			return true;
	}
	return false;
}

static void
add_address(struct reader *r)
{
	struct styled *t = &r->text;
	struct look look = { .styles = look_now(r).styles & IN_BLOCKS };

	if (!styled_shows(t, r->label, t->size)) {
		styled_add_string(t, r->address, look);
		return;
	}
	if (*r->address == '\0' || label_is_address(r))
		return;
	if (is_linkable(r->address)) {
		look.styles |= IN_ADDRESS;
		look.argument = styled_argument(t, r->address);
		for (size_t at = r->label; at < t->size; at++) {
			t->looks[at].styles |= IN(STYLE_LINK);
			t->looks[at].argument = look.argument;
		}
	}
	styled_add_string(t, " (", look);
	styled_add_string(t, r->address, look);
	styled_add_string(t, ")", look);
}

static void
end_link(struct reader *r)
{
	if (r->address != NULL)
		add_address(r);
	free(r->address);
	r->address = NULL;
}

static void
end_spans(struct reader *r)
{
	end_link(r);
	for (int style = STYLE_BOLD; style < STYLES; style++)
		r->depths[style] = 0;
}

static int
leave_block(MD_BLOCKTYPE type, void *detail, void *arg)
{
	struct reader *r = arg;

	end_spans(r);
	switch (type) {
	case MD_BLOCK_TH:
	case MD_BLOCK_TD:
		table_end_cell(&r->table, &r->text);
		return go_on(r);
	case MD_BLOCK_TR:
		end_row(r);
		return go_on(r);
	case MD_BLOCK_THEAD:
	case MD_BLOCK_TBODY:
		return go_on(r);
	case MD_BLOCK_TABLE:
		table_lay_out(&r->table, &r->text, look_now(r));
		break;
	case MD_BLOCK_UL:
	case MD_BLOCK_OL:
		r->list_depth -= r->list_depth > 0;
		break;
	case MD_BLOCK_QUOTE:
		r->depths[STYLE_QUOTE] -= r->depths[STYLE_QUOTE] > 0;
		break;
	case MD_BLOCK_CODE:
		end_code(r);
		break;
	default:
		break;
	}
	r->after_heading = type == MD_BLOCK_H;
	r->after_marker = false;
	part_blocks(r);
	return go_on(r);
}

static enum style
style_of(MD_SPANTYPE type)
{
	switch (type) {
	case MD_SPAN_STRONG:
		return STYLE_BOLD;
	case MD_SPAN_DEL:
		return STYLE_STRIKE;
	case MD_SPAN_CODE:
		return STYLE_CODE;
	case MD_SPAN_A:
	case MD_SPAN_IMG:
		return STYLE_LINK;
	default:
		return STYLE_ITALIC;
	}
}

/* One long definition can be used by many short links. */
static void
start_link(
    struct reader *r, const MD_ATTRIBUTE *address, const MD_ATTRIBUTE *title)
{
	start_text(r);
	if (styled_spend(&r->text, (address->size + title->size) / 8) &&
	    r->address == NULL) {
		r->address = attribute_text(address);
		r->label = r->text.size;
	}
}

static int
enter_span(MD_SPANTYPE type, void *detail, void *arg)
{
	struct reader *r = arg;
	const MD_SPAN_A_DETAIL *link = detail;
	const MD_SPAN_IMG_DETAIL *image = detail;

	r->depths[style_of(type)]++;
	if (type == MD_SPAN_A)
		start_link(r, &link->href, &link->title);
	else if (type == MD_SPAN_IMG) {
		start_link(r, &image->src, &image->title);
		styled_add_string(&r->text, "🖼 ", look_now(r));
	}
	return go_on(r);
}

static int
leave_span(MD_SPANTYPE type, void *detail, void *arg)
{
	struct reader *r = arg;
	unsigned *depth = &r->depths[style_of(type)];

	if (*depth > 0 && --*depth == 0 && style_of(type) == STYLE_LINK)
		end_link(r);
	return go_on(r);
}

static int
read_text(MD_TEXTTYPE type, const char *s, MD_SIZE size, void *arg)
{
	struct reader *r = arg;
	uintptr_t at = (uintptr_t)s;
	uint32_t c = type == MD_TEXT_ENTITY ? entity_character(s, size) : 0;

	if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR) {
		owe_breaks(r, 1);
		return go_on(r);
	}
	if (at >= (uintptr_t)r->source && at + size <= (uintptr_t)r->source_end)
		r->row_read = s + size;
	start_text(r);
	if (c != 0)
		styled_add_char(&r->text, c, look_now(r));
	else
		add_source(r, s, size);
	return styled_spend(&r->text, 0) ? 0 : -1;
}

struct styled
markup_read(const char *markdown)
{
	static const MD_PARSER parser = {
		.flags = DIALECT,
		.enter_block = enter_block,
		.leave_block = leave_block,
		.enter_span = enter_span,
		.leave_span = leave_span,
		.text = read_text,
	};
	char_auto *clean = text_clean(markdown, strlen(markdown));
	char_auto *source = source_mend_tables(clean);
	size_t size = strlen(source);
	struct reader r = {
		.text.allowance = GROWTH_MAX * size + GROWTH_FREE,
		.source = source,
		.source_end = source + size,
	};

	source_hide_address_marks(source);
	if (!source_is_affordable(source) ||
	    md_parse(source, (MD_SIZE)size, &parser, &r) != 0 ||
	    r.text.allowance == 0 || !styled_shows(&r.text, 0, r.text.size)) {
		styled_clear(&r.text);
		r.text.allowance = SIZE_MAX;
		styled_add_string(&r.text, clean, (struct look){ 0 });
	}
	free(r.address);
	free(r.table.cells);
	return r.text;
}
