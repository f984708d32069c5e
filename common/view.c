#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "common/alloc.h"
#include "common/json.h"
#include "common/view.h"

#define REPLACEMENT 0xfffd
#define UNIT_SIZE 6 /* \uXXXX */
#define COUNT_MAX ((json_int_t)1 << 40)

static const char escapes[] = "\"\\/bfnrt";
static const char escaped[] = "\"\\/\b\f\n\r\t";

struct parser {
	struct view *view;
	const char *at, *end;
	size_t open[VIEW_DEPTH_MAX]; /* the unfinished containers' nodes */
	size_t depth;
};

/* The next byte that is not space, or NUL at the end. */
static char
peek(struct parser *p)
{
	for (; p->at < p->end; p->at++)
		if (*p->at != ' ' && *p->at != '\n' && *p->at != '\t' &&
		    *p->at != '\r')
			return *p->at;
	return '\0';
}

static bool
take(struct parser *p, char wanted)
{
	if (peek(p) != wanted)
		return false;
	p->at++;
	return true;
}

static bool
add_node(struct view *v, json_type type, const char *text, const char *end)
{
	if (v->count == VIEW_NODES_MAX)
		return false;
	if (v->count == v->room) {
		v->room = v->room > 0 ? 2 * v->room : 32;
		v->nodes = xreallocarray(v->nodes, v->room, sizeof(*v->nodes));
	}
	v->nodes[v->count++] = (struct node){ text, (uint32_t)(end - text), 1,
		type };
	return true;
}

/* The UTF-16 unit that an escape at s names, or -1. */
static long
read_unit(const char *s, const char *end)
{
	long unit = 0;

	if (end - s < UNIT_SIZE || s[0] != '\\' || s[1] != 'u')
		return -1;
	for (int i = 2; i < UNIT_SIZE; i++) {
		int c = (unsigned char)s[i];

		if (!isxdigit(c))
			return -1;
		unit = unit * 16 + (c <= '9' ? c - '0' : tolower(c) - 'a' + 10);
	}
	return unit;
}

static const char *
find_escape(const char *s, const char *end)
{
	return end - s < 2 ? NULL : memchr(escapes, s[1], sizeof(escapes) - 1);
}

static bool
parse_string(struct parser *p)
{
	if (!take(p, '"'))
		return false;

	const char *start = p->at, *s = start, *end = p->end;
	for (; s < end && *s != '"'; s++) {
		if (*s != '\\')
			continue;
		if (find_escape(s, end) == NULL && read_unit(s, end) < 0)
			return false;
		s++;
	}
	if (s == end)
		return false;
	p->at = s + 1;
	return add_node(p->view, JSON_STRING, start, s);
}

static bool
parse_word(struct parser *p, const char *word, json_type type)
{
	const char *start = p->at;
	size_t size = strlen(word);

	if ((size_t)(p->end - start) < size || memcmp(start, word, size) != 0)
		return false;
	p->at += size;
	return add_node(p->view, type, start, p->at);
}

static bool
parse_number(struct parser *p)
{
	const char *start = p->at;

	while (p->at < p->end &&
	    (isdigit((unsigned char)*p->at) || memchr("-+.eE", *p->at, 5)))
		p->at++;
	return p->at > start && isdigit((unsigned char)p->at[-1]) &&
	    add_node(p->view, JSON_REAL, start, p->at);
}

static bool
open_container(struct parser *p, json_type type)
{
	if (p->depth == VIEW_DEPTH_MAX)
		return false;
	p->open[p->depth++] = p->view->count;
	p->at++;
	return add_node(p->view, type, p->at - 1, p->at);
}

/* A whole scalar, or the opening bracket of a container. */
static bool
start_value(struct parser *p)
{
	switch (peek(p)) {
	case '"':
		return parse_string(p);
	case '{':
		return open_container(p, JSON_OBJECT);
	case '[':
		return open_container(p, JSON_ARRAY);
	case 't':
		return parse_word(p, "true", JSON_TRUE);
	case 'f':
		return parse_word(p, "false", JSON_FALSE);
	case 'n':
		return parse_word(p, "null", JSON_NULL);
	default:
		return parse_number(p);
	}
}

/* Closes the innermost container, or starts its next value. */
static bool
continue_container(struct parser *p)
{
	size_t index = p->open[p->depth - 1];
	struct node *n = &p->view->nodes[index];
	bool object = n->type == JSON_OBJECT;

	if (take(p, object ? '}' : ']')) {
		n->size = (uint32_t)(p->at - n->text);
		n->count = (uint32_t)(p->view->count - index);
		p->depth--;
		return true;
	}
	if (p->view->count > index + 1 && !take(p, ','))
		return false;
	if (object && !(parse_string(p) && take(p, ':')))
		return false;
	return start_value(p);
}

const struct node *
view_parse(struct view *v, const char *text, size_t size)
{
	struct parser p; /* open[] is too large to clear for every event */

	p.view = v;
	p.at = text;
	p.end = text + size;
	p.depth = 0;
	v->count = 0;
	if (size > UINT32_MAX || !start_value(&p))
		return NULL;
	while (p.depth > 0)
		if (!continue_container(&p))
			return NULL;
	peek(&p);
	return p.at == p.end ? v->nodes : NULL;
}

void
view_clear(struct view *v)
{
	free(v->nodes);
	*v = (struct view){ 0 };
}

bool
node_is(const struct node *n, json_type type)
{
	return n != NULL && n->type == type;
}

const struct node *
node_get(const struct node *object, const char *name)
{
	size_t size = strlen(name);

	if (!node_is(object, JSON_OBJECT))
		return NULL;
	for (const struct node *key = object + 1; key < object + object->count;
	     key += 1 + key[1].count)
		if (key->size == size && memcmp(key->text, name, size) == 0)
			return key[1].type == JSON_NULL ? NULL : key + 1;
	return NULL;
}

const struct node *
node_next(const struct node *array, const struct node *previous)
{
	if (!node_is(array, JSON_ARRAY))
		return NULL;

	const struct node *next = previous != NULL ?
	    previous + previous->count :
	    array + 1;
	return next < array + array->count ? next : NULL;
}

bool
node_has_text(const struct node *n)
{
	return node_is(n, JSON_STRING) && n->size > 0;
}

bool
node_equals(const struct node *n, const char *text)
{
	return node_is(n, JSON_STRING) && n->size == strlen(text) &&
	    memcmp(n->text, text, n->size) == 0;
}

json_int_t
node_count(const struct node *n, json_int_t fallback)
{
	json_int_t value = 0;

	if (!node_is(n, JSON_REAL))
		return fallback;
	for (size_t i = 0; i < n->size && n->text[i] != '.'; i++) {
		value = value * 10 + n->text[i] - '0';
		if (!isdigit((unsigned char)n->text[i]) || value > COUNT_MAX)
			return fallback;
	}
	return value;
}

char *
node_string(const struct node *n)
{
	if (!node_is(n, JSON_STRING))
		return NULL;

	char *text = xmalloc(3 * (size_t)n->size + 1);
	text[view_decode(n->text, n->size, text, NULL)] = '\0';
	return text;
}

json_t *
node_json(const struct node *n)
{
	error_auto err = { 0 };
	char_auto *text = node_string(n);

	if (text != NULL)
		return json_string_nocheck(text);
	return n != NULL ? json_parse(n->text, n->size, &err) : NULL;
}

/* These two give the bytes read, or 0 if the character may be unfinished. */
static size_t
decode_escape(const char *s, const char *end, bool more, ucs4_t *c)
{
	const char *simple = find_escape(s, end);
	long unit = read_unit(s, end);

	if (unit < 0) {
		*c = simple != NULL ? (ucs4_t)escaped[simple - escapes] : '\\';
		return simple != NULL ? 2 : 1;
	}
	*c = unit < 0xd800 || unit > 0xdfff ? (ucs4_t)unit : REPLACEMENT;
	if (unit < 0xd800 || unit > 0xdbff)
		return UNIT_SIZE;
	if (more && s + UNIT_SIZE == end)
		return 0;

	long low = read_unit(s + UNIT_SIZE, end);
	if (low < 0xdc00 || low > 0xdfff)
		return UNIT_SIZE;
	*c = (ucs4_t)(0x10000 + (unit - 0xd800) * 0x400 + (low - 0xdc00));
	return (size_t)2 * UNIT_SIZE;
}

static size_t
decode_plain(const char *s, const char *end, bool more, ucs4_t *c)
{
	const uint8_t *bytes = (const uint8_t *)s;
	size_t size = (size_t)(end - s);

	if (more && u8_mbtoucr(c, bytes, size) == -2)
		return 0;
	return (size_t)u8_mbtouc(c, bytes, size);
}

size_t
view_decode(const char *s, size_t size, char *out, size_t *left)
{
	const char *end = s + size;
	size_t length = 0;
	ucs4_t c;

	while (s < end) {
		if ((signed char)*s > 0 && *s != '\\') {
			out[length++] = *s++;
			continue;
		}

		size_t used = (*s == '\\' ? decode_escape : decode_plain)(
		    s, end, left != NULL, &c);
		if (used == 0)
			break;
		s += used;
		length += (size_t)u8_uctomb(
		    (uint8_t *)out + length, c != 0 ? c : REPLACEMENT, 4);
	}
	if (left != NULL)
		*left = (size_t)(end - s);
	return length;
}
