/* A provider session file of a Dash home. */
#include "import/session.h"
#include "tests/fuzz/support/fuzz.h"

static void
check_blocks(const json_t *blocks)
{
	const json_t *block;
	size_t i;

	require(json_array_size(blocks) > 0);
	json_array_foreach (blocks, i, block)
		require(json_get_equals(block, "type", "tool_call") ?
			json_is_object(json_object_get(block, "input")) :
			is_text(json_get_string(block, "text")));
}

static bool
take(json_t *entry, int64_t at, void *arg)
{
	size_t *taken = arg;

	require(is_json(entry) && at >= 0);
	if (json_get_equals(entry, "type", "assistant"))
		check_blocks(json_object_get(entry, "blocks"));
	else if (json_get_equals(entry, "type", "tool_result"))
		require(is_text(json_get_string(entry, "content")));
	else
		require(is_text(json_get_string(entry, "text")));
	/* A summary stands in only for what is there. */
	require((size_t)json_get_integer(entry, "through") <= *taken);
	if (draw(8) == 0)
		return false;
	++*taken;
	return true;
}

void
fuzz(struct part input)
{
	size_t taken = 0;
	struct session_summary s = session_read(as_text(input), take, &taken);

	require(s.entries == taken);
}
