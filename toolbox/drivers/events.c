#include "toolbox/drivers/events.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

void
emit_session(struct engine *e, const char *state, const char *id)
{
	e->emit(json_pack("{s:s,s:s,s:s*}", "type", "session", "state", state,
	    "sessionId", id));
}

void
emit_closed(struct engine *e, const char *error)
{
	e->emit(json_pack("{s:s,s:s,s:s*}", "type", "session", "state",
	    "closed", "error", error));
}

void
emit_logged_out(struct engine *e, const char *said)
{
	char_auto *remedy = json_object_get(e->spec, "provider") != NULL ?
	    xstrdup("its provider refused the key; set another with "
		    "`muster credential set`") :
	    xasprintf("it is not logged in; run `muster engine login %s`",
		json_get_string(e->spec, "engine") ?: "NAME");
	char_auto *error = xasprintf(
	    "%s%s%s", remedy, said ? ". It said: " : "", said ?: "");

	emit_closed(e, error);
}

void
emit_alive(struct engine *e)
{
	e->emit(json_pack("{s:s}", "type", "alive"));
}

void
emit_text(struct engine *e, const char *type, const char *text,
    const char *message_id, json_int_t block)
{
	if (text != NULL && *text != '\0')
		e->emit(json_pack("{s:s,s:s,s:s*,s:I}", "type", type, "text",
		    text, "messageId", message_id, "blockIndex", block));
}

void
emit_tool_start(
    struct engine *e, const char *id, const char *name, json_t *input)
{
	e->emit(json_pack("{s:s,s:s,s:s*,s:s*,s:O*}", "type", "tool", "phase",
	    "start", "callId", id, "name", name, "input", input));
}

void
emit_tool_end(struct engine *e, const char *id, const char *output, bool failed,
    json_t *details)
{
	e->emit(json_pack("{s:s,s:s,s:s*,s:s*,s:b,s:O*}", "type", "tool",
	    "phase", "end", "callId", id, "output", output, "isError", failed,
	    "details", details));
}

void
emit_plan(struct engine *e, const json_t *given, const char *text_key)
{
	json_t *steps = json_array(), *step;
	size_t i;

	json_array_foreach (given, i, step)
		json_array_append_new(steps,
		    json_pack("{s:s*,s:s*}", "text",
			json_get_string(step, text_key), "status",
			json_get_equals(step, "status", "inProgress") ?
			    "in_progress" :
			    json_get_string(step, "status")));
	e->emit(json_pack("{s:s,s:o}", "type", "plan", "steps", steps));
}

void
emit_activity(
    struct engine *e, const char *id, const char *phase, const char *title)
{
	e->emit(json_pack("{s:s,s:s*,s:s,s:s*}", "type", "activity", "entityId",
	    id, "phase", phase, "title", title));
}

void
emit_lifecycle(
    struct engine *e, const char *kind, const char *phase, const char *reason)
{
	e->emit(json_pack("{s:s,s:s,s:s,s:s*}", "type", "lifecycle", "kind",
	    kind, "phase", phase, "reason", reason));
}

void
emit_steer(struct engine *e, const char *id, const char *outcome)
{
	e->emit(json_pack(
	    "{s:s,s:s*,s:s}", "type", "steer", "id", id, "outcome", outcome));
}

bool
status_is_retryable(json_int_t status)
{
	return status == 408 || (status >= 500 && status < 600);
}

char *
content_text(const json_t *content)
{
	buffer_auto *all = evbuffer_new();
	const json_t *block;
	size_t i;

	buffer_add_string(all, json_string_value(content) ?: "");
	json_array_foreach (content, i, block) {
		const char *text = json_get_equals(block, "type", "image") ?
		    "[an image]" :
		    json_get_string(block, "text");

		if (text != NULL)
			evbuffer_add_printf(all, "%s%s",
			    evbuffer_get_length(all) > 0 ? "\n" : "", text);
	}
	return buffer_string(all);
}
