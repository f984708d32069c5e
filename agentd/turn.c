#include <stdlib.h>
#include <string.h>

#include "agentd/turn.h"
#include "agentd/turn/calls.h"
#include "agentd/turn/engine.h"
#include "agentd/turn/replies.h"
#include "agentd/turn/steps.h"
#include "agentd/workspace.h"
#include "common/alloc.h"
#include "common/child.h"
#include "common/json.h"

static void
gathered(json_t *entry, void *arg)
{
	struct turn *t = arg;

	t->progress.setup = json_incref(entry);
	turn_advance(t);
}

static void
gather(struct turn *t, const struct action *a)
{
	json_decref(t->types);
	t->types = json_array();
	t->setup = (struct setup){ t->key, t->epoch, t->loaded, t->outbox,
		gathered, .arg = t, .stamp = t->stamp, .types = t->types };
	setup_gather(&t->setup);
}

static void
set_up(struct turn *t, const struct action *a)
{
	const struct progress *p = &t->progress;
	const char *warnings = json_get_string(p->setup, "warnings");

	if (warnings != NULL &&
	    !json_get_equals(progress_entry(p, progress_find(p, 0, "setup")),
		"warnings", warnings))
		turn_say(t, warnings);
	turn_commit_take(
	    t, json_incref(t->progress.setup), json_object(), false);
}

/* For the user now, and for the model in the next turn. */
static void
note_early_end(struct turn *t, const struct action *a)
{
	long calls = loop_max_calls(&t->progress);
	char_auto *rounds = xasprintf("Stopped at the limit of %ld %s",
	    calls ?: t->progress.max_rounds,
	    calls > 0 ? "tool calls" : "rounds");
	char_auto *shown = xasprintf("\n\n[%s. Send a message to continue.]",
	    a->kind == ACTION_NOTE_ROUNDS ?
		rounds :
		a->kind == ACTION_NOTE_LENGTH ?
		"The reply was cut at the model's token limit" :
		"The model declined to go on");

	turn_say(t, shown);
	turn_commit_take(t,
	    json_pack("{s:s,s:s}", "type", "note", "text",
		shown + strspn(shown, "\n")),
	    turn_is_child(t) && a->kind == ACTION_NOTE_ROUNDS ?
		json_pack("{s:{s:b}}", "child", "limit", true) :
		json_object(),
	    false);
}

static void
finished(const struct record *reply, const struct error *err, void *arg)
{
	struct turn *t = arg;

	if (err == NULL && reply->nparts == 0)
		t->over(t->arg);
	else if (turn_absorb(t, reply, err))
		turn_advance(t);
}

static void
finish(struct turn *t, const struct action *a)
{
	turn_leave_take(t, "step.finish", json_object(), finished);
}

static void
park(struct turn *t, const struct action *a)
{
	turn_leave_take(t, "call.await", json_object(), finished);
}

void
turn_advance(struct turn *t)
{
	static action_fn *const perform[] = {
		[ACTION_GATHER] = gather,
		[ACTION_SET_UP] = set_up,
		[ACTION_DELIVER] = turn_deliver,
		[ACTION_DRIVE] = turn_drive,
		[ACTION_CALL_MODEL] = turn_call_model,
		[ACTION_COMPACT] = turn_compact,
		[ACTION_START_TOOL] = turn_start_tool,
		[ACTION_AWAIT_TOOL] = turn_await_tool,
		[ACTION_JOURNAL_TOOL] = turn_run_in_journal,
		[ACTION_ASK_LEAVE] = turn_ask_leave,
		[ACTION_PARK] = park,
		[ACTION_REFUSE_TOOL] = turn_refuse_tool,
		[ACTION_NOTE_ROUNDS] = note_early_end,
		[ACTION_NOTE_LENGTH] = note_early_end,
		[ACTION_NOTE_REFUSAL] = note_early_end,
		[ACTION_FINISH] = finish,
	};
	struct action next = loop_next(&t->progress);

	if (t->leaving && next.kind != ACTION_FINISH)
		turn_leave_take(t, "lease.release", json_object(), turn_left);
	else
		perform[next.kind](t, &next);
}

static void load(struct turn *);

static void
loaded(const struct record *reply, const struct error *err, void *arg)
{
	struct turn *t = arg;

	if (!turn_absorb(t, reply, err))
		return;
	if (json_get_bool(reply->head, "more")) {
		load(t);
		return;
	}

	json_t *config = json_object_get(reply->head, "config");
	long max_rounds = json_get_integer(config, "maxRounds");
	t->loaded = json_incref(reply->head);
	t->progress.base = (size_t)json_get_integer(t->loaded, "base");
	t->progress.start = (size_t)json_get_integer(t->loaded, "start") - 1 -
	    t->progress.base;
	t->progress.window = json_get_integer(config, "contextTokens") ?:
	    json_get_integer(
		json_array_get(json_object_get(t->loaded, "models"), 0),
		"contextTokens");
	t->progress.max_rounds = max_rounds ? max_rounds : settings.max_rounds;
	t->progress.config = config;
	t->progress.driven = json_object_get(t->loaded, "engine") != NULL;
	turn_advance(t);
}

static void
load(struct turn *t)
{
	t->call = outbox_call_take(t->outbox, "lease.load",
	    json_pack("{s:I}", "after",
		(json_int_t)json_array_size(t->progress.context)),
	    NULL, loaded, t);
}

struct turn *
turn_start(json_int_t key, json_int_t epoch, void (*over)(void *), void *arg)
{
	struct turn *t = xmalloc(sizeof(*t));

	*t = (struct turn){ key, epoch, over, arg,
		.progress.context = json_array(),
		.outbox = outbox_new(
		    key, epoch, turn_failed, turn_feed_stored, t) };
	t->toolbox = attachment_new(
	    key, epoch, t->outbox, &turn_toolbox_handlers, t);
	load(t);
	return t;
}

void
turn_free(struct turn *t)
{
	call_free(&t->call);
	call_free(&t->orders);
	model_call_free(&t->model);
	setup_clear(&t->setup);
	attachment_free(t->toolbox);
	outbox_free(t->outbox);
	json_decref(t->progress.context);
	json_decref(t->progress.setup);
	json_decref(t->loaded);
	json_decref(t->shown);
	json_decref(t->types);
	free(t->stamp);
	free(t);
}

void
turn_hand_over(struct turn *t, bool now)
{
	t->leaving = true;
	if (t->call == NULL && (t->model == NULL || now))
		turn_advance(t);
}

void
turn_toolbox_offered(struct turn *t, struct control_message *m)
{
	attachment_offered(t->toolbox, m);
}

void
turn_stamped(struct turn *t, const char *stamp)
{
	free(t->stamp);
	t->setup.stamp = t->stamp = xstrdup(stamp);
	workspace_stamped(&t->setup);
}
