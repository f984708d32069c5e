#include <stdlib.h>
#include <string.h>

#include "channeld/channels/markup_entity.h"
#include "common/alloc.h"

#define REPLACEMENT 0xfffd

/* libxml2 knows more, but is too much to load into channeld for this. */
static const struct {
	const char *name;
	uint32_t character;
} names[] = { { "amp", 0x26 }, { "lt", 0x3c }, { "gt", 0x3e }, { "quot", 0x22 },
	{ "apos", 0x27 }, { "nbsp", 0xa0 }, { "ensp", 0x2002 },
	{ "emsp", 0x2003 }, { "thinsp", 0x2009 }, { "ndash", 0x2013 },
	{ "mdash", 0x2014 }, { "hellip", 0x2026 }, { "lsquo", 0x2018 },
	{ "rsquo", 0x2019 }, { "ldquo", 0x201c }, { "rdquo", 0x201d },
	{ "laquo", 0xab }, { "raquo", 0xbb }, { "bull", 0x2022 },
	{ "middot", 0xb7 }, { "copy", 0xa9 }, { "reg", 0xae },
	{ "trade", 0x2122 }, { "sect", 0xa7 }, { "para", 0xb6 },
	{ "deg", 0xb0 }, { "plusmn", 0xb1 }, { "minus", 0x2212 },
	{ "times", 0xd7 }, { "divide", 0xf7 }, { "ne", 0x2260 },
	{ "le", 0x2264 }, { "ge", 0x2265 }, { "asymp", 0x2248 },
	{ "infin", 0x221e }, { "micro", 0xb5 }, { "sup2", 0xb2 },
	{ "sup3", 0xb3 }, { "frac12", 0xbd }, { "frac14", 0xbc },
	{ "frac34", 0xbe }, { "cent", 0xa2 }, { "pound", 0xa3 },
	{ "euro", 0x20ac }, { "yen", 0xa5 }, { "larr", 0x2190 },
	{ "uarr", 0x2191 }, { "rarr", 0x2192 }, { "darr", 0x2193 },
	{ "harr", 0x2194 }, { "check", 0x2713 }, { "vert", 0x7c },
	{ "auml", 0xe4 }, { "ouml", 0xf6 }, { "uuml", 0xfc }, { "szlig", 0xdf },
	{ "eacute", 0xe9 }, { "egrave", 0xe8 }, { "agrave", 0xe0 },
	{ "ccedil", 0xe7 }, { "ntilde", 0xf1 } };

uint32_t
entity_character(const char *s, size_t size)
{
	if (size < 3)
		return 0;
	if (s[1] == '#') {
		int hex = s[2] == 'x' || s[2] == 'X';
		unsigned long c = strtoul(s + 2 + hex, NULL, hex ? 16 : 10);

		if (c == 0 || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
			return REPLACEMENT;
		return (uint32_t)c;
	}
	for (size_t i = 0; i < nitems(names); i++)
		if (strlen(names[i].name) == size - 2 &&
		    memcmp(names[i].name, s + 1, size - 2) == 0)
			return names[i].character;
	return 0;
}
