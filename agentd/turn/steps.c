#include <string.h>

#include "agentd/turn/steps.h"
#include "common/json.h"
#include "common/log.h"
#include "common/text.h"

#define FAILURE_MAX 4096

void
turn_left(const struct record *reply, const struct error *err, void *arg)
{
	struct turn *t = arg;

	t->over(t->arg);
}

void
turn_leave_take(
    struct turn *t, const char *method, json_t *params, call_fn *done)
{
	model_call_free(&t->model);
	call_free(&t->call);
	setup_clear(&t->setup);
	attachment_cancel(t->toolbox);
	outbox_flush(t->outbox);
	t->call = outbox_call_take(t->outbox, method, params, NULL, done, t);
}

void
turn_failed(const struct error *err, void *arg)
{
	struct turn *t = arg;

	if (err->code == ERR_FENCED) {
		t->over(t->arg);
		return;
	}
	log_info(
	    "turn failed turn=%lld code=%s", t->key, errcode_name(err->code));
	turn_leave_take(t, "step.finish",
	    json_pack("{s:b,s:o}", "retryable", err->code == ERR_UNAVAILABLE,
		"failure",
		json_clean_string(err->msg,
		    text_fit(err->msg, strlen(err->msg), FAILURE_MAX))),
	    turn_left);
}

bool
turn_absorb(struct turn *t, const struct record *reply, const struct error *err)
{
	error_auto bad = { 0 };

	call_free(&t->call);
	for (size_t i = 0; err == NULL && i < reply->nparts; i++) {
		json_t *entry = json_loadb(
		    reply->parts[i].data, reply->parts[i].size, 0, NULL);

		if (json_array_append_new(t->progress.context, entry) < 0) {
			fail(&bad, ERR_SYSTEM, "the stored context is damaged");
			err = &bad;
		}
	}
	if (err != NULL)
		turn_failed(err, t);
	return err == NULL;
}

void
turn_committed(const struct record *reply, const struct error *err, void *arg)
{
	struct turn *t = arg;

	if (!turn_absorb(t, reply, err))
		return;
	attachment_acknowledge(t->toolbox);
	turn_advance(t);
}

void
turn_commit_take(struct turn *t, json_t *entry, json_t *params, bool synced)
{
	json_array_append_new(t->progress.context, entry);
	if (loop_next(&t->progress).kind == ACTION_CALL_MODEL)
		json_object_set(params, "boundary", json_true());
	t->call = outbox_call_take(t->outbox,
	    synced ? "step.commit_synced" : "step.commit", params, entry,
	    turn_committed, t);
}

void
turn_say(struct turn *t, const char *text)
{
	outbox_add_text(t->outbox, "text_delta", text, strlen(text));
}

bool
turn_is_child(const struct turn *t)
{
	return json_object_get(t->progress.config, "child") != NULL ||
	    json_get_bool(t->progress.config, "executor");
}
