#include <sodium.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/context.h"
#include "journald/files.h"
#include "journald/teams/attachments.h"

static void
save_image(int64_t conversation, const json_t *image, size_t number)
{
	const char *type = json_get_string(image, "mediaType") ?: "";
	char_auto *name = xasprintf("image-%zu.%.8s", number,
	    strchr(type, '/') ? strchr(type, '/') + 1 : "bin");
	error_auto err = { 0 };
	size_t size;
	char_auto *bytes = base64_decode(json_get_string(image, "data") ?: "",
	    sodium_base64_VARIANT_ORIGINAL, &size);

	if (bytes == NULL)
		return;

	char_auto *blob = blob_store(conversation, bytes, size);
	char_auto *entry = file_attach(conversation, name, (int64_t)size,
	    &(struct part){ blob, strlen(blob), true }, &err);
	struct part part = part_of_string(entry ?: "");
	if (entry != NULL)
		context_append(conversation, &part);
	else {
		blob_drop(blob);
		context_append_take(conversation,
		    json_pack("{s:s,s:o}", "type", "note", "text",
			json_sprintf(
			    "[%s cannot be passed on: %s]", name, err.msg)));
	}
}

void
attachments_save_images(int64_t conversation, const struct part *entry)
{
	buffer_auto *text = evbuffer_new();
	const json_t *image;
	size_t i;

	blob_load(entry, text);

	json_auto_t *whole = json_loadb(
	    buffer_bytes(text), evbuffer_get_length(text), 0, NULL);
	json_array_foreach (json_object_get(whole, "images"), i, image)
		save_image(conversation, image, i + 1);
}

static void
copy_file(int64_t lead, int64_t executor, const char *id)
{
	stmt_auto *q = sql_bind(
	    "SELECT body, blob FROM file WHERE conversation = ? AND id = ?3"
	    " AND id NOT IN (SELECT id FROM file WHERE conversation = ?2)",
	    "iis", lead, executor, id);
	buffer_auto *bytes = evbuffer_new();

	if (!sql_row(q))
		return;

	struct part content = sql_part(q, 0);
	blob_load(&content, bytes);

	char_auto *blob = blob_store(
	    executor, buffer_bytes(bytes), evbuffer_get_length(bytes));
	sql_run("INSERT INTO file SELECT ?, id, name, size, NULL, ? FROM file"
		" WHERE conversation = ? AND id = ?",
	    "isis", executor, blob, lead, id);
}

json_t *
attachments_pass_on(int64_t lead, int64_t executor, const char *task)
{
	char_auto *list = sql_string(
	    "SELECT json_group_array(id) FROM file WHERE conversation = ?1 AND"
	    " (instr(?2, substr(id, 1, 8) || '/' || name) OR id IN"
	    "  (SELECT CAST(body AS TEXT) ->> 'file' FROM context"
	    "   WHERE conversation = ?1 AND position >= (SELECT"
	    "    max(first_position) FROM turn"
	    "    WHERE conversation = ?1 AND origin = 'user')))",
	    "is", lead, task);
	json_auto_t *ids = json_loads(list ?: "[]", 0, NULL);
	json_t *entries = json_array(), *id;
	size_t i;

	json_array_foreach (ids, i, id) {
		error_auto err = { 0 };

		copy_file(lead, executor, json_string_value(id));

		char_auto *entry = file_entry(
		    executor, json_string_value(id), &err);
		json_array_append_new(entries, json_string(entry));
	}
	return entries;
}
