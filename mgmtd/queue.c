#include <string.h>

#include "api/frames.h"
#include "common/alloc.h"
#include "common/attached.h"
#include "common/id.h"
#include "common/text.h"
#include "mgmtd/queue.h"

#define ID_MAX 256
#define PREVIEW_CHARACTERS 120

static json_t *
address(const struct exchange *x)
{
	return json_pack(
	    "{s:s,s:s*}", "conversationId", x->args[0], "id", x->args[1]);
}

static int
check_text(const char *text, bool may_be_blank, struct error *err)
{
	if (strlen(text) > MESSAGE_TEXT_MAX)
		return fail(err, ERR_INVALID, "text is limited to %zu MiB",
		    MESSAGE_TEXT_MAX >> 20);
	if (!may_be_blank && text_blank(text))
		return fail(err, ERR_INVALID, "text is blank");
	return 0;
}

static void
store_take(
    struct exchange *x, const char *method, json_t *params, const json_t *entry)
{
	char_auto *preview = text_preview(
	    json_get_string(entry, "text"), PREVIEW_CHARACTERS);
	char_auto *text = json_text(entry);
	struct part part = part_of_string(text);

	json_object_set_new(params, "preview", json_string(preview));
	exchange_ask_with_take(x, method, params, &part, exchange_reply_head);
}

static json_t *
read_message(const struct exchange *x, struct error *err)
{
	struct uuid fresh = uuid_new();
	const char *id = fresh.text, *when = "steer", *text;
	json_t *images = NULL, *files = NULL, *references = NULL;
	json_auto_t *choices = json_pack("[s,s,s]", "steer", "queue", "refuse");

	if (json_read(x->body, err, "{s:s,s?s,s?s,s?o,s?o,s?o!}", "text", &text,
		"id", &id, "whenBusy", &when, "images", &images, "files",
		&files, "references", &references) < 0 ||
	    frame_check_images_up_to(images, MESSAGE_IMAGES_MAX, err) < 0 ||
	    check_text(text,
		json_array_size(images) + json_array_size(files) > 0, err) < 0)
		return NULL;
	if (*id == '\0' || text_characters(id) > ID_MAX)
		fail(err, ERR_INVALID, "id must be 1 to %d characters", ID_MAX);
	else if (!json_lists(choices, when))
		fail(err, ERR_INVALID,
		    "whenBusy must be steer, queue or refuse");
	else if (files != NULL &&
	    (!json_is_array(files) ||
		json_array_size(files) > MESSAGE_FILES_MAX))
		fail(err, ERR_INVALID, "files must be a list of at most %d ids",
		    MESSAGE_FILES_MAX);
	else if (references != NULL &&
	    (!json_is_array(references) ||
		json_array_size(references) > MESSAGE_REFERENCES_MAX))
		fail(err, ERR_INVALID,
		    "references must be a list of at most %d ids",
		    MESSAGE_REFERENCES_MAX);
	else
		return json_pack("{s:s,s:s,s:s,s:O*,s:O*}", "conversationId",
		    x->args[0], "id", id, "whenBusy", when, "files", files,
		    "references", references);
	return NULL;
}

void
queue_send(struct exchange *x)
{
	error_auto err = { 0 };
	json_t *params = read_message(x, &err);

	if (params == NULL) {
		exchange_fail(x, 0, &err);
		return;
	}

	json_auto_t *entry = frame_content(x->body);
	store_take(x, "queue.send", params, entry);
}

static int
check_name(const char *name, struct error *err)
{
	bool sound = name != NULL && strlen(name) <= ATTACHED_NAME_MAX &&
	    strcmp(name, ".") != 0 && strcmp(name, "..") != 0;

	for (const char *p = name; sound && *p != '\0'; p++)
		sound = *p != '/' && (unsigned char)*p >= ' ';
	if (!sound)
		return fail(err, ERR_INVALID,
		    "a file's name is 1 to %d bytes, without a slash or a "
		    "control character",
		    ATTACHED_NAME_MAX);
	return 0;
}

void
queue_upload(struct exchange *x)
{
	static const char *const allowed[] = { "name", NULL };
	error_auto err = { 0 };
	json_auto_t *query = exchange_query(x, allowed, &err);
	const char *name = json_get_string(query, "name");
	struct part content = part_of_buffer(
	    evhttp_request_get_input_buffer(x->req));

	if (query == NULL || check_name(name, &err) < 0)
		exchange_fail(x, 0, &err);
	else if (content.size > ATTACHED_FILE_MAX) {
		fail(&err, ERR_INVALID, "a file is limited to %zu MiB",
		    ATTACHED_FILE_MAX >> 20);
		exchange_fail(x, 413, &err);
	} else
		exchange_ask_with_take(x, "file.store",
		    json_pack("{s:s,s:s,s:I}", "conversationId", x->args[0],
			"name", name, "size", (json_int_t)content.size),
		    &content, exchange_reply_head);
}

void
queue_list(struct exchange *x)
{
	exchange_ask_take(x, "queue.list", address(x), exchange_reply_head);
}

static json_t *
entry_of(const struct record *reply)
{
	return json_loadb(reply->parts[0].data, reply->parts[0].size, 0, NULL);
}

static void
reply_whole(struct exchange *x, const struct record *reply)
{
	json_t *message = entry_of(reply);

	json_object_del(message, "type");
	json_object_update(message, reply->head);
	json_object_del(message, "blobs");
	exchange_reply_take(x, 200, message);
}

void
queue_get(struct exchange *x)
{
	exchange_ask_take(x, "queue.get", address(x), reply_whole);
}

/* The journal does not look into an entry, so its images pass through here. */
static void
replace_text(struct exchange *x, const struct record *reply)
{
	json_auto_t *entry = entry_of(reply);

	json_object_update(entry, x->body);
	store_take(x, "queue.replace", address(x), entry);
}

void
queue_edit(struct exchange *x)
{
	error_auto err = { 0 };
	const char *text;

	if (json_read(x->body, &err, "{s:s!}", "text", &text) < 0 ||
	    check_text(text, false, &err) < 0)
		exchange_fail(x, 0, &err);
	else
		exchange_ask_take(x, "queue.get", address(x), replace_text);
}

void
queue_remove(struct exchange *x)
{
	exchange_ask_take(x, "queue.remove", address(x), exchange_reply_ok);
}

void
queue_steer(struct exchange *x)
{
	exchange_ask_take(x, "queue.steer", address(x), exchange_reply_head);
}
