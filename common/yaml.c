#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "common/alloc.h"
#include "common/text.h"
#include "common/yaml.h"

#define DEPTH_MAX 16

struct reader {
	yaml_parser_t parser;
	yaml_event_t event;
	enum yaml_scalars scalars;
	size_t *line;
	struct error *err;
};

static json_t *
refuse(struct reader *r, size_t line, const char *why)
{
	*r->line = line + 1;
	fail(r->err, ERR_INVALID, "%s", why);
	return NULL;
}

static bool
is_indented_by_tab(const yaml_parser_t *p, size_t line)
{
	const unsigned char *c = p->input.string.start;
	const unsigned char *end = p->input.string.end;

	for (; c < end && line > 0; c++)
		line -= *c == '\n';
	while (c < end && *c == ' ')
		c++;
	return c < end && *c == '\t';
}

/* What was left open is the fault, rather than the end at which that shows. */
static bool
advance(struct reader *r)
{
	const yaml_parser_t *p = &r->parser;

	yaml_event_delete(&r->event);
	if (yaml_parser_parse(&r->parser, &r->event))
		return true;
	if (p->error == YAML_SCANNER_ERROR &&
	    is_indented_by_tab(p, p->problem_mark.line)) {
		refuse(r, p->problem_mark.line,
		    "this line is indented with a tab; use spaces");
		return false;
	}

	bool open = p->context != NULL && strstr(p->context, "block") == NULL;
	char_auto *why = xasprintf("%s%s%s",
	    p->problem ? p->problem : "no memory", p->context ? " " : "",
	    p->context ? p->context : "");
	refuse(r,
	    p->error == YAML_READER_ERROR ?
		text_line_at(
		    (const char *)p->input.string.start, p->problem_offset) -
		    1 :
		(open ? p->context_mark : p->problem_mark).line,
	    why);
	return false;
}

/* What YAML spells in more ways than JSON does, or else NULL. */
static json_t *
read_word(const char *text)
{
	if (*text == '\0' || strcmp(text, "~") == 0 ||
	    strcasecmp(text, "null") == 0)
		return json_null();
	if (strcasecmp(text, "true") == 0)
		return json_true();
	return strcasecmp(text, "false") == 0 ? json_false() : NULL;
}

static json_t *
read_scalar(struct reader *r)
{
	const char *text = (const char *)r->event.data.scalar.value;
	bool typed = r->scalars == YAML_TYPED &&
	    r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

	if (r->scalars == YAML_TYPED &&
	    strlen(text) != r->event.data.scalar.length)
		return refuse(r, r->event.start_mark.line, "a value has a NUL");
	if (!typed)
		return json_string(text);

	json_t *value = read_word(text) ?:
					  json_loads(text, JSON_DECODE_ANY, NULL);
	return value ?: json_string(text);
}

static json_t *read_value(struct reader *, int depth);

static json_t *
read_members(struct reader *r, int depth)
{
	bool mapping = r->event.type == YAML_MAPPING_START_EVENT;
	json_auto_t *all = mapping ? json_object() : json_array();

	while (advance(r)) {
		if (r->event.type == YAML_MAPPING_END_EVENT ||
		    r->event.type == YAML_SEQUENCE_END_EVENT)
			return json_incref(all);

		json_auto_t *first = read_value(r, depth + 1);
		if (first == NULL)
			return NULL;
		if (!mapping) {
			json_array_append(all, first);
			continue;
		}
		if (!json_is_string(first))
			return refuse(
			    r, r->event.start_mark.line, "a key is not text");
		if (r->scalars == YAML_TYPED &&
		    json_object_get(all, json_string_value(first)) != NULL)
			return refuse(
			    r, r->event.start_mark.line, "a key is repeated");
		if (!advance(r) ||
		    json_object_set_new(all, json_string_value(first),
			read_value(r, depth + 1)) < 0)
			return NULL;
	}
	return NULL;
}

static json_t *
read_value(struct reader *r, int depth)
{
	const yaml_event_t *e = &r->event;

	if (e->type == YAML_SCALAR_EVENT)
		return read_scalar(r);
	if (e->type == YAML_ALIAS_EVENT)
		return refuse(
		    r, e->start_mark.line, "aliases are not supported");
	if (depth == DEPTH_MAX)
		return refuse(r, e->start_mark.line, "it is nested too deeply");
	return read_members(r, depth);
}

/* Empty documents may follow, as a last "---" makes one. */
static bool
read_end(struct reader *r)
{
	const yaml_event_t *e = &r->event;

	while (advance(r)) {
		if (e->type == YAML_STREAM_END_EVENT)
			return true;
		if (e->type == YAML_DOCUMENT_START_EVENT ||
		    e->type == YAML_DOCUMENT_END_EVENT ||
		    (e->type == YAML_SCALAR_EVENT &&
			e->data.scalar.length == 0))
			continue;
		refuse(r, e->start_mark.line,
		    "a second document begins; put all in one, without "
		    "\"---\"");
		break;
	}
	return false;
}

static json_t *
read_fields(struct reader *r)
{
	/* The starts of the stream and of its document, and then the value's.
	 */
	for (int i = 0; i < 3; i++) {
		if (!advance(r))
			return NULL;
		if (r->event.type == YAML_STREAM_END_EVENT)
			return json_object();
	}
	if (r->event.type != YAML_MAPPING_START_EVENT)
		return refuse(r, r->event.start_mark.line,
		    "it must have lines such as \"name: value\"");

	json_auto_t *fields = read_value(r, 0);
	return fields != NULL && read_end(r) ? json_incref(fields) : NULL;
}

json_t *
yaml_read(const char *yaml, size_t size, enum yaml_scalars scalars,
    size_t *line, struct error *err)
{
	struct reader r = { .scalars = scalars, .line = line, .err = err };

	yaml_parser_initialize(&r.parser);
	yaml_parser_set_input_string(
	    &r.parser, (const unsigned char *)yaml, size);

	json_t *fields = read_fields(&r);
	yaml_event_delete(&r.event);
	yaml_parser_delete(&r.parser);
	return fields;
}
