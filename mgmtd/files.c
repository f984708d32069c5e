/*
 * Content leaves only inside JSON, so no browser can be led to run it. The
 * reply is built here from the members that we know, as a toolbox is hostile.
 */
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/attached.h"
#include "common/browsing.h"
#include "common/visit.h"
#include "mgmtd/files.h"

#define FRAME_MAX (BROWSE_IMAGE_MAX + 65536)

static json_t *
entries_of(const json_t *given)
{
	json_t *entries = json_array();

	for (size_t i = 0; i < MIN(json_array_size(given), BROWSE_ENTRIES_MAX);
	     i++) {
		const json_t *e = json_array_get(given, i);

		json_array_append_new(entries,
		    json_pack("{s:s,s:s,s:b,s:I}", "name",
			json_get_string(e, "name") ?: "", "type",
			json_get_equals(e, "type", "file") ? "file" :
			    json_get_equals(e, "type", "directory") ?
							     "directory" :
							     "other",
			"link", json_get_bool(e, "link"), "size",
			json_get_integer(e, "size")));
	}
	return entries;
}

static json_t *
content_of(const json_t *head, struct part bytes)
{
	const char *type = attached_image_type(bytes.data, bytes.size);
	json_int_t size = json_get_integer(head, "size");

	if (json_get_equals(head, "kind", "directory"))
		return json_pack("{s:s,s:o}", "kind", "directory", "entries",
		    entries_of(json_object_get(head, "entries")));
	if (json_get_equals(head, "kind", "text"))
		return json_pack("{s:s,s:I,s:o}", "kind", "text", "size", size,
		    "text",
		    json_clean_string(
			bytes.data, MIN(bytes.size, BROWSE_TEXT_MAX)));
	if (type == NULL)
		return json_pack("{s:s,s:I}", "kind", "binary", "size", size);

	char_auto *data = base64_encode(
	    bytes.data, bytes.size, sodium_base64_VARIANT_ORIGINAL);
	return json_pack("{s:s,s:I,s:s,s:s}", "kind", "image", "size", size,
	    "mediaType", type, "data", data);
}

static void
on_record(const struct record *r, bool stored, void *arg)
{
	struct exchange *x = arg;
	error_auto err = { 0 };

	if (record_get_error(r->head, &err) < 0) {
		exchange_fail(x, err.code == ERR_NOT_FOUND ? 404 : 400, &err);
		return;
	}

	json_t *reply = json_pack("{s:s,s:b}", "path",
	    json_get_string(r->head, "path") ?: "", "truncated",
	    json_get_bool(r->head, "truncated"));
	json_object_update_new(reply,
	    content_of(
		r->head, r->nparts > 0 ? r->parts[0] : part_of_string("")));
	exchange_set_header(x, "Cache-Control", "no-store");
	exchange_reply_take(x, 200, reply);
}

static void
on_attached(void *arg)
{
	struct exchange *x = arg;

	visit_send_take(x->work,
	    json_pack("{s:s,s:s*}", "method", "browse", "path",
		json_get_string(x->state, "path")),
	    NULL);
}

static void
on_failed(const struct error *err, void *arg)
{
	exchange_fail(arg, 0, err);
}

static void
stop_visit(struct exchange *x)
{
	struct visit *v = x->work;

	visit_free(&v);
}

void
files_get(struct exchange *x)
{
	static const char *const allowed[] = { "projectId", "conversationId",
		"path", NULL };
	static const struct visit_handlers handlers = {
		.attached = on_attached,
		.record = on_record,
		.failed = on_failed,
	};
	error_auto err = { 0 };

	if ((x->state = exchange_query(x, allowed, &err)) == NULL) {
		exchange_fail(x, 0, &err);
		return;
	}
	x->work = visit_start_take(
	    "browsing.visit", json_copy(x->state), FRAME_MAX, &handlers, x);
	x->cleanup = stop_visit;
}
