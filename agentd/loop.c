#include "agentd/loop.h"
#include "agentd/delivery.h"
#include "agentd/tools.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/rules.h"

/* The latest entry about a call, which tells how far it has come; or NONE. */
static size_t
last_about(const struct progress *p, size_t reply, const json_t *call)
{
	for (size_t i = progress_length(p) - 1; i > reply; i--)
		if (json_equal(json_object_get(progress_entry(p, i), "id"),
			json_object_get(call, "id")))
			return i;
	return NONE;
}

static bool
is_offered(const struct progress *p, const json_t *call)
{
	json_t *tool;
	size_t i;

	json_array_foreach (
	    json_object_get(
		progress_entry(p, progress_find(p, 0, "setup")), "tools"),
	    i, tool)
		if (json_equal(json_object_get(tool, "name"),
			json_object_get(call, "name")))
			return true;
	return false;
}

long
loop_max_calls(const struct progress *p)
{
	return json_get_integer(
	    json_object_get(p->config, "child"), "maxCalls");
}

/* Whether the turn's calls are too many: through this one, or with NULL, all.
 */
static bool
is_past_limit(const struct progress *p, const json_t *last)
{
	long max = loop_max_calls(p), count = 0;
	const json_t *block;
	size_t j;

	for (size_t i = p->start; max > 0 && i < progress_length(p); i++)
		json_array_foreach (
		    json_object_get(progress_entry(p, i), "blocks"), j, block) {
			count += json_get_equals(block, "type", "tool_call");
			if (block == last)
				return count > max;
		}
	return count > max;
}

/* state is the index of the call's "tool_verdict", if it has one. */
static struct action
begin_call(const struct progress *p, json_t *call, size_t state)
{
	const char *name = json_get_string(call, "name");
	const char *refusal = json_get_string(call, "invalid") ?:
	    json_get_string(progress_entry(p, state), "refusal");
	enum ruling ruling = rules_judge(p->config, name);

	if (refusal == NULL && ruling == RULING_DENY)
		refusal = "The operator has denied this agent that tool.";
	if (refusal == NULL && !is_offered(p, call))
		refusal = "This agent has no tool of that name.";
	if (refusal == NULL && is_past_limit(p, call))
		refusal = "This sub-agent has used up its tool calls.";
	if (refusal != NULL)
		return (struct action){ ACTION_REFUSE_TOOL, call,
			.reason = refusal };
	if (ruling == RULING_ASK && state == NONE)
		return (struct action){ ACTION_ASK_LEAVE, .call = call };
	/* The types come with the setup, which a turn that is taken over lacks.
	 */
	if ((tool_traits(name) & TOOL_SPAWNS) && p->setup == NULL)
		return (struct action){ .kind = ACTION_GATHER };
	return (struct action){ tool_traits(name) & TOOL_JOURNAL ?
		    ACTION_JOURNAL_TOOL :
		    ACTION_START_TOOL,
		.call = call };
}

/* Model calls since the user last spoke. */
static long
rounds(const struct progress *p)
{
	long count = 0;

	for (size_t i = p->start; i < progress_length(p); i++)
		if (progress_is(p, i, "user"))
			count = 0;
		else
			count += progress_is(p, i, "assistant");
	return count;
}

/* What follows a reply whose calls, if it made any, all have their results. */
static enum action_kind
after_reply(const struct progress *p, size_t reply, bool called)
{
	if (progress_find(p, reply, "note") != NONE)
		return ACTION_FINISH;
	if (called ||
	    json_get_equals(progress_entry(p, reply), "stop", "pause"))
		return rounds(p) < p->max_rounds && !is_past_limit(p, NULL) ?
		    ACTION_CALL_MODEL :
		    ACTION_NOTE_ROUNDS;
	if (json_get_equals(progress_entry(p, reply), "stop", "length"))
		return ACTION_NOTE_LENGTH;
	if (json_get_equals(progress_entry(p, reply), "stop", "refusal"))
		return ACTION_NOTE_REFUSAL;
	return ACTION_FINISH;
}

/* Whether the user has said something, from an index on, that wants an answer.
 */
static bool
user_spoke(const struct progress *p, size_t from)
{
	for (size_t i = from; i < progress_length(p); i++)
		if (progress_is(p, i, "user") &&
		    !compaction_is_request(progress_entry(p, i)))
			return true;
	return false;
}

static struct action
act_on_reply(const struct progress *p, size_t reply)
{
	bool called = false, waiting = false;
	json_t *call;
	size_t i;

	json_array_foreach (
	    json_object_get(progress_entry(p, reply), "blocks"), i, call) {
		if (!json_get_equals(call, "type", "tool_call"))
			continue;

		size_t state = last_about(p, reply, call);
		called = true;
		if (progress_is(p, state, "tool_result"))
			continue;
		if (progress_is(p, state, "tool_start"))
			return (struct action){ ACTION_AWAIT_TOOL, call,
				.number = (json_int_t)(p->base + state) + 1,
				.toolbox = json_get_integer(
				    progress_entry(p, state), "toolbox") };
		if (!progress_is(p, state, "tool_wait"))
			return begin_call(p, call, state);
		waiting = true;
		if (json_get_bool(progress_entry(p, state), "leave") ||
		    !(tool_traits(json_get_string(call, "name")) &
			TOOL_TOGETHER))
			break;
	}
	return (struct action){
		.kind = waiting ? ACTION_PARK : after_reply(p, reply, called)
	};
}

static struct action
converse(const struct progress *p, size_t reply)
{
	if (user_spoke(p, reply != NONE ? reply : p->start))
		return (struct action){ .kind = ACTION_CALL_MODEL };
	if (reply != NONE)
		return act_on_reply(p, reply);
	return (struct action){ .kind = compaction_is_request(
					    progress_entry(p, p->start)) ?
		    ACTION_FINISH :
		    ACTION_CALL_MODEL };
}

/* A summary may cover the last setup, and voids the signatures that it bound.
 */
static bool
needs_setup(const struct progress *p, size_t reply)
{
	json_t *setup = progress_entry(
	    p, progress_find(p, progress_find(p, 0, "summary") + 1, "setup"));

	return setup == NULL || (reply == NONE && !json_equal(setup, p->setup));
}

static struct action
deliver(const struct progress *p, size_t file)
{
	return (struct action){ ACTION_DELIVER, progress_entry(p, file),
		.number = (json_int_t)(p->base + file) + 1 };
}

struct action
loop_next(const struct progress *p)
{
	if (p->driven)
		return delivery_next(p) != NONE ?
		    deliver(p, delivery_next(p)) :
		    (struct action){ .kind = ACTION_DRIVE };

	size_t reply = progress_find(p, p->start, "assistant");
	struct action a = converse(p, reply);
	bool calls_model = a.kind == ACTION_CALL_MODEL;

	if (!calls_model && a.kind != ACTION_FINISH)
		return a;

	size_t file = calls_model ? delivery_next(p) : NONE;
	if (file != NONE)
		return deliver(p, file);
	a.compaction = compaction_plan(p, calls_model);
	if (a.compaction.cause != COMPACTION_NONE)
		a.kind = ACTION_COMPACT;
	else if (calls_model && needs_setup(p, reply))
		a.kind = p->setup != NULL ? ACTION_SET_UP : ACTION_GATHER;
	return a;
}

json_t *
loop_last_reply(const struct progress *p)
{
	return progress_entry(p, progress_find(p, p->start, "assistant"));
}

char *
loop_text(const struct progress *p, const json_t *reply)
{
	buffer_auto *text = evbuffer_new();

	for (size_t i = p->start; i < progress_length(p); i++)
		progress_add_text(text, progress_entry(p, i));
	progress_add_text(text, reply);
	return buffer_string(text);
}
