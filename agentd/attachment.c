#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "agentd/attachment.h"
#include "common/alloc.h"
#include "common/attached.h"
#include "common/json.h"
#include "common/kept_output.h"
#include "common/link.h"
#include "common/loop.h"
#include "common/mcp.h"
#include "common/text.h"

/* All above what an honest toolbox sends. */
#define RESULT_MAX ((size_t)64 * 1024)
#define DETAILS_MAX ((size_t)64 * 1024)
#define DIGEST_MAX 64
#define CAPTION_CHARACTERS 480
#define OUTPUT_MAX ((json_int_t)64 * 1024)

/* Well within what a toolbox takes in a frame. */
#define INPUT_MAX ((size_t)15 * 1024 * 1024)
#define MESSAGE_MAX ((size_t)23 * 1024 * 1024)

/* The request is a hint, and a dying toolbox can still be offered once. */
#define ANSWER_MS 1000
#define AGAIN_MS 10
#define CROWDED_MS 100
#define TRIES_MAX 60

struct attachment {
	json_int_t turn, epoch;
	struct outbox *outbox;
	const struct attachment_handlers *handlers;
	void *arg;
	struct link *link;
	json_int_t instance;
	bool attached, wanted;
	struct timer *ask;
	struct call *request;
	int tries;
	json_int_t number, output; /* of the call in hand */
	bool running;
	bool follows;	 /* what runs is a stream */
	bool kept;	 /* its whole output has gone to the journal */
	json_t *sending; /* the input of a send_file, else NULL */
	struct call *storing;
	char *part; /* NULL for the conversation's own toolbox */
	LIST_ENTRY(attachment) entry;
};

static LIST_HEAD(, attachment) named;

static void
detach(struct attachment *a)
{
	link_free(&a->link);
	a->attached = false;
}

void
attachment_cancel(struct attachment *a)
{
	detach(a);
	timer_stop(a->ask);
	call_free(&a->storing);
	a->wanted = a->running = false;
	a->tries = 0;
}

static void
give_up(struct attachment *a, const char *reason)
{
	attachment_cancel(a);
	a->handlers->failed(reason, a->arg);
}

/* The clock starts here, as waiting for the journal is no fault of a toolbox.
 */
static void
asked(const struct record *reply, const struct error *err, void *arg)
{
	struct attachment *a = arg;

	call_free(&a->request);
	if (a->attached || !(a->wanted || a->running))
		return;
	if (err != NULL &&
	    (err->code == ERR_INVALID || err->code == ERR_NOT_FOUND))
		give_up(a, err->msg);
	else if (!timer_running(a->ask))
		timer_start(a->ask, ANSWER_MS);
}

static void
ask(void *arg)
{
	struct attachment *a = arg;

	if (a->tries++ == TRIES_MAX) {
		give_up(a, "it does not answer");
		return;
	}
	call_free(&a->request);
	a->request = journal_call_take("toolbox.open",
	    json_pack("{s:I,s:I,s:s*}", "turn", a->turn, "epoch", a->epoch,
		"part", a->part),
	    NULL, 0, asked, a);
}

static void
take_output(struct attachment *a, const json_t *head, const struct part *text)
{
	if (json_get_integer(head, "offset") != a->output || text->size == 0 ||
	    a->output + (json_int_t)text->size > OUTPUT_MAX)
		return;
	a->output += (json_int_t)text->size;
	outbox_add_output(a->outbox, text->data, text->size, a->output);
}

/* These calls go ahead of the step that holds the result. */
static void
keep_whole(struct attachment *a, const struct part *all)
{
	if (a->kept || all->size > KEPT_OUTPUT_MAX)
		return;
	a->kept = true;
	for (size_t at = 0; at < all->size; at += KEPT_PIECE_MAX)
		journal_tell_take("output.keep",
		    json_pack("{s:I,s:I,s:I,s:I}", "turn", a->turn, "epoch",
			a->epoch, "number", a->number, "piece",
			(json_int_t)(at / KEPT_PIECE_MAX)),
		    &(struct part){ all->data + at,
			.size = MIN(all->size - at, KEPT_PIECE_MAX) },
		    1);
}

/* The call's result is the journal's word, not the toolbox's. */
static void
file_stored(const struct record *reply, const struct error *err, void *arg)
{
	struct attachment *a = arg;
	json_auto_t *result = json_pack("{s:s+,s:b}", "content",
	    err != NULL ? "The file was not sent: " : "The file is on its way.",
	    err != NULL ? err->msg : "", "isError", err != NULL);

	call_free(&a->storing);
	a->handlers->result(result, a->arg);
}

static void
store_file(struct attachment *a, const struct part *content)
{
	char_auto *name = attached_name(
	    json_get_string(a->sending, "path") ?: "");
	char_auto *caption = text_preview(
	    json_get_string(a->sending, "caption") ?: "", CAPTION_CHARACTERS);

	a->running = false;
	a->tries = 0;
	a->storing = journal_call_take("outbox.file",
	    json_pack("{s:I,s:I,s:I,s:s,s:s}", "turn", a->turn, "epoch",
		a->epoch, "number", a->number, "name", name, "caption",
		caption),
	    content, 1, file_stored, a);
}

static bool
is_to_server(const struct attachment *a)
{
	return a->part != NULL &&
	    strncmp(a->part, MCP_TOOLBOX, strlen(MCP_TOOLBOX)) == 0;
}

static void
take_server_members(json_t *result, const json_t *head)
{
	const json_t *given = json_object_get(head, "images");
	const char *digest = json_get_string(head, "digest"), *type, *data;
	json_auto_t *images = json_array();

	for (size_t i = 0; i < MCP_IMAGES_MAX; i++)
		if (json_unpack(json_array_get(given, i), "{s:s,s:s!}",
			"mediaType", &type, "data", &data) == 0)
			json_array_append(images, json_array_get(given, i));
	if (json_array_size(images) > 0)
		json_object_set(result, "images", images);
	if (digest != NULL && strlen(digest) <= DIGEST_MAX)
		json_object_set_new(result, "digest", json_string(digest));
}

static void
take_result(struct attachment *a, const json_t *head, const struct part *text)
{
	json_t *details = json_object_get(head, "details");
	json_t *tools = json_object_get(head, "tools");
	json_auto_t *result = json_pack("{s:o,s:b}", "content",
	    json_clean_string(
		text->data, text_fit(text->data, text->size, RESULT_MAX)),
	    "isError", json_get_bool(head, "isError"));

	/* What is nested too deeply could not be stored, or loaded again. */
	if (json_is_object(details) && json_is_shallow(details) &&
	    json_dumpb(details, NULL, 0, JSON_COMPACT) <= DETAILS_MAX)
		json_object_set(result, "details", details);
	if (is_to_server(a))
		take_server_members(result, head);
	if (is_to_server(a) && a->number == 0 && json_is_shallow(tools))
		json_object_set(result, "tools", tools);
	a->running = false;
	a->tries = 0;
	a->handlers->result(result, a->arg);
}

static void
on_record(const struct record *r, void *arg)
{
	struct attachment *a = arg;
	error_auto err = { 0 };

	if (!a->attached && record_get_error(r->head, &err) < 0) {
		if (a->wanted || a->running)
			give_up(a, err.msg);
		else
			detach(a);
		return;
	}
	if (!a->attached) {
		bool awaited = a->wanted || a->running;

		a->attached = true;
		a->wanted = a->running = false;
		timer_stop(a->ask);
		if (awaited)
			a->handlers->attached(a->arg);
		return;
	}
	if (a->running && a->follows && r->nparts == 1) {
		a->tries = 0;
		a->handlers->streamed(r, a->arg);
		return;
	}
	if (!a->running || r->nparts != 1 ||
	    json_get_integer(r->head, "id") != a->number)
		return;
	if (json_get_bool(r->head, "end"))
		take_result(a, r->head, &r->parts[0]);
	else if (json_get_bool(r->head, "whole") && a->sending != NULL)
		store_file(a, &r->parts[0]);
	else if (json_get_bool(r->head, "whole"))
		keep_whole(a, &r->parts[0]);
	else
		take_output(a, r->head, &r->parts[0]);
}

static void
on_closed(const struct error *err, void *arg)
{
	struct attachment *a = arg;

	detach(a);
	if (!a->wanted && !a->running)
		return;
	if (err->code == ERR_INVALID)
		give_up(a, err->msg);
	else
		timer_start(a->ask, (int64_t)AGAIN_MS * (a->tries + 1));
}

struct attachment *
attachment_new(json_int_t turn, json_int_t epoch, struct outbox *outbox,
    const struct attachment_handlers *handlers, void *arg)
{
	struct attachment *a = xmalloc(sizeof(*a));

	*a = (struct attachment){ turn, epoch, outbox, handlers, arg,
		.ask = timer_new(ask, a) };
	return a;
}

void
attachment_name(struct attachment *a, const char *part)
{
	if (strcmp(part ?: "", a->part ?: "") == 0)
		return;
	attachment_cancel(a);
	call_free(&a->request);
	if (a->part != NULL)
		LIST_REMOVE(a, entry);
	free(a->part);
	a->part = part != NULL ? xstrdup(part) : NULL;
	if (part != NULL)
		LIST_INSERT_HEAD(&named, a, entry);
}

void
attachment_free(struct attachment *a)
{
	if (a->part != NULL)
		LIST_REMOVE(a, entry);
	free(a->part);
	detach(a);
	timer_free(&a->ask);
	call_free(&a->request);
	call_free(&a->storing);
	json_decref(a->sending);
	free(a);
}

json_int_t
attachment_need(struct attachment *a)
{
	if (a->attached)
		return a->instance;
	a->wanted = true;
	timer_start(a->ask, 0);
	return 0;
}

static void
offer_failed(struct attachment *a, const struct control_message *m)
{
	if (a->attached || !(a->wanted || a->running))
		return;
	if (*control_get(m, "error") != '\0') {
		give_up(a, control_get(m, "error"));
		return;
	}
	/* Waiting for a place is no failure; a toolbox killed as it starts is
	 * one. */
	if (control_number(m, "instance") == 0)
		a->tries = 0;
	timer_start(a->ask, CROWDED_MS);
}

void
attachment_offered(struct attachment *a, struct control_message *m)
{
	static const struct link_handlers handlers = {
		.record = on_record,
		.closed = on_closed,
	};

	if (control_number(m, "epoch") != a->epoch ||
	    strcmp(control_get(m, "part"), a->part ?: "") != 0)
		return;
	if (m->fd < 0) {
		offer_failed(a, m);
		return;
	}
	/* The toolbox keeps only its newest link, so we must too. */
	detach(a);
	a->instance = control_number(m, "instance");
	a->link = link_open(
	    fd_steal(&m->fd), ATTACHED_FILE_MAX + RECORD_MAX, &handlers, a);
}

void
attachment_offered_named(struct control_message *m)
{
	struct attachment *a;

	LIST_FOREACH (a, &named, entry)
		if (a->turn == control_number(m, "turn") &&
		    strcmp(a->part, control_get(m, "part")) == 0)
			break;
	if (a != NULL)
		attachment_offered(a, m);
}

void
attachment_run(struct attachment *a, json_int_t number, const json_t *call,
    json_int_t output)
{
	json_t *bytes = json_object_get(call, "bytes");
	char_auto *text = bytes == NULL ?
	    json_text(json_object_get(call, "input")) :
	    NULL;
	struct part input = text != NULL ?
	    part_of_string(text) :
	    (struct part){ json_string_value(bytes), json_string_length(bytes),
		    false };

	if (text != NULL && input.size > INPUT_MAX) {
		give_up(a, "the call's input is over 15 MiB");
		return;
	}
	if (number != a->number)
		a->output = output;
	a->number = number;
	a->running = true;
	a->kept = a->follows = false;
	call_free(&a->storing);
	json_decref(a->sending);
	a->sending = json_get_equals(call, "name", "send_file") ?
	    json_incref(json_object_get(call, "input")) :
	    NULL;
	link_send_take(a->link,
	    json_pack("{s:s,s:I,s:O,s:I}", "method", "run", "id", number,
		"name", json_object_get(call, "name"), "from", a->output),
	    &input);
}

void
attachment_follow_take(
    struct attachment *a, json_t *head, const struct part *input)
{
	if (input->size > MESSAGE_MAX) {
		json_decref(head);
		give_up(a, "the message, with its images, is over 23 MiB");
		return;
	}
	a->running = a->follows = true;
	link_send_take(a->link, head, input);
}

void
attachment_tell_take(struct attachment *a, json_t *head)
{
	if (a->attached && a->running && a->follows)
		link_send_take(a->link, head, NULL);
	else
		json_decref(head);
}

void
attachment_acknowledge(struct attachment *a)
{
	if (a->attached && a->number != 0 && !a->running && a->storing == NULL)
		link_send_take(a->link,
		    json_pack("{s:s,s:I}", "method", "ack", "id", a->number),
		    NULL);
}
