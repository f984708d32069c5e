#include "agentd/turn/replies.h"
#include "agentd/delegation.h"
#include "agentd/summary.h"
#include "agentd/turn/steps.h"
#include "common/alloc.h"
#include "common/json.h"
#include "common/log.h"

/* True if a summary may cure the failure, and the loop will now ask for one. */
static bool
note_overflow(struct turn *t, const struct error *err)
{
	json_t *entry = err->code == ERR_OVERFLOW ?
	    compaction_overflow(&t->progress, t->shown) :
	    NULL;

	if (entry == NULL)
		return false;
	model_call_free(&t->model);
	turn_commit_take(t, entry, json_object(), false);
	return true;
}

static void
model_failed(struct turn *t, const struct error *err)
{
	json_auto_t *rejected = json_pack("{s:s}", "type", "rejected");

	if (model_call_rejected(t->model))
		t->call = outbox_call_take(t->outbox, "step.commit",
		    json_object(), rejected, NULL, NULL);
	turn_failed(err, t);
}

static void
model_replied(json_t *entry, const struct error *err, void *arg)
{
	struct turn *t = arg;
	json_t *block;
	size_t i;

	if (err != NULL) {
		if (!note_overflow(t, err))
			model_failed(t, err);
		return;
	}
	model_call_free(&t->model);

	json_t *opens = json_array();
	json_array_foreach (json_object_get(entry, "blocks"), i, block)
		if (json_get_equals(block, "type", "tool_call"))
			json_array_append_new(opens,
			    json_pack("{s:s,s:s}", "id",
				json_get_string(block, "id"), "name",
				json_get_string(block, "name")));

	char_auto *text = loop_text(&t->progress, entry);
	outbox_add_take(t->outbox,
	    json_pack("{s:s,s:s,s:O}", "type", "response", "content", text,
		"usage", json_object_get(entry, "usage")));
	turn_commit_take(t, json_incref(entry),
	    json_pack("{s:o,s:o*}", "opens", opens, "child",
		turn_is_child(t) ? delegation_reply(&t->progress, text, entry) :
				   NULL),
	    false);
}

static void
show_model_take(
    struct turn *t, json_t *context, json_int_t summary_tokens, model_fn *done)
{
	struct model_order order = {
		.turn = t->key,
		.epoch = t->epoch,
		.loaded = t->loaded,
		.context = context,
		.last_reply = loop_last_reply(&t->progress),
		.outbox = t->outbox,
		.summary_tokens = summary_tokens,
		.cut = json_get_integer(t->loaded, "cut") != 0,
	};

	json_decref(t->shown);
	t->shown = context;
	json_object_del(t->loaded, "cut");
	t->model = model_call_start(&order, done, t);
}

void
turn_call_model(struct turn *t, const struct action *a)
{
	show_model_take(t, compaction_view(&t->progress), 0, model_replied);
}

static void
skip_compaction(struct turn *t)
{
	turn_commit_take(
	    t, json_pack("{s:s}", "type", "uncompacted"), json_object(), false);
}

static void
summary_failed(struct turn *t, enum compaction_cause cause, struct error *err)
{
	if (cause == COMPACTION_FULL && err->code != ERR_FENCED) {
		log_info("summary failed turn=%lld code=%s", t->key,
		    errcode_name(err->code));
		skip_compaction(t);
		return;
	}
	fail(err, err->code, "the conversation %s, and nothing was lost: %s",
	    cause == COMPACTION_ASKED ?
		"was not compacted" :
		"is too long for the model; its summary failed",
	    err->msg);
	turn_failed(err, t);
}

static void
summarized(json_t *reply, const struct error *refusal, void *arg)
{
	struct turn *t = arg;
	struct compaction c = loop_next(&t->progress).compaction;
	error_auto err = { 0 };

	if (refusal != NULL && note_overflow(t, refusal))
		return;
	if (refusal != NULL)
		fail(&err, refusal->code, "%s", refusal->msg);

	json_t *entry = reply != NULL ?
	    summary_entry(&t->progress, &c, reply, &err) :
	    NULL;
	model_call_free(&t->model);
	if (entry == NULL) {
		summary_failed(t, c.cause, &err);
		return;
	}
	if (!c.partial)
		outbox_add_take(t->outbox,
		    json_pack("{s:s,s:b}", "type", "context_compacted",
			"overflow", c.cause == COMPACTION_OVERFLOW));
	if (!c.partial && c.cause == COMPACTION_ASKED)
		turn_say(t,
		    "[The model now has a summary in place of the messages "
		    "above.]");
	turn_commit_take(t, entry,
	    json_pack("{s:O}", "floor", json_object_get(entry, "through")),
	    false);
}

void
turn_compact(struct turn *t, const struct action *a)
{
	const struct compaction *c = &a->compaction;

	if (c->from < c->to) {
		show_model_take(t, summary_request(&t->progress, c),
		    summary_max_tokens(c), summarized);
		return;
	}
	turn_say(t, "[There is nothing to compact.]");
	skip_compaction(t);
}
