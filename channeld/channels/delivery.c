#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "channeld/channels/adapter.h"
#include "channeld/channels/delivery.h"
#include "common/alloc.h"
#include "common/attached.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/text.h"

/* No character of it is a mark in any markup. */
#define REPEAT_MARK "(This may be a repeat)\n"

struct delivery {
	struct task *task;
	const struct kind *kind;
	struct evbuffer *body;
	bool plain;    /* the platform has refused the markup, or the photo */
	json_t *facts; /* for the report */
	char *entry;
	task_ended_fn *done;
	void *arg;
};

struct kind {
	const char *name;
	void (*run)(struct delivery *);
	bool draft;
};

static void
note(struct delivery *d, const char *fact, bool value)
{
	json_object_set_new(d->facts, fact, json_boolean(value));
}

static bool
labels_fit(const json_t *buttons, size_t max)
{
	const json_t *button;
	bool fit = true;
	size_t i;

	json_array_foreach (buttons, i, button) {
		const char *label = json_get_string(button, "label");

		fit &= strlen(label) <= max && strchr(label, '\n') == NULL;
		for (size_t j = 0; j < i; j++)
			fit &= !json_get_equals(
			    json_array_get(buttons, j), "label", label);
	}
	return fit;
}

/* Labels that a button cannot hold are numbered, and listed in the text. */
static json_t *
fit_buttons(const json_t *given, size_t max, struct evbuffer *text)
{
	json_t *buttons, *button;
	size_t i;

	if (json_array_size(given) == 0)
		return NULL;
	buttons = json_deep_copy(given);
	if (labels_fit(buttons, max))
		return buttons;
	buffer_add_string(text, "\n");
	json_array_foreach (buttons, i, button) {
		char_auto *line = text_preview(
		    json_get_string(button, "label"), RECORD_MAX);
		char_auto *label = xasprintf("%zu. %s", i + 1, line);

		evbuffer_add_printf(text, "\n%s", label);
		json_object_set_new(button, "label",
		    json_stringn(label, text_fit(label, strlen(label), max)));
	}
	return buttons;
}

/* Room for the mark is always left, so that a text splits the same each time.
 */
static void
say(struct delivery *d)
{
	const struct adapter *a = d->task->adapter;
	const json_t *job = d->task->job;
	size_t index = (size_t)json_get_integer(job, "piece");
	buffer_auto *source = evbuffer_new();

	evbuffer_add(
	    source, buffer_bytes(d->body), evbuffer_get_length(d->body));

	json_auto_t *buttons = fit_buttons(
	    json_object_get(job, "buttons"), a->label_max, source);
	char_auto *markdown = buffer_string(source);
	json_auto_t *pieces = markup_pieces(markdown, a->markup,
	    (buttons != NULL ? a->buttons_text_max : a->text_max) -
		strlen(REPEAT_MARK));
	const char *piece = json_get_string(
	    json_array_get(pieces, index), d->plain ? "plain" : "text");
	bool more = index + 1 < json_array_size(pieces);

	/* Invisible characters make no piece, but an answer is awaited. */
	if (json_array_size(pieces) == 0 && !text_blank(markdown))
		piece = "…";
	if (piece == NULL) {
		task_end_take(d->task, json_object());
		return;
	}

	char_auto *text = xasprintf(
	    "%s%s", json_get_bool(job, "doubt") ? REPEAT_MARK : "", piece);
	note(d, "spoke", true);
	note(d, "more", more);
	a->say(d->task,
	    &(struct saying){ text, d->plain, json_get_string(job, "message"),
		more ? NULL : buttons });
}

static void
send_file(struct delivery *d)
{
	const json_t *job = d->task->job;
	struct part content = part_of_buffer(d->body);
	const char *type = attached_image_type(content.data, content.size);
	bool photo = type != NULL && !d->plain &&
	    content.size <= ATTACHED_IMAGE_MAX &&
	    (strcmp(type, "image/jpeg") == 0 || strcmp(type, "image/png") == 0);
	char_auto *name = attached_name(json_get_string(job, "name"));
	char_auto *marked = xasprintf("%s%s",
	    json_get_bool(job, "doubt") ? REPEAT_MARK : "",
	    json_get_string(job, "caption") ?: "");
	char_auto *caption = text_trim(marked);

	note(d, "spoke", true);
	d->task->adapter->upload(d->task,
	    &(struct upload){ name, caption, photo ? type : NULL, content });
}

static void
show_typing(struct delivery *d)
{
	d->task->adapter->show_typing(d->task);
}

static void
acknowledge(struct delivery *d)
{
	char_auto *text = buffer_string(d->body);

	if (d->task->adapter->acknowledge != NULL)
		d->task->adapter->acknowledge(d->task, text);
	else
		say(d);
}

static void
fetch(struct delivery *d)
{
	const json_t *attachment = json_object_get(d->task->job, "attachment");

	if (json_get_integer(attachment, "size") >
	    (json_int_t)ATTACHED_FILE_MAX)
		task_end_take(d->task,
		    json_pack("{s:o,s:b}", "problem",
			json_sprintf("it is over the limit of %zu MiB",
			    ATTACHED_FILE_MAX >> 20),
			"final", true));
	else
		d->task->adapter->fetch(d->task);
}

/* An image that a model can take is shown to it; all else becomes a file. */
static void
make_entry(struct delivery *d)
{
	const json_t *attachment = json_object_get(d->task->job, "attachment");
	struct part content = part_of_buffer(d->task->bytes);
	const char *type = attached_image_type(content.data, content.size);
	char_auto *text = buffer_string(d->body);
	json_auto_t *entry = json_pack(
	    "{s:s,s:s}", "type", "user", "text", text);

	if (type != NULL && content.size <= ATTACHED_IMAGE_MAX) {
		char_auto *data = base64_encode(
		    content.data, content.size, sodium_base64_VARIANT_ORIGINAL);

		json_object_set_new(entry, "images",
		    json_pack("[{s:s,s:s}]", "mediaType", type, "data", data));
	} else {
		char_auto *name = attached_name(
		    json_get_string(attachment, "name") ?: "");

		json_object_update_new(d->facts,
		    json_pack("{s:s,s:I}", "fileName", name, "fileSize",
			(json_int_t)content.size));
	}
	d->entry = json_text(entry);
}

size_t
delivery_parts(struct delivery *d, struct part *parts)
{
	if (d->entry == NULL)
		return 0;
	parts[0] = part_of_string(d->entry);
	parts[1] = part_of_buffer(d->task->bytes);
	return json_object_get(d->facts, "fileName") != NULL ? 2 : 1;
}

static const struct kind kinds[] = {
	{ "draft", say, true },
	{ "typing", show_typing, true },
	{ "file", send_file, false },
	{ "ack", acknowledge, false },
	{ "fetch", fetch, false },
	{ NULL, say, false },
};

static void
run(struct task *t)
{
	struct delivery *d = t->arg;

	d->kind->run(d);
}

static void
ended(json_t *report, void *arg)
{
	struct delivery *d = arg;

	if (json_get_bool(report, "markup") && !d->plain) {
		d->plain = true;
		task_wait(d->task, 0, run);
		return;
	}
	if (d->kind->run == fetch && json_object_get(report, "problem") == NULL)
		make_entry(d);
	if (d->kind->run == show_typing)
		json_object_del(report, "doubt");
	note(d, "draft", d->kind->draft);
	json_object_update(report, d->facts);
	d->done(report, d->arg);
}

struct delivery *
delivery_start(json_t *connection, json_t *job, const struct part *body,
    task_ended_fn *done, void *arg)
{
	struct delivery *d = xmalloc(sizeof(*d));

	*d = (struct delivery){
		.task = task_new(
		    json_get_string(job, "channel"), connection, job, ended, d),
		.kind = kinds,
		.body = evbuffer_new(),
		.facts = json_object(),
		.done = done,
		.arg = arg,
	};
	while (d->kind->name != NULL &&
	    !json_get_equals(job, "kind", d->kind->name))
		d->kind++;
	evbuffer_add(d->body, body->data, body->size);
	task_wait(d->task, 0, run);
	return d;
}

void
delivery_free(struct delivery **dp)
{
	struct delivery *d = *dp;

	if (d == NULL)
		return;
	*dp = NULL;
	task_free(&d->task);
	evbuffer_free(d->body);
	json_decref(d->facts);
	free(d->entry);
	free(d);
}
