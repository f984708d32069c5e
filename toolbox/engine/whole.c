#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/kept_output.h"
#include "toolbox/engine/feed.h"
#include "toolbox/engine/whole.h"
#include "toolbox/redact.h"

#define PER_TURN 10000

/* The numbers rise within a conversation, as the turns' do. */
json_int_t
whole_keep(const char *text)
{
	static json_int_t last;
	size_t size = strlen(text);
	json_int_t number = MAX(last, feed_turn() * PER_TURN) + 1;

	if (size > KEPT_OUTPUT_MAX || number / PER_TURN != feed_turn())
		return 0;

	char_auto *copy = xstrdup(text);
	redact(copy, size, false);
	for (size_t at = 0; at < size; at += KEPT_PIECE_MAX) {
		char_auto *bytes = base64_encode(copy + at,
		    MIN(size - at, KEPT_PIECE_MAX),
		    sodium_base64_VARIANT_ORIGINAL);

		feed_add_take(json_pack("{s:s,s:I,s:I,s:s}", "type", "whole",
		    "number", number, "piece",
		    (json_int_t)(at / KEPT_PIECE_MAX), "bytes", bytes));
	}
	return last = number;
}
