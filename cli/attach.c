#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <unistd.h>
#include <wordexp.h>

#include "cli/attach.h"
#include "cli/client.h"
#include "cli/lookup.h"
#include "cli/output.h"
#include "common/alloc.h"
#include "common/attached.h"
#include "common/file.h"
#include "common/json.h"

static void
append_take(json_t **list, json_t *item)
{
	if (*list == NULL)
		*list = json_array();
	json_array_append_new(*list, item);
}

static void
add_image(
    struct attachments *a, const char *type, const char *bytes, size_t size)
{
	size_t room = sodium_base64_encoded_len(
	    size, sodium_base64_VARIANT_ORIGINAL);
	char_auto *data = sodium_bin2base64(xmalloc(room), room,
	    (const unsigned char *)bytes, size, sodium_base64_VARIANT_ORIGINAL);

	append_take(&a->images,
	    json_pack("{s:s,s:s}", "mediaType", type, "data", data));
	a->image_bytes += size;
}

int
attach_path(struct attachments *a, const char *path, struct error *err)
{
	size_t size;
	char_auto *bytes = file_read(
	    AT_FDCWD, path, ATTACHED_FILE_MAX, &size, err);

	if (bytes == NULL && err->code == ERR_INVALID)
		return fail(err, ERR_INVALID,
		    "%s is over %zu MiB; put it in the agent's workspace "
		    "instead",
		    path, ATTACHED_FILE_MAX >> 20);
	if (bytes == NULL)
		return -1;

	const char *type = attached_image_type(bytes, size),
		   *name = basename(path);
	if (type != NULL && json_array_size(a->images) == MESSAGE_IMAGES_MAX)
		return fail(err, ERR_INVALID, "a message can have %d images",
		    MESSAGE_IMAGES_MAX);
	if (type != NULL && size <= ATTACHED_IMAGE_MAX &&
	    a->image_bytes + size <= ATTACHED_IMAGES_TOTAL_MAX) {
		add_image(a, type, bytes, size);
		return 0;
	}
	if (json_array_size(a->files) == MESSAGE_FILES_MAX)
		return fail(err, ERR_INVALID, "a message can have %d files",
		    MESSAGE_FILES_MAX);
	if (type != NULL)
		output_note(
		    "%s goes as a file, unseen by the model: images are "
		    "limited to %zu MiB each and %zu MiB together",
		    path, ATTACHED_IMAGE_MAX >> 20,
		    ATTACHED_IMAGES_TOTAL_MAX >> 20);
	append_take(&a->files,
	    json_pack("{s:o,s:o}", "name",
		json_clean_string(name, strlen(name)), "bytes",
		json_stringn_nocheck(bytes, size)));
	return 0;
}

int
attach_typed(struct attachments *a, const char *typed, struct error *err)
{
	wordexp_t paths;
	int result = 0;

	if (access(typed, F_OK) == 0 || wordexp(typed, &paths, WRDE_NOCMD) != 0)
		return attach_path(a, typed, err);
	for (size_t i = 0; i < paths.we_wordc && result == 0; i++)
		result = attach_path(a, paths.we_wordv[i], err);
	wordfree(&paths);
	return result;
}

int
attach_reference(struct attachments *a, const char *word, struct error *err)
{
	if (json_array_size(a->sources) == MESSAGE_REFERENCES_MAX)
		return fail(err, ERR_INVALID,
		    "a message can have %d references", MESSAGE_REFERENCES_MAX);

	json_auto_t *source = lookup_conversation(word, err);
	if (source == NULL)
		return -1;
	append_take(&a->sources, json_incref(json_object_get(source, "id")));
	return 0;
}

size_t
attach_count(const struct attachments *a)
{
	return json_array_size(a->images) + json_array_size(a->files) +
	    json_array_size(a->sources);
}

static int
refer(const struct attachments *a, const char *conversation_id, json_t *message,
    struct error *err)
{
	json_t *ids = json_array(), *source;
	size_t i;

	json_object_set_new(message, "references", ids);
	json_array_foreach (a->sources, i, source) {
		json_auto_t *body = json_pack(
		    "{s:O}", "conversationId", source);
		json_auto_t *stored = client_post(err, body,
		    "/api/v1/conversations/%s/references", conversation_id);

		if (stored == NULL)
			return fail(err, err->code, "cannot refer to %s: %s",
			    json_string_value(source), err->msg);
		json_array_append(ids, json_object_get(stored, "id"));
	}
	return 0;
}

int
attach_to(const struct attachments *a, const char *conversation_id,
    json_t *message, struct error *err)
{
	json_t *ids = json_array(), *file;
	size_t i;

	json_object_set_new(message, "files", ids);
	json_object_set(message, "images", a->images);
	json_array_foreach (a->files, i, file) {
		json_auto_t *stored = client_post(err,
		    json_object_get(file, "bytes"),
		    "/api/v1/conversations/%s/files?name=%s", conversation_id,
		    json_get_string(file, "name"));

		if (stored == NULL)
			return fail(err, err->code, "cannot attach %s: %s",
			    json_get_string(file, "name"), err->msg);
		json_array_append(ids, json_object_get(stored, "id"));
	}
	return a->sources != NULL ? refer(a, conversation_id, message, err) : 0;
}

void
attach_clear(struct attachments *a)
{
	json_decref(a->images);
	json_decref(a->files);
	json_decref(a->sources);
	*a = (struct attachments){ 0 };
}
