#include <stdlib.h>

#include "channeld/channels/adapter.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"

#define BOUNDARY_BYTES 16

static void
wake(void *arg)
{
	struct task *t = arg;

	t->next(t);
}

struct task *
task_new(const char *channel, json_t *connection, json_t *job,
    task_ended_fn *ended, void *arg)
{
	struct task *t = xmalloc(sizeof(*t));

	*t = (struct task){
		.adapter = adapter_find(json_get_string(connection, "adapter")),
		.channel = xstrdup(channel),
		.connection = json_incref(connection),
		.job = json_incref(job),
		.state = json_object(),
		.bytes = evbuffer_new(),
		.ended = ended,
		.arg = arg,
		.timer = timer_new(wake, t),
	};
	return t;
}

void
task_free(struct task **tp)
{
	struct task *t = *tp;

	if (t == NULL)
		return;
	*tp = NULL;
	egress_call_free(&t->call);
	inbound_free(&t->storing);
	timer_free(&t->timer);
	evbuffer_free(t->bytes);
	json_decref(t->response);
	json_decref(t->state);
	json_decref(t->job);
	json_decref(t->connection);
	free(t->channel);
	free(t);
}

void
task_end_take(struct task *t, json_t *given)
{
	json_auto_t *report = given;

	t->ended(report, t->arg);
}

/* The report of a response that is a failure, else NULL. */
static json_t *
judge(const struct task *t)
{
	if (t->status == 200 &&
	    (t->flags & REQUEST_RAW || json_is_object(t->response)))
		return NULL;

	/* An adapter may take this status for a bad token, and wait. */
	if (t->status == 404 && t->flags & REQUEST_RAW)
		return json_pack("{s:s,s:b}", "problem",
		    "the platform does not have it", "final", true);
	if (t->status != 200 && t->status < 500)
		return t->adapter->judge(t->status, t->response);
	return json_pack("{s:o,s:b}", "problem",
	    json_sprintf("the platform is out of order (HTTP %d)", t->status),
	    "doubt", true);
}

static void
conclude(struct task *t)
{
	error_auto err = { 0 };

	if (!(t->flags & REQUEST_RAW) || t->status != 200)
		t->response = json_parse(buffer_bytes(t->bytes),
		    evbuffer_get_length(t->bytes), &err);

	json_auto_t *failure = judge(t);
	if (failure != NULL &&
	    (!(t->flags & REQUEST_OPTIONAL) ||
		json_object_get(failure, "hold")))
		task_end_take(t, json_incref(failure));
	else if (t->next != NULL)
		t->next(t);
	else
		task_end_take(t, json_object());
}

static void
received(const struct record *r, const struct error *err, void *arg)
{
	struct task *t = arg;

	if (err != NULL) {
		egress_call_free(&t->call);
		task_end_take(t,
		    json_pack("{s:s,s:b,s:b}", "problem", err->msg, "doubt",
			t->sent || t->status != 0 || err->code == ERR_GONE,
			"routine", err->code == ERR_GONE));
		return;
	}
	t->status = (int)json_get_integer(r->head, "status") ?: t->status;
	t->sent |= json_get_bool(r->head, "sent");
	if (r->nparts > 0)
		evbuffer_add(t->bytes, r->parts[0].data, r->parts[0].size);
	if (json_get_bool(r->head, "end")) {
		egress_call_free(&t->call);
		conclude(t);
	}
}

/* The last response goes only afterwards, as the arguments may lie in it. */
static void
request(struct task *t, const char *path, const char *type,
    struct evbuffer *body, unsigned flags, task_fn *next)
{
	struct part part = { 0 };

	if (body != NULL)
		part = part_of_buffer(body);
	t->call = egress_call_take("channel.call",
	    json_pack("{s:s,s:s,s:s*,s:b,s:b}", "channel", t->channel, "path",
		path, "type", type, "once", flags & REQUEST_ONCE, "idle",
		flags & REQUEST_IDLE),
	    body != NULL ? &part : NULL, received, t);
	json_decref(t->response);
	t->response = NULL;
	buffer_clear(t->bytes);
	t->next = next;
	t->status = 0;
	t->sent = false;
	t->flags = flags;
}

void
task_get(struct task *t, const char *path, unsigned flags, task_fn *next)
{
	request(t, path, NULL, NULL, flags, next);
}

void
task_post_take(struct task *t, const char *path, json_t *body, unsigned flags,
    task_fn *next)
{
	buffer_auto *text = evbuffer_new();

	json_write(text, body);
	json_decref(body);
	request(t, path, "application/json", text, flags, next);
}

void
task_post_form_take(struct task *t, const char *path, json_t *fields,
    const struct form_file *file, unsigned flags, task_fn *next)
{
	char_auto *boundary = random_hex(BOUNDARY_BYTES);
	char_auto *type = xasprintf(
	    "multipart/form-data; boundary=%s", boundary);
	buffer_auto *form = evbuffer_new();
	const char *name;
	json_t *value;

	json_object_foreach (fields, name, value)
		evbuffer_add_printf(form,
		    "--%s\r\nContent-Disposition: form-data; name=\"%s\"\r\n"
		    "\r\n%s\r\n",
		    boundary, name, json_string_value(value));
	json_decref(fields);
	evbuffer_add_printf(form,
	    "--%s\r\nContent-Disposition: form-data; name=\"%s\"; "
	    "filename=\"%s\"\r\nContent-Type: %s\r\n\r\n",
	    boundary, file->field, file->name, file->type);
	evbuffer_add(form, file->content.data, file->content.size);
	evbuffer_add_printf(form, "\r\n--%s--\r\n", boundary);
	request(t, path, type, form, flags, next);
}

static void
stored(const struct error *err, void *arg)
{
	struct task *t = arg;

	inbound_free(&t->storing);
	if (err != NULL)
		task_end_take(t, json_pack("{s:s}", "problem", err->msg));
	else
		t->next(t);
}

void
task_store_take(struct task *t, json_t *arrivals, task_fn *next)
{
	t->next = next;
	t->storing = inbound_store_take(t->channel, arrivals, stored, t);
}

void
task_wait(struct task *t, int64_t ms, task_fn *next)
{
	t->next = next;
	timer_start(t->timer, ms);
}

void
task_listening(struct task *t, const char *account)
{
	t->listening(account, t->arg);
}
