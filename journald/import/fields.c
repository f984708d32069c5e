#include <string.h>

#include "common/alloc.h"
#include "journald/import/fields.h"

#define TIME_MAX 253402300799999
#define COUNT_MAX (1LL << 52)
#define AGENT_ID_BYTES 32
#define AGENT_ID_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

int
field_choice(
    const char *name, const char *value, const char *choices, struct error *err)
{
	char_auto *list = xasprintf(" %s ", choices);
	char_auto *word = xasprintf(" %s ", value);

	if (strchr(value, ' ') == NULL && strstr(list, word) != NULL)
		return 0;
	return fail(err, ERR_INVALID, "%s must be one of: %s", name, choices);
}

int
field_time(const char *name, int64_t ms, struct error *err)
{
	if (ms >= 0 && ms <= TIME_MAX)
		return 0;
	return fail(err, ERR_INVALID,
	    "%s must be a time, in milliseconds since 1970", name);
}

int
field_count(const char *name, int64_t count, struct error *err)
{
	if (count >= 0 && count <= COUNT_MAX)
		return 0;
	return fail(err, ERR_INVALID, "%s must be a whole number from 0", name);
}

/* It names folders and processes. */
int
field_agent_id(const char *id, struct error *err)
{
	size_t length = strspn(id, AGENT_ID_CHARACTERS);

	if (length > 0 && length <= AGENT_ID_BYTES && id[length] == '\0')
		return 0;
	return fail(err, ERR_INVALID,
	    "an agent's id is 1 to %d letters, digits, dashes and underscores",
	    AGENT_ID_BYTES);
}
