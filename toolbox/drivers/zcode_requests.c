/*
 * ZCode repeats an open request each second under a new id, and takes a reply
 * to any of them. So a card stands for a requestId.
 */
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/zcode.h"

#define REQUESTS_MAX 10000

static void
ask_take(
    struct engine *e, json_t *params, json_t *id, json_t *cards, bool input)
{
	struct zcode *z = e->state;
	const char *key = json_get_string(params, "requestId");
	json_t *known = json_object_get(z->requests, key);
	json_t *reply = json_object_get(known, "reply");
	json_auto_t *shown = cards;

	if (reply != NULL)
		rpc_reply_take(e, &z->rpc, id, json_incref(reply));
	else if (known != NULL)
		json_object_set(known, "id", id);
	else if (cards == NULL ||
	    json_object_size(z->requests) == REQUESTS_MAX ||
	    json_object_set_new(
		z->requests, key, json_pack("{s:O}", "id", id)) < 0)
		rpc_refuse(e, &z->rpc, id, "Muster cannot ask this");
	else
		cards_open_take(e, &z->cards,
		    json_object_get(params, "requestId"), json_incref(shown),
		    json_pack("{s:b,s:O}", "input", input, "params", params));
}

static bool
is_lead_tool(const struct engine *e, const char *tool)
{
	const char *server = json_get_string(
	    json_object_get(e->spec, "mcp"), "name");
	char_auto *prefix = xasprintf("mcp__%s__", server ?: "");

	return server != NULL && strncmp(tool, prefix, strlen(prefix)) == 0;
}

void
zcode_ask_permission(struct engine *e, json_t *params, json_t *id)
{
	struct zcode *z = e->state;
	const char *tool = json_get_string(params, "toolName");

	if (is_lead_tool(e, tool ?: ""))
		rpc_reply_take(
		    e, &z->rpc, id, json_pack("{s:s}", "decision", "allow"));
	else
		ask_take(e, params, id,
		    card_permission(tool, json_get_string(params, "reason"),
			json_object_get(params, "input")),
		    false);
}

static bool
is_plan(const json_t *params)
{
	return json_get_equals(
	    json_object_get(params, "schema"), "interaction", "plan_approval");
}

void
zcode_ask_input(struct engine *e, json_t *params, json_t *id)
{
	ask_take(e, params, id,
	    is_plan(params) ?
		calls_plan_card(e, json_object_get(params, "input")) :
		calls_question_cards(json_object_get(params, "questions")),
	    true);
}

static json_t *
reply_to(const json_t *settled, const char *words)
{
	const json_t *note = json_object_get(settled, "note");
	const json_t *params = json_object_get(note, "params");
	bool allowed = json_get_bool(settled, "allowed");

	if (!json_get_bool(note, "input"))
		return json_pack("{s:s,s:s*}", "decision",
		    allowed ? "allow" : "deny", "reason",
		    allowed ? NULL : words);
	if (!allowed)
		return json_pack(
		    "{s:s,s:s*}", "action", "decline", "reason", words);
	return json_pack("{s:s,s:o}", "action", "accept", "content",
	    is_plan(params) ?
		json_pack("{s:s}", "answer", "approve") :
		json_pack("{s:o}", "answers",
		    calls_answers(
			json_object_get(params, "questions"), settled)));
}

bool
zcode_respond(struct engine *e, const char *id, const json_t *answer)
{
	struct zcode *z = e->state;
	bool open = cards_has(&z->cards, id);
	json_auto_t *settled = cards_answer(e, &z->cards, id, answer);
	json_t *known = json_object_get(
	    z->requests, json_get_string(settled, "request"));

	if (known != NULL) {
		json_t *reply = reply_to(
		    settled, json_get_string(answer, "value"));

		json_object_set(known, "reply", reply);
		rpc_reply_take(e, &z->rpc, json_object_get(known, "id"), reply);
	}
	return open;
}
