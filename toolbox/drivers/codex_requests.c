/* A request's note is {kind, params}, which is all that its reply needs. */
#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/codex.h"

enum kind {
	APPROVAL,
	PERMISSIONS,
	QUESTIONS,
	ELICITATION
};

static void
ask_take(
    struct engine *e, enum kind kind, json_t *params, json_t *id, json_t *cards)
{
	struct codex *c = e->state;

	cards_open_take(e, &c->cards, id, cards,
	    json_pack("{s:i,s:O*}", "kind", kind, "params", params));
}

static void
ask_to_use_take(struct engine *e, enum kind kind, json_t *params, json_t *id,
    const char *tool, json_t *detail)
{
	ask_take(e, kind, params, id,
	    card_permission(tool, json_get_string(params, "reason"), detail));
	json_decref(detail);
}

static json_t *
unless_null(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	return json_is_null(value) ? NULL : value;
}

void
codex_ask_command(struct engine *e, json_t *params, json_t *id)
{
	const char *cwd = json_get_string(params, "cwd");
	bool elsewhere = cwd != NULL && !json_get_equals(e->spec, "cwd", cwd);

	ask_to_use_take(e, APPROVAL, params, id, "shell",
	    json_pack("{s:O*,s:s*,s:O*,s:O*}", "command",
		unless_null(params, "command"), "cwd", elsewhere ? cwd : NULL,
		"network", unless_null(params, "networkApprovalContext"),
		"permissions", unless_null(params, "additionalPermissions")));
}

void
codex_ask_edit(struct engine *e, json_t *params, json_t *id)
{
	struct codex *c = e->state;

	ask_to_use_take(e, APPROVAL, params, id, "apply_patch",
	    json_pack("{s:O*,s:O*}", "changes",
		json_object_get(
		    c->turn.edits, json_get_string(params, "itemId")),
		"root", unless_null(params, "grantRoot")));
}

void
codex_ask_permissions(struct engine *e, json_t *params, json_t *id)
{
	ask_to_use_take(e, PERMISSIONS, params, id, "request_permissions",
	    json_incref(json_object_get(params, "permissions")));
}

void
codex_ask_questions(struct engine *e, json_t *params, json_t *id)
{
	struct codex *c = e->state;
	json_auto_t *cards = json_array();
	const json_t *question;
	size_t i;

	json_array_foreach (json_object_get(params, "questions"), i, question)
		json_array_append_new(cards,
		    card_question(json_get_string(question, "question"),
			json_object_get(question, "options")));
	if (json_array_size(cards) > 0)
		ask_take(e, QUESTIONS, params, id, json_incref(cards));
	else
		rpc_reply_take(e, &c->rpc, id, json_pack("{s:{}}", "answers"));
}

static json_t *
form_fields(const json_t *params)
{
	return json_object_get(
	    json_object_get(params, "requestedSchema"), "properties");
}

/* An MCP server's tool needs approval, or the server has a form to fill. */
void
codex_ask_for_server(struct engine *e, json_t *params, json_t *id)
{
	struct codex *c = e->state;
	const char *server = json_get_string(params, "serverName") ?: "";
	const char *message = json_get_string(params, "message") ?: "", *name;
	char_auto *tool = xasprintf("mcp__%s", server);
	json_t *field;

	if (json_get_equals(json_object_get(e->spec, "mcp"), "name", server)) {
		rpc_reply_take(e, &c->rpc, id,
		    json_pack("{s:s,s:{}}", "action", "accept", "content"));
		return;
	}

	json_t *cards = json_array();
	json_object_foreach (form_fields(params), name, field) {
		char_auto *text = xasprintf(
		    "%s\n%s", message, json_get_string(field, "title") ?: name);

		json_array_append_new(
		    cards, card_question(text, json_object_get(field, "enum")));
	}
	if (json_array_size(cards) == 0)
		json_array_append_new(cards,
		    card_permission(tool, message,
			json_object_get(params, "url") ?:
			    json_object_get(json_object_get(params, "_meta"),
				"tool_params")));
	ask_take(e, ELICITATION, params, id, cards);
}

static json_t *
fill_form(const json_t *params, const json_t *answers)
{
	json_t *content = json_object(), *field;
	const char *name;
	size_t i = 0;

	json_object_foreach (form_fields(params), name, field) {
		const char *words = json_string_value(
		    json_array_get(answers, i++));
		json_t *typed = json_get_equals(field, "type", "string") ?
		    NULL :
		    json_loads(words, JSON_DECODE_ANY, NULL);

		json_object_set_new(content, name, typed ?: json_string(words));
	}
	return content;
}

static json_t *
key_answers(const json_t *params, const json_t *answers)
{
	const json_t *questions = json_object_get(params, "questions");
	json_t *keyed = json_object(), *answer;
	size_t i;

	json_array_foreach (answers, i, answer)
		json_object_set_new(keyed,
		    json_get_string(json_array_get(questions, i), "id"),
		    json_pack("{s:[O]}", "answers", answer));
	return keyed;
}

/* "decline" works even where availableDecisions lacks it. */
static json_t *
reply_to(const json_t *settled)
{
	const json_t *note = json_object_get(settled, "note");
	const json_t *params = json_object_get(note, "params");
	const json_t *answers = json_object_get(settled, "answers");
	bool allowed = json_get_bool(settled, "allowed");
	const char *verdict = allowed ? "accept" : "decline";

	switch (json_get_integer(note, "kind")) {
	case PERMISSIONS:
		return json_pack("{s:o?,s:s}", "permissions",
		    allowed ?
			json_incref(json_object_get(params, "permissions")) :
			json_object(),
		    "scope", "turn");
	case QUESTIONS:
		return json_pack("{s:o}", "answers",
		    key_answers(params, allowed ? answers : NULL));
	case ELICITATION:
		return json_pack("{s:s,s:o?}", "action", verdict, "content",
		    allowed ? fill_form(params, answers) : NULL);
	default:
		return json_pack("{s:s}", "decision", verdict);
	}
}

bool
codex_respond(struct engine *e, const char *id, const json_t *answer)
{
	struct codex *c = e->state;
	bool open = cards_has(&c->cards, id);
	json_auto_t *settled = cards_answer(e, &c->cards, id, answer);

	if (settled != NULL)
		rpc_reply_take(e, &c->rpc, json_object_get(settled, "request"),
		    reply_to(settled));
	return open;
}
