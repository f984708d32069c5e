#include <stdio.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/log.h"
#include "import/records.h"

void
emit_text(struct evbuffer *record)
{
	buffer_add_string(record, "\n");
	fwrite(buffer_bytes(record), 1, evbuffer_get_length(record), stdout);
	if (fflush(stdout) == EOF || ferror(stdout))
		fatal("cannot pass on what was read: %m");
}

void
emit_take(json_t *record)
{
	buffer_auto *text = evbuffer_new();

	json_write(text, record);
	json_decref(record);
	emit_text(text);
}

/* The names of files can be any bytes. */
static json_t *
clean(const char *text)
{
	return json_clean_string(text, strlen(text));
}

static void
leave_out(const char *kind, const char *name, const char *why, bool failed)
{
	emit_take(json_pack("{s:s,s:s,s:o,s:o,s:b}", "type", "omission", "kind",
	    kind, "name", clean(name), "why", clean(why), "failed", failed));
}

void
emit_omission(const char *kind, const char *name, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	char_auto *why = xvasprintf(fmt, ap);
	va_end(ap);
	leave_out(kind, name, why, false);
}

void
emit_failure(const char *kind, const char *name, const struct error *err)
{
	leave_out(kind, name, err->msg, true);
}
