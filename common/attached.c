#include <string.h>

#include "common/alloc.h"
#include "common/attached.h"
#include "common/text.h"

#define ENDING_BYTES 16

const char *
attached_image_type(const char *bytes, size_t size)
{
	static const struct {
		const char *type, *magic;
		size_t at;
	} kinds[] = {
		{ "image/png", "\x89PNG\r\n\x1a\n", 0 },
		{ "image/jpeg", "\xff\xd8\xff", 0 },
		{ "image/gif", "GIF87a", 0 },
		{ "image/gif", "GIF89a", 0 },
		{ "image/webp", "WEBPVP8", 8 },
	};

	for (size_t i = 0; i < nitems(kinds); i++) {
		size_t length = strlen(kinds[i].magic);

		if (size >= kinds[i].at + length &&
		    memcmp(bytes + kinds[i].at, kinds[i].magic, length) == 0)
			return kinds[i].type;
	}
	return NULL;
}

char *
attached_name(const char *given)
{
	const char *last = strrchr(given, '/') ? strrchr(given, '/') + 1 :
						 given;
	char_auto *name = text_clean(last, strlen(last));
	const char *dot = strrchr(name, '.');
	const char *ending = dot != NULL && strlen(dot) <= ENDING_BYTES ? dot :
									  "";

	for (char *p = name; *p != '\0'; p++)
		if ((unsigned char)*p < ' ' || strchr("\"\\\x7f", *p) != NULL)
			*p = '_';
	if (name[strspn(name, ". ")] == '\0')
		return xstrdup("file");
	if (strlen(name) <= ATTACHED_NAME_MAX)
		return char_steal(&name);
	return xasprintf("%.*s%s",
	    (int)text_fit(
		name, strlen(name), ATTACHED_NAME_MAX - strlen(ending)),
	    name, ending);
}
