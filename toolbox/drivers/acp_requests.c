/*
 * An ACP engine's requests, as cards. The note of each is {options, call?} for
 * a permission, with call if it is CodeBuddy's question, or {fields} for a
 * form.
 */
#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/acp.h"
#include "toolbox/drivers/calls.h"
#include "toolbox/drivers/events.h"
#include "toolbox/drivers/rows.h"

/* Ids differ by engine. "Always" would allow more than the user was shown. */
static void
select_option(struct engine *e, json_t *id, json_t *options, const char *kind)
{
	struct acp *a = e->state;
	json_t *option, *chosen = NULL;
	size_t i;

	json_array_foreach (options, i, option)
		if (chosen == NULL && json_get_equals(option, "kind", kind))
			chosen = json_object_get(option, "optionId");
	rpc_reply_take(e, &a->rpc, id,
	    json_pack("{s:{s:s,s:O*}}", "outcome", "outcome",
		chosen != NULL ? "selected" : "cancelled", "optionId", chosen));
}

/* A command's title could be made to look like any name. */
static bool
is_leads_tool(const json_t *spec, const json_t *call)
{
	return (json_object_get(call, "kind") == NULL ||
		   json_get_equals(call, "kind", "other")) &&
	    rows_lead_tool(spec, json_get_string(call, "name")) != NULL;
}

/* With no arguments to show, the content says what an edit would do. */
static json_t *
permission_card(const json_t *call)
{
	json_auto_t *input = acp_call_input(call);
	json_auto_t *detail = json_copy(input);
	json_t *item;
	size_t i;

	if (json_object_size(json_object_get(call, "rawInput")) == 0)
		json_array_foreach (json_object_get(call, "content"), i, item)
			if (json_get_equals(item, "type", "diff"))
				json_object_update_new(detail,
				    json_pack("{s:O*,s:O*,s:O*}", "path",
					json_object_get(item, "path"),
					"oldText",
					json_object_get(item, "oldText"),
					"newText",
					json_object_get(item, "newText")));
	return card_permission(json_get_string(call, "name"), NULL, detail);
}

void
acp_on_permission(struct engine *e, json_t *params, json_t *id)
{
	struct acp *a = e->state;
	json_t *options = json_object_get(params, "options");
	json_auto_t *call = acp_note_call(
	    e, json_object_get(params, "toolCall"));
	json_auto_t *questions = calls_question_cards(
	    json_object_get(json_object_get(call, "rawInput"), "questions"));
	bool asks = a->dialect->codebuddy_questions &&
	    json_get_equals(call, "name", "AskUserQuestion") &&
	    questions != NULL;

	if (!a->turn.running || a->turn.stopping)
		select_option(e, id, NULL, "");
	else if (is_leads_tool(e->spec, call))
		select_option(e, id, options, "allow_once");
	else
		cards_open_take(e, &a->cards, id,
		    asks ? json_incref(questions) : permission_card(call),
		    json_pack("{s:O*,s:O*}", "options", options, "call",
			asks ? json_object_get(call, "toolCallId") : NULL));
}

/* {LABEL: VALUE} */
static json_t *
choices_of(const json_t *field)
{
	const json_t *from = json_object_get(field, "items") ?: field;
	json_t *choices = json_object(), *choice;
	size_t i;

	if (json_get_equals(field, "type", "boolean"))
		json_object_update_new(
		    choices, json_pack("{s:b,s:b}", "Yes", true, "No", false));
	json_array_foreach (json_object_get(from, "enum"), i, choice)
		json_object_set(choices, json_string_value(choice), choice);
	json_array_foreach (
	    json_object_get(from, "oneOf") ?: json_object_get(from, "anyOf"), i,
	    choice)
		json_object_set(choices,
		    json_get_string(choice, "title") ?:
			json_get_string(choice, "const"),
		    json_object_get(choice, "const"));
	return choices;
}

static json_t *
field_card(const char *message, const char *name, const json_t *field)
{
	json_auto_t *choices = choices_of(field);
	json_auto_t *labels = json_array();
	char_auto *text = xasprintf("%s\n%s", message,
	    json_get_string(field, "description") ?:
		json_get_string(field, "title")	  ?:
						    name);
	const char *label;
	json_t *value;

	json_object_foreach (choices, label, value)
		json_array_append_new(labels, json_string(label));
	return card_question(text, labels);
}

/* A form is a question for each field, and one with none asks for consent. */
void
acp_on_elicitation(struct engine *e, json_t *params, json_t *id)
{
	struct acp *a = e->state;
	const char *message = json_get_string(params, "message") ?: "", *name;
	json_t *fields = json_object_get(
	    json_object_get(params, "requestedSchema"), "properties");
	json_t *field;

	if (json_get_equals(params, "mode", "url")) {
		rpc_refuse(e, &a->rpc, id, "Muster offers only forms");
		return;
	}

	json_t *cards = json_array();
	json_object_foreach (fields, name, field)
		json_array_append_new(cards, field_card(message, name, field));
	if (json_array_size(cards) == 0)
		json_array_append_new(
		    cards, card_permission("a form", message, NULL));
	cards_open_take(
	    e, &a->cards, id, cards, json_pack("{s:O?}", "fields", fields));
}

static json_t *
field_value(const json_t *field, const char *words)
{
	json_auto_t *choices = choices_of(field);
	json_t *value = json_incref(json_object_get(choices, words));

	if (value == NULL &&
	    (json_get_equals(field, "type", "number") ||
		json_get_equals(field, "type", "integer")))
		value = json_loads(words, JSON_DECODE_ANY, NULL);
	value = value ?: json_string(words);
	return json_get_equals(field, "type", "array") ?
	    json_pack("[o]", value) :
	    value;
}

static json_t *
filled_form(json_t *fields, const json_t *answers)
{
	json_t *content = json_object(), *field;
	const char *name;
	size_t i = 0;

	json_object_foreach (fields, name, field)
		json_object_set_new(content, name,
		    field_value(field,
			json_string_value(json_array_get(answers, i++)) ?: ""));
	return content;
}

static void
on_resolved(struct engine *e, json_t *result, json_t *error, json_t *note)
{
	struct acp *a = e->state;

	if (a->turn.running && !a->turn.stopping &&
	    !json_get_bool(result, "resolved"))
		emit_closed(e, "it did not take the answer to its question");
}

/* The permission only opens a gate, and without this the turn would hang. */
static void
give_codebuddy_answers(struct engine *e, json_t *call, const json_t *answers)
{
	struct acp *a = e->state;
	json_t *keyed = json_object(), *answer;
	size_t i;

	json_array_foreach (answers, i, answer) {
		char_auto *key = xasprintf("q_%zu", i);

		json_object_set(keyed, key, answer);
	}
	rpc_call_take(e, &a->rpc, "_codebuddy.ai/resolveInterruption",
	    json_pack("{s:s,s:O,s:s,s:o}", "sessionId", a->session,
		"toolCallId", call, "decision", "allow", "answers", keyed),
	    on_resolved, NULL);
}

static void
settle(struct engine *e, const json_t *request, bool cancelled)
{
	struct acp *a = e->state;
	json_t *id = json_object_get(request, "request");
	json_t *note = json_object_get(request, "note");
	json_t *answers = json_object_get(request, "answers");
	json_t *fields = json_object_get(note, "fields");
	json_t *call = json_object_get(note, "call");
	bool allowed = json_get_bool(request, "allowed");

	if (fields != NULL)
		rpc_reply_take(e, &a->rpc, id,
		    json_pack("{s:s,s:o*}", "action",
			allowed	      ? "accept" :
			    cancelled ? "cancel" :
					"decline",
			"content",
			allowed ? filled_form(fields, answers) : NULL));
	else
		select_option(e, id,
		    cancelled ? NULL : json_object_get(note, "options"),
		    allowed ? "allow_once" : "reject_once");
	if (allowed && call != NULL)
		give_codebuddy_answers(e, call, answers);
}

bool
acp_respond(struct engine *e, const char *id, const json_t *answer)
{
	struct acp *a = e->state;
	bool open = cards_has(&a->cards, id);
	json_auto_t *request = cards_answer(e, &a->cards, id, answer);

	if (request != NULL)
		settle(e, request, false);
	return open;
}

void
acp_cancel_requests(struct engine *e)
{
	struct acp *a = e->state;

	for (json_t *open; (open = cards_pop(e, &a->cards)); json_decref(open))
		settle(e, open, true);
}
