#include <string.h>

#include "agentd/delegation.h"
#include "agentd/delivery.h"
#include "agentd/mcp.h"
#include "agentd/tools.h"
#include "agentd/turn/calls.h"
#include "agentd/turn/engine.h"
#include "agentd/turn/steps.h"
#include "common/alloc.h"
#include "common/json.h"

#define JOURNAL_INPUT_MAX (RECORD_MAX / 2)

/* {type, id, name} of a call, to add the rest of an event or entry to. */
static json_t *
about_call(const char *type, const json_t *call)
{
	return json_pack("{s:s,s:s,s:s}", "type", type, "id",
	    json_get_string(call, "id"), "name", json_get_string(call, "name"));
}

static void
announce_call(struct turn *t, const json_t *call)
{
	json_t *event = about_call("tool_use_start", call);

	json_object_set(event, "input", json_object_get(call, "input"));
	outbox_add_take(t->outbox, event);
}

static void
close_call(struct turn *t, const json_t *call, json_t *result)
{
	json_t *event = about_call("tool_result", call);

	json_object_update(event, result);

	json_t *entry = json_copy(event);
	json_object_del(entry, "details");
	json_object_del(event, "images");
	json_object_del(t->loaded, "output");
	outbox_add_take(t->outbox, event);
	turn_commit_take(t, entry,
	    json_pack("{s:s}", "closes", json_get_string(call, "id")), false);
}

static void
fail_call(struct turn *t, const struct action *a, const char *why)
{
	json_auto_t *result = json_pack("{s:o,s:b}", "content",
	    json_clean_string(why, strlen(why)), "isError", true);

	if (a->kind != ACTION_AWAIT_TOOL)
		announce_call(t, a->call);
	close_call(t, a->call, result);
}

void
turn_refuse_tool(struct turn *t, const struct action *a)
{
	fail_call(t, a, a->reason);
}

/* The instance of the toolbox that runs the call; or 0, as attachment_need. */
static json_int_t
need_toolbox(struct turn *t, const json_t *call)
{
	char_auto *part = mcp_toolbox(json_get_string(call, "name"));

	attachment_name(t->toolbox, part);
	return attachment_need(t->toolbox);
}

/* The start is on the disk, with its toolbox, before the toolbox hears of it.
 */
void
turn_start_tool(struct turn *t, const struct action *a)
{
	const char *id = json_get_string(a->call, "id");
	json_int_t toolbox = need_toolbox(t, a->call);

	if (toolbox == 0)
		return;
	announce_call(t, a->call);
	turn_commit_take(t,
	    json_pack("{s:s,s:s,s:I}", "type", "tool_start", "id", id,
		"toolbox", toolbox),
	    json_pack("{s:s}", "starts", id),
	    tool_traits(json_get_string(a->call, "name")) & TOOL_EFFECTS);
}

static void
send_call(struct turn *t, const struct action *a, const char *method)
{
	json_t *params = json_pack("{s:s,s:O}", "id",
	    json_get_string(a->call, "id"), "input",
	    json_object_get(a->call, "input"));

	if (a->kind == ACTION_JOURNAL_TOOL &&
	    (tool_traits(json_get_string(a->call, "name")) & TOOL_SPAWNS))
		json_object_update_new(
		    params, delegation_order(&t->progress, t->types, a->call));
	t->call = outbox_call_take(
	    t->outbox, method, params, NULL, turn_committed, t);
}

void
turn_run_in_journal(struct turn *t, const struct action *a)
{
	char_auto *input = json_text(json_object_get(a->call, "input"));

	if (strlen(input) > JOURNAL_INPUT_MAX) {
		fail_call(t, a, "This tool's input is limited to 128 KiB.");
		return;
	}
	announce_call(t, a->call);
	send_call(t, a, "call.run");
}

/* The user must be shown all that they allow, but a frame has its limit. */
void
turn_ask_leave(struct turn *t, const struct action *a)
{
	char_auto *input = json_text(json_object_get(a->call, "input"));

	if (strlen(input) > JOURNAL_INPUT_MAX)
		fail_call(t, a,
		    "A call that needs the user's approval is limited to 128 "
		    "KiB.");
	else
		send_call(t, a, "call.ask");
}

static void
file_fetched(const struct record *reply, const struct error *err, void *arg)
{
	struct turn *t = arg;
	struct action a = loop_next(&t->progress);

	call_free(&t->call);
	if (err != NULL)
		turn_failed(err, t);
	else if (t->leaving)
		turn_advance(t);
	else if (attachment_need(t->toolbox) != 0) {
		json_auto_t *call = delivery_call(a.call, &reply->parts[0]);

		attachment_run(t->toolbox, a.number, call, 0);
	}
}

/* Saving a file twice does no harm, so its start is not committed. */
void
turn_deliver(struct turn *t, const struct action *a)
{
	attachment_name(t->toolbox, NULL);
	if (attachment_need(t->toolbox) == 0)
		return;
	outbox_flush(t->outbox);
	t->call = outbox_call_take(t->outbox, "file.fetch",
	    json_pack("{s:O}", "file", json_object_get(a->call, "file")), NULL,
	    file_fetched, t);
}

static void
delivered(struct turn *t, const json_t *file, const json_t *result)
{
	outbox_add_take(t->outbox, delivery_event(file, result));
	turn_commit_take(t, delivery_note(file, result), json_object(), false);
}

static void
toolbox_failed(const char *reason, void *arg)
{
	struct turn *t = arg;
	struct action a = loop_next(&t->progress);
	char_auto *why = a.kind == ACTION_AWAIT_TOOL ?
	    xasprintf("The sandbox was lost while this call was running (%s). "
		      "Its outcome is unknown, and it was not run again: check "
		      "before you repeat it.",
		reason) :
	    xasprintf(
		"The call did not run, because its sandbox cannot start: %s",
		reason);

	if (a.kind == ACTION_DRIVE) {
		error_auto err = { 0 };

		fail(&err, ERR_UPSTREAM, "the engine's sandbox failed: %s",
		    reason);
		turn_failed(&err, t);
	} else if (a.kind == ACTION_DELIVER) {
		json_auto_t *result = json_pack("{s:o,s:b}", "content",
		    json_clean_string(reason, strlen(reason)), "isError", true);

		delivered(t, a.call, result);
	} else
		fail_call(t, &a, why);
}

void
turn_await_tool(struct turn *t, const struct action *a)
{
	json_int_t toolbox = need_toolbox(t, a->call);

	if (toolbox == a->toolbox)
		attachment_run(t->toolbox, a->number, a->call,
		    json_get_integer(t->loaded, "output"));
	else if (toolbox != 0)
		toolbox_failed("its process ended", t);
}

static void
tool_returned(json_t *result, void *arg)
{
	struct turn *t = arg;
	struct action a = loop_next(&t->progress);

	if (a.kind == ACTION_DELIVER) {
		delivered(t, a.call, result);
		return;
	}
	mcp_note_result(
	    t->key, t->epoch, json_get_string(a.call, "name"), result);
	json_object_del(result, "digest");
	close_call(t, a.call, result);
}

static void
toolbox_attached(void *arg)
{
	turn_advance(arg);
}

const struct attachment_handlers turn_toolbox_handlers = { toolbox_attached,
	toolbox_failed, tool_returned, turn_take_item };
