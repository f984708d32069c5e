#include <string.h>

#include "common/alloc.h"
#include "common/json.h"
#include "toolbox/drivers/calls.h"
#include "toolbox/drivers/cards.h"
#include "toolbox/drivers/events.h"

#define OPEN_MAX 1024
#define TASKS_MAX 1024

static bool
is_planning(const json_t *call)
{
	return json_get_equals(call, "name", "TodoWrite") ||
	    json_get_equals(call, "name", "TaskCreate") ||
	    json_get_equals(call, "name", "TaskUpdate");
}

/* A lead's tools have the names that they have for a native lead. */
static const char *
short_name(const struct engine *e, const char *name)
{
	char_auto *prefix = xasprintf("mcp__%s__",
	    json_get_string(json_object_get(e->spec, "mcp"), "name") ?: "");

	return strncmp(name, prefix, strlen(prefix)) == 0 ?
	    name + strlen(prefix) :
	    name;
}

void
calls_start(struct engine *e, struct calls *c, const char *id, const char *name,
    json_t *input, bool nested)
{
	if (id == NULL || name == NULL || json_object_get(c->open, id) != NULL)
		return;
	if (c->open == NULL)
		*c = (struct calls){ json_object(), json_object() };

	/* Calls that a stop cut short never end. */
	if (json_object_size(c->open) == OPEN_MAX)
		json_object_del(
		    c->open, json_object_iter_key(json_object_iter(c->open)));

	json_t *call = json_pack(
	    "{s:s,s:O*,s:b}", "name", name, "input", input, "nested", nested);
	json_object_set_new(c->open, id, call);
	if (nested || is_planning(call))
		emit_alive(e);
	else
		emit_tool_start(e, id, short_name(e, name), input);
}

static void
add_edit(json_t *edits, const char *operation, const json_t *edit,
    const char *new_key)
{
	json_array_append_new(edits,
	    json_pack("{s:s,s:s*,s:s*}", "operation", operation, "oldText",
		json_get_string(edit, "old_string"), "newText",
		json_get_string(edit, new_key)));
}

static void
show_changes(struct engine *e, const json_t *call, const json_t *result)
{
	const json_t *input = json_object_get(call, "input"), *edit;
	const char *path = json_get_string(input, "file_path") ?:
	    json_get_string(input, "notebook_path");
	json_auto_t *edits = json_array();
	size_t i;

	if (json_get_equals(call, "name", "Write"))
		add_edit(edits,
		    json_get_equals(result, "type", "create") ? "create" :
								"write",
		    input, "content");
	else if (json_get_equals(call, "name", "Edit"))
		add_edit(edits, "edit", input, "new_string");
	else if (json_get_equals(call, "name", "NotebookEdit"))
		add_edit(edits, "edit", input, "new_source");
	else if (json_get_equals(call, "name", "MultiEdit"))
		json_array_foreach (json_object_get(input, "edits"), i, edit)
			add_edit(edits, "edit", edit, "new_string");
	if (path != NULL && json_array_size(edits) > 0)
		e->emit(json_pack("{s:s,s:[{s:s,s:O}]}", "type", "changes",
		    "files", "path", path, "edits", edits));
}

/* One that was made before a resume is known only by its number. */
static void
update_task(struct calls *c, const char *id, json_t *input)
{
	if (id == NULL)
		return;
	if (json_object_get(c->tasks, id) == NULL &&
	    json_object_size(c->tasks) < TASKS_MAX)
		json_object_set_new(c->tasks, id,
		    json_pack("{s:s+,s:s}", "subject", "Task ", id, "status",
			"pending"));
	json_object_update_existing(json_object_get(c->tasks, id), input);
	if (json_get_equals(input, "status", "deleted"))
		json_object_del(c->tasks, id);
}

static void
show_plan(
    struct engine *e, struct calls *c, const json_t *call, const json_t *result)
{
	json_t *input = json_object_get(call, "input"), *task;
	json_auto_t *steps = json_array();
	const char *id;

	if (json_get_equals(call, "name", "TodoWrite")) {
		emit_plan(e, json_object_get(input, "todos"), "content");
		return;
	}
	update_task(c,
	    json_get_string(input, "taskId") ?:
		json_get_string(json_object_get(result, "task"), "id"),
	    input);
	json_object_foreach (c->tasks, id, task)
		json_array_append(steps, task);
	emit_plan(e, steps, "subject");
}

void
calls_end(struct engine *e, struct calls *c, const char *id, const char *output,
    bool failed, const json_t *result)
{
	json_auto_t *call = json_incref(json_object_get(c->open, id));

	if (call == NULL)
		return;
	json_object_del(c->open, id);
	if (json_get_bool(call, "nested"))
		emit_alive(e);
	else if (is_planning(call) && !failed)
		show_plan(e, c, call, result);
	else {
		if (is_planning(call))
			emit_tool_start(e, id, json_get_string(call, "name"),
			    json_object_get(call, "input"));
		emit_tool_end(e, id, output, failed, NULL);
	}
	if (!failed)
		show_changes(e, call, result);
}

json_t *
calls_question_cards(const json_t *questions)
{
	json_t *cards = json_array_size(questions) > 0 ? json_array() : NULL;
	const json_t *question;
	size_t i;

	json_array_foreach (questions, i, question) {
		char_auto *text = xasprintf("%s%s",
		    json_get_string(question, "question") ?: "",
		    json_get_bool(question, "multiSelect") ?
			" (You may name several, with commas.)" :
			"");

		json_array_append_new(cards,
		    card_question(text, json_object_get(question, "options")));
	}
	return cards;
}

json_t *
calls_answers(const json_t *questions, const json_t *settled)
{
	json_t *answers = json_object(), *answer;
	size_t i;

	json_array_foreach (json_object_get(settled, "answers"), i, answer)
		json_object_set(answers,
		    json_get_string(json_array_get(questions, i), "question"),
		    answer);
	return answers;
}

json_t *
calls_plan_card(const struct engine *e, json_t *input)
{
	return card_permission("ExitPlanMode",
	    json_get_equals(e->spec, "tier", "plan") ?
		"From the next message on, it could change the workspace." :
		NULL,
	    input);
}

void
calls_clear(struct calls *c)
{
	json_decref(c->open);
	json_decref(c->tasks);
	*c = (struct calls){ 0 };
}
