/* The Agent Client Protocol: a turn is one call of session/prompt. */
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/acp.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/images.h"
#include "toolbox/drivers/launch.h"
#include "toolbox/drivers/usage.h"

#define ROLE_LABEL                                                            \
	"[Standing instructions for this session, from its operator and not " \
	"from the user. They replace any earlier ones.]"
#define FORGOTTEN_LABEL "[An earlier message, whose answer the user stopped:]"

static int
launch(struct engine *e, struct launch *l, struct error *err)
{
	struct acp *a = e->state;
	const json_t *provider = json_object_get(e->spec, "provider");

	a->rpc.versioned = true;
	a->dialect = acp_dialect_of(json_get_string(e->spec, "engine"));
	if (provider != NULL && a->dialect->api != NULL &&
	    !json_get_equals(provider, "api", a->dialect->api))
		return fail(err, ERR_INVALID,
		    "it needs a provider whose api is %s", a->dialect->api);
	return a->dialect->launch(e, l, err);
}

static void
on_withdrawn(struct engine *e, json_t *params)
{
	struct acp *a = e->state;

	cards_withdraw(e, &a->cards, json_object_get(params, "requestId"));
}

static void
receive(struct engine *e, json_t *line)
{
	static const struct rpc_method methods[] = {
		{ "session/update", .notified = acp_on_update },
		{ "session/request_permission", .asked = acp_on_permission },
		{ "elicitation/create", .asked = acp_on_elicitation },
		{ "$/cancel_request", .notified = on_withdrawn },
		{ 0 },
	};
	struct acp *a = e->state;

	rpc_receive(e, &a->rpc, line, methods);
}

static void
clear_turn(struct acp_turn *t)
{
	free(t->prompt);
	json_decref(t->calls);
	*t = (struct acp_turn){ 0 };
}

/* Sums that cover only a part of the turn are left out. */
static json_t *
usage_of(const struct acp *a, const json_t *given)
{
	if (a->dialect->usage_is_of_last_call &&
	    json_object_size(a->turn.calls) > 0)
		given = NULL;

	struct usage u = { usage_count(given, "inputTokens"),
		usage_count(given, "outputTokens") +
		    usage_count(given, "thoughtTokens"),
		usage_count(given, "cachedReadTokens"),
		usage_count(given, "cachedWriteTokens"), a->context_used,
		a->context_size };
	if (a->dialect->input_counts_cache)
		u.input -= u.cache_read;
	return usage_json(&u);
}

/* Gemini CLI's code is the HTTP status. The others give only words. */
static bool
is_retryable(const json_t *error)
{
	static const char *const signs[] = { "overloaded", "rate limit",
		"too many requests", "service unavailable", "server error",
		"bad gateway", "timed out", "timeout", "connection" };
	json_int_t code = json_get_integer(error, "code");

	if (code > 0)
		return code == 429 || status_is_retryable(code);
	for (size_t i = 0; error != NULL && i < nitems(signs); i++)
		if (strcasestr(rpc_message(error), signs[i]) != NULL)
			return true;
	return false;
}

/* NULL if the turn was done. */
static const char *
failure_of(const json_t *result)
{
	static const char *const reasons[][2] = {
		{ "end_turn", NULL },
		{ "max_tokens", "it reached its limit of tokens" },
		{ "max_turn_requests", "it reached its limit of model calls" },
		{ "refusal", "its model refused to go on" },
	};

	for (size_t i = 0; i < nitems(reasons); i++)
		if (json_get_equals(result, "stopReason", reasons[i][0]))
			return reasons[i][1];
	return "it ended the turn for no reason that Muster knows";
}

static bool
offers_command(const struct acp *a, const char *name)
{
	const json_t *command;
	size_t i;

	json_array_foreach (a->commands, i, command)
		if (json_get_equals(command, "name", name))
			return true;
	return false;
}

/* OpenCode says "end_turn" if it is stopped while it waits to retry. */
static void
on_prompted(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct acp *a = e->state;
	bool stopped = a->turn.stopping ||
	    json_get_equals(result, "stopReason", "cancelled");
	char_auto *said = error != NULL ? acp_describe(error) : NULL;
	const char *failure = said ?: failure_of(result);

	acp_cancel_requests(e);
	if (a->turn.compacting && failure == NULL && !stopped &&
	    (a->dialect->compaction == COMPACTS ||
		offers_command(a, "compact")))
		emit_lifecycle(e, "compaction", "end", NULL);
	if (a->dialect->forgets_stopped_prompt &&
	    json_get_equals(result, "stopReason", "cancelled") &&
	    json_object_size(a->turn.calls) == 0)
		a->forgotten = char_steal(&a->turn.prompt);
	if (!stopped && acp_is_logged_out(error))
		emit_logged_out(e, said);
	else
		e->emit(json_pack("{s:s,s:s,s:s*,s:b,s:o}", "type", "turn/end",
		    "reason",
		    stopped	? "interrupted" :
			failure ? "error" :
				  "done",
		    "error", stopped ? NULL : failure, "retryable",
		    !stopped && is_retryable(error), "usage",
		    usage_of(a, json_object_get(result, "usage"))));
	clear_turn(&a->turn);
}

static void
prompt_take(struct engine *e, const char *text, json_t *blocks)
{
	struct acp *a = e->state;

	a->stored = true;
	a->turn = (struct acp_turn){
		.running = true, .prompt = xstrdup(text), .calls = json_object()
	};
	rpc_call_take(e, &a->rpc, "session/prompt",
	    json_pack("{s:s,s:o}", "sessionId", a->session, "prompt", blocks),
	    on_prompted, NULL);
}

static void
refuse_turn(struct engine *e, const char *why)
{
	e->emit(json_pack("{s:s,s:s,s:s}", "type", "turn/end", "reason",
	    "error", "error", why));
}

static void
add_labelled(json_t *blocks, const char *label, const char *text)
{
	if (text != NULL)
		json_array_append_new(blocks,
		    json_pack("{s:s,s:s+++}", "type", "text", "text", label,
			"\n", text, "\n\n"));
}

/* The protocol has no instruction channel, so a role may have to lead. */
static void
send_turn(struct engine *e, const char *text, json_t *images)
{
	struct acp *a = e->state;

	if (json_array_size(images) > 0 &&
	    !json_get_bool(
		json_object_get(a->abilities, "promptCapabilities"), "image")) {
		refuse_turn(e, "it takes no images");
		return;
	}

	json_auto_t *pictures = image_blocks(images);
	json_t *blocks = json_array();
	char_auto *forgotten = char_steal(&a->forgotten);
	add_labelled(
	    blocks, ROLE_LABEL, a->role_told ? NULL : spec_role(e->spec));
	a->role_told = true;
	add_labelled(blocks, FORGOTTEN_LABEL, forgotten);
	json_array_append_new(
	    blocks, json_pack("{s:s,s:s}", "type", "text", "text", text));
	json_array_extend(blocks, pictures);
	prompt_take(e, text, blocks);
}

static void
compact(struct engine *e)
{
	struct acp *a = e->state;

	if (a->dialect->compaction == NEVER_COMPACTS) {
		refuse_turn(e, "it cannot be told to compact");
		return;
	}
	prompt_take(e, "",
	    json_pack("[{s:s,s:s}]", "type", "text", "text", "/compact"));
	a->turn.compacting = true;
}

static void
interrupt_turn(struct engine *e)
{
	struct acp *a = e->state;

	a->turn.stopping = true;
	rpc_notify_take(e, &a->rpc, "session/cancel",
	    json_pack("{s:s}", "sessionId", a->session));
	acp_cancel_requests(e);
}

static bool
has_session(const struct engine *e)
{
	const struct acp *a = e->state;

	return a->stored;
}

static void
dispose(struct engine *e)
{
	struct acp *a = e->state;

	clear_turn(&a->turn);
	cards_clear(&a->cards);
	rpc_clear(&a->rpc);
	json_decref(a->abilities);
	json_decref(a->offered);
	json_decref(a->commands);
	free(a->session);
	free(a->forgotten);
}

/* No steer: a second prompt is unacknowledged, or cancels the first. */
const struct driver acp_driver = {
	.protocol = "acp",
	.state_size = sizeof(struct acp),
	.launch = launch,
	.receive = receive,
	.open_session = acp_open,
	.send_turn = send_turn,
	.interrupt_turn = interrupt_turn,
	.respond = acp_respond,
	.has_session = has_session,
	.dispose = dispose,
	.compact = compact,
};
