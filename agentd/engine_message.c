#include <string.h>

#include "agentd/engine_message.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

#define RETOLD_BYTES ((size_t)256 * 1024)

static void
retell(const struct progress *p, struct evbuffer *out)
{
	for (size_t i = p->start;
	     i-- > 0 && evbuffer_get_length(out) < RETOLD_BYTES;) {
		buffer_auto *said = evbuffer_new();
		bool user = progress_is(p, i, "user");

		if (!user && !progress_is(p, i, "assistant"))
			continue;
		evbuffer_add_printf(said, "%s: %s", user ? "User" : "You",
		    json_get_string(progress_entry(p, i), "text") ?: "");
		progress_add_text(said, progress_entry(p, i));
		buffer_add_string(said, "\n\n");
		evbuffer_prepend_buffer(out, said);
	}
	if (evbuffer_get_length(out) > 0)
		buffer_add_string(out, "[That was earlier. The new message:]");
}

json_t *
engine_message(const struct progress *p, json_t *spec)
{
	buffer_auto *text = evbuffer_new();
	json_auto_t *images = json_array();

	if (json_object_get(spec, "session") == NULL)
		retell(p, text);
	for (size_t i = p->start; i < progress_length(p); i++) {
		const json_t *entry = progress_entry(p, i);

		if (!progress_is(p, i, "user") && !progress_is(p, i, "note"))
			continue;
		if (evbuffer_get_length(text) > 0)
			buffer_add_string(text, "\n\n");
		buffer_add_string(text, json_get_string(entry, "text") ?: "");
		json_array_extend(images, json_object_get(entry, "images"));
	}

	char_auto *whole = buffer_string(text);
	return json_pack("{s:O,s:s,s:O*}", "spec", spec, "text", whole,
	    "images", json_array_size(images) > 0 ? images : NULL);
}
