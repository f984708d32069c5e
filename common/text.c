#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "common/alloc.h"
#include "common/text.h"

#define REPLACEMENT 0xfffd
#define BYTE_ORDER_MARK 0xfeff

bool
text_valid(const char *s, size_t size)
{
	return u8_check((const uint8_t *)s, size) == NULL;
}

char *
text_clean(const char *bytes, size_t size)
{
	const uint8_t *in = (const uint8_t *)bytes;
	uint8_t *out = xmalloc(3 * size + 1);
	size_t used = 0;

	for (size_t at = 0; at < size;) {
		ucs4_t c;

		at += (size_t)u8_mbtouc(&c, in + at, size - at);
		used += (size_t)u8_uctomb(out + used, c ? c : REPLACEMENT, 4);
	}
	out[used] = '\0';
	return xrealloc(out, used + 1);
}

size_t
text_fit(const char *bytes, size_t size, size_t max)
{
	const uint8_t *s = (const uint8_t *)bytes;
	size_t end = size < max ? size : max;
	ucs4_t c;

	/* u8_mbtoucr gives -2 for a character that is cut short. */
	for (size_t back = 1; back <= 3 && back <= end; back++)
		if (u8_mbtoucr(&c, s + end - back, back) == -2)
			return end - back;
	return end;
}

size_t
text_characters(const char *s)
{
	return u8_mbsnlen((const uint8_t *)s, strlen(s));
}

static bool
is_space(ucs4_t c)
{
	return uc_is_property_white_space(c) || c == BYTE_ORDER_MARK;
}

static const uint8_t *
skip_space(const uint8_t *s)
{
	ucs4_t c;

	for (const uint8_t *next; (next = u8_next(&c, s)) && is_space(c);)
		s = next;
	return s;
}

bool
text_blank(const char *s)
{
	return *skip_space((const uint8_t *)s) == '\0';
}

bool
text_has_control(const char *s)
{
	ucs4_t c;

	for (const uint8_t *p = (const uint8_t *)s;
	     (p = u8_next(&c, p)) != NULL;)
		if (uc_is_cntrl(c))
			return true;
	return false;
}

char *
text_trim(const char *s)
{
	const uint8_t *start = skip_space((const uint8_t *)s);
	const uint8_t *end = start;
	ucs4_t c;

	for (const uint8_t *p = start; (p = u8_next(&c, p)) != NULL;)
		if (!is_space(c))
			end = p;
	return xstrndup((const char *)start, (size_t)(end - start));
}

char *
text_preview(const char *s, size_t max)
{
	const uint8_t *p = skip_space((const uint8_t *)s);
	uint8_t *out = xmalloc(4 * max + 1);
	size_t used = 0;
	ucs4_t c;

	for (size_t n = 0; n < max && (p = u8_next(&c, p)) != NULL; n++) {
		if (is_space(c)) {
			if (*(p = skip_space(p)) == '\0')
				break;
			c = ' ';
		}
		used += (size_t)u8_uctomb(out + used, c, 4);
	}
	out[used] = '\0';
	return (char *)out;
}

size_t
text_line_at(const char *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return line;
}

bool
text_matches(const char *text, const char *pattern)
{
	regex_t re;

	if (regcomp(&re, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		abort();
	bool found = regexec(&re, text, 0, NULL, 0) == 0;
	regfree(&re);
	return found;
}
