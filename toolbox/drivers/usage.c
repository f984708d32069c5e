#include "toolbox/drivers/usage.h"
#include "common/json.h"

#define COUNT_MAX ((json_int_t)1 << 36)

json_int_t
usage_count(const json_t *object, const char *key)
{
	json_int_t count = json_get_integer(object, key);

	return count > 0 && count < COUNT_MAX ? count : 0;
}

static json_t *
if_known(json_int_t count)
{
	return count > 0 ? json_integer(count) : NULL;
}

json_t *
usage_json(const struct usage *u)
{
	return json_pack("{s:o*,s:o*,s:o*,s:o*,s:o*,s:o*}", "inputTokens",
	    if_known(u->input), "outputTokens", if_known(u->output),
	    "cacheReadTokens", if_known(u->cache_read), "cacheWriteTokens",
	    if_known(u->cache_write), "contextUsed", if_known(u->context_used),
	    "contextSize", if_known(u->context_size));
}
