#include <inttypes.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/text.h"
#include "toolbox/result.h"

struct result
result_new(void)
{
	return (struct result){
		.output = excerpt_new(),
		.notes = evbuffer_new(),
		.details = json_object(),
	};
}

void
result_clear(struct result *r)
{
	excerpt_free(r->output);
	buffer_freep(&r->notes);
	buffer_freep(&r->file);
	json_decref(r->details);
	*r = (struct result){ 0 };
}

void
result_printf(struct result *r, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	char_auto *text = xvasprintf(fmt, ap);
	va_end(ap);
	excerpt_add(r->output, text, strlen(text));
}

void
result_note(struct result *r, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	char_auto *text = xvasprintf(fmt, ap);
	va_end(ap);
	evbuffer_add_printf(r->notes, "%s[%s]",
	    evbuffer_get_length(r->notes) > 0 ? "\n" : "", text);
}

static void
note_cut(struct result *r)
{
	result_note(r,
	    "The output is cut. For the rest, use read_output with id=%" PRId64
	    " and offset=%zu.",
	    r->call, excerpt_head_size(r->output, r->paged));
	json_object_set_new(r->details, "truncated", json_true());
	json_object_set_new(r->details, "output", json_integer(r->call));
}

char *
result_text(struct result *r)
{
	buffer_auto *out = evbuffer_new();

	if ((r->paged ? excerpt_write_head : excerpt_write)(r->output, out))
		note_cut(r);

	char_auto *output = buffer_string(out);
	size_t size = strlen(output);

	/* Providers refuse a result that is empty or all white space. */
	if (evbuffer_get_length(r->notes) == 0 && text_blank(output))
		result_note(r, size > 0 ? "Only white space." : "No output.");
	if (evbuffer_get_length(r->notes) == 0)
		return char_steal(&output);
	if (size > 0)
		buffer_add_string(
		    out, output[size - 1] == '\n' ? "\n" : "\n\n");
	evbuffer_add(
	    out, buffer_bytes(r->notes), evbuffer_get_length(r->notes));

	char *text = buffer_string(out);
	text[text_fit(text, strlen(text), RESULT_MAX)] = '\0';
	return text;
}
