#include "import/pages.h"
#include "common/buffer.h"
#include "common/record.h"
#include "import/records.h"

#define PAGE_ROWS 1000

/* Past RECORD_MAX, even the small bodies of a page would become blobs. */
#define PAGE_BYTES (RECORD_MAX * 3 / 4)

static struct evbuffer *page;
static size_t rows;

void
pages_flush(void)
{
	if (page == NULL)
		return;
	buffer_add_string(page, "]}");
	emit_text(page);
	evbuffer_free(page);
	page = NULL;
	rows = 0;
}

bool
pages_add_take(json_t *row)
{
	json_auto_t *as_deep_as_sent = json_pack("[[o]]", row);
	buffer_auto *text = evbuffer_new();

	if (as_deep_as_sent == NULL || !json_is_shallow(as_deep_as_sent))
		return false;
	json_write(text, row);

	size_t size = evbuffer_get_length(text);
	if (size > ROW_MAX)
		return false;
	if (rows == PAGE_ROWS ||
	    (page != NULL && evbuffer_get_length(page) + size > PAGE_BYTES))
		pages_flush();
	page = page ?: evbuffer_new();
	buffer_add_string(
	    page, rows++ > 0 ? "," : "{\"type\":\"rows\",\"rows\":[");
	evbuffer_add_buffer(page, text);
	return true;
}
