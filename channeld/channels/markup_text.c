#include <stdlib.h>
#include <unictype.h>
#include <unistr.h>

#include "channeld/channels/markup_text.h"
#include "common/alloc.h"

#define BLANK_BRAILLE 0x2800

void
styled_clear(struct styled *t)
{
	free(t->chars);
	free(t->looks);
	json_decref(t->arguments);
	*t = (struct styled){ 0 };
}

bool
styled_spend(struct styled *t, size_t work)
{
	t->allowance -= work < t->allowance ? work : t->allowance;
	return t->allowance > 0;
}

void
styled_add_char(struct styled *t, uint32_t c, struct look look)
{
	if (c == '\r' || !styled_spend(t, 1))
		return;
	if (t->size == t->capacity) {
		t->capacity += t->capacity / 2 + 256;
		t->chars = xreallocarray(t->chars, t->capacity, sizeof(c));
		t->looks = xreallocarray(t->looks, t->capacity, sizeof(look));
	}
	t->chars[t->size] = c < ' ' && c != '\n' && c != '\t' ? ' ' : c;
	t->looks[t->size++] = look;
}

void
styled_add_string(struct styled *t, const char *s, struct look look)
{
	const uint8_t *next = (const uint8_t *)s;
	ucs4_t c;

	while (t->allowance > 0 && (next = u8_next(&c, next)) != NULL)
		styled_add_char(t, c, look);
}

unsigned
styled_argument(struct styled *t, const char *argument)
{
	if (t->arguments == NULL)
		t->arguments = json_array();
	json_array_append_new(t->arguments, json_string(argument));
	return (unsigned)json_array_size(t->arguments);
}

bool
styled_is_space(const struct styled *t, size_t at)
{
	return uc_is_property_white_space(t->chars[at]);
}

bool
styled_shows(const struct styled *t, size_t from, size_t to)
{
	for (size_t at = from; at < to; at++)
		if (!styled_is_space(t, at) && t->chars[at] != BLANK_BRAILLE &&
		    !uc_is_property_default_ignorable_code_point(t->chars[at]))
			return true;
	return false;
}
