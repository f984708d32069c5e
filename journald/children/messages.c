#include <string.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/calls.h"
#include "journald/children/caps.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/children/progress.h"
#include "journald/children/workers.h"
#include "journald/conversations.h"
#include "journald/inbox.h"
#include "journald/teams/executors.h"

#define PREVIEW_CHARACTERS 120
#define MESSAGE_BYTES (RECORD_MAX / 2)
#define QUESTION_CHARACTERS 8000
#define GO_ON " Decide for yourself, and say in your report what you assumed."

int
message_post(struct request *req, int64_t key, const char *text,
    const char *request_id, const json_t *extras, struct error *err)
{
	json_auto_t *entry = json_pack(
	    "{s:s,s:s}", "type", "user", "text", text);
	char_auto *body = json_text(entry);
	char_auto *preview = text_preview(text, PREVIEW_CHARACTERS);
	size_t count = 1 + json_array_size(extras);
	struct part *parts = xcalloc(count, sizeof(*parts));

	parts[0] = part_of_string(body);
	for (size_t i = 1; i < count; i++)
		parts[i] = part_of_string(
		    json_string_value(json_array_get(extras, i - 1)));

	int result = inbox_post(req, key,
	    &(struct message){ .origin = "parent",
		.preview = preview,
		.request_id = request_id,
		.parts = parts,
		.nparts = count },
	    WHEN_BUSY_QUEUE, err);
	free(parts);
	return result;
}

/* False if it asks nothing. */
static bool
answer_take(struct request *req, int64_t key, json_t *result)
{
	char_auto *call = sql_string(
	    "SELECT asking FROM child WHERE conversation = ?", "i", key);

	if (call == NULL) {
		json_decref(result);
		return false;
	}
	call_resolve_take(req, conversation_live_turn(key), call, result);
	sql_run("UPDATE child SET status = 'running', asking = NULL,"
		" question = NULL WHERE conversation = ?",
	    "i", key);
	due_clear(DUE_CHILD_QUESTION, key);
	child_changed(req, key);
	progress_show(req, key, NULL);
	return true;
}

static int
admit(struct request *req, const struct child *c, struct error *err)
{
	if (sql_number(
		"SELECT brief ->> 'oneShot' FROM child WHERE conversation = ?",
		"i", c->key))
		return fail(err, ERR_CONFLICT,
		    "that sub-agent's type is one-shot and takes no messages; "
		    "start "
		    "a new one");
	return c->live ? executor_admit(c->key, err) :
			 child_begin(req, c->key, NULL, err);
}

int
message_admit(struct request *req, int64_t conversation, struct error *err)
{
	struct child c;

	return child_load(conversation, &c) ? admit(req, &c, err) : 0;
}

static int
count_message(int64_t key, struct error *err)
{
	char_auto *text = sql_string(
	    "SELECT config FROM child WHERE conversation = ?", "i", key);
	json_auto_t *config = json_loads(text ?: "{}", 0, NULL);
	long long cap = child_cap(config, CAP_MESSAGES);

	if (sql_number("UPDATE child SET messages = messages + 1"
		       " WHERE conversation = ? RETURNING messages",
		"i", key) > cap)
		return fail(err, ERR_CONFLICT,
		    "that sub-agent has had its limit of %lld messages "
		    "(maxSteersPerWorker); start a new one",
		    cap);
	return 0;
}

const char *
message_send(struct request *req, const struct child *c, const char *text,
    const char *request_id, struct error *err)
{
	if (text_blank(text)) {
		fail(err, ERR_INVALID, "the message must not be blank");
		return NULL;
	}

	if (strlen(text) > MESSAGE_BYTES) {
		fail(err, ERR_INVALID, "a message is limited to %zu KiB",
		    MESSAGE_BYTES / 1024);
		return NULL;
	}

	json_t *answer = call_result(false, "%s", text);
	json_object_set_new(
	    answer, "details", json_pack("{s:s}", "answer", text));
	if (answer_take(req, c->key, answer))
		return "queued";
	if (admit(req, c, err) < 0 ||
	    (!executor_is(c->key) && count_message(c->key, err) < 0) ||
	    message_post(req, c->key, text, request_id, NULL, err) < 0)
		return NULL;
	return c->live ? "queued" : "resumed";
}

json_t *
message_send_tool(
    struct request *req, const struct tool_use *use, struct error *err)
{
	const char *to, *text, *mode;
	struct child c;

	if (json_read(tool_input(use), err, "{s:s,s:s}", "to", &to, "message",
		&text) < 0 ||
	    child_find_own(use->lease.conversation, to, &c, err) < 0 ||
	    (mode = message_send(req, &c, text, NULL, err)) == NULL)
		return NULL;

	json_t *details = CHILD_DESCRIBE(
	    c.key, req->now, "subagentId", "status");
	json_t *result = call_result(false, "%s",
	    c.live ?
		"The message is queued for the sub-agent." :
		"The sub-agent has resumed in the background. Its report will "
		"come as a notification after your turn ends.");
	json_object_set_new(details, "mode", json_string(mode));
	json_object_set_new(result, "details", details);
	return result;
}

json_t *
question_ask(struct request *req, const struct tool_use *use, struct error *err)
{
	const char *question;
	struct child c;

	if (json_read(tool_input(use), err, "{s:s}", "question", &question) < 0)
		return NULL;
	if (text_characters(question) > QUESTION_CHARACTERS)
		return call_result(true,
		    "A question is limited to %d characters.",
		    QUESTION_CHARACTERS);
	if (!child_load(use->lease.conversation, &c) ||
	    (c.launcher != 0 && conversation_live_turn(c.parent) != c.launcher))
		return call_result(true,
		    "Nobody can answer: the turn that launched you has "
		    "ended." GO_ON);
	sql_run("UPDATE child SET status = 'waiting_input', asking = ?,"
		" question = ? WHERE conversation = ?",
	    "ssi", use->id, question, c.key);
	due_set(
	    req, DUE_CHILD_QUESTION, c.key, 1000 * settings.question_seconds);
	child_changed(req, c.key);
	progress_show(req, c.key, NULL);
	workers_review(req, c.parent);
	return NULL;
}

void
questions_close(struct request *req, int64_t parent, int64_t turn)
{
	while (answer_take(req,
	    sql_number("SELECT conversation FROM child WHERE parent = ?"
		       " AND launcher = ? AND asking NOT NULL",
		"ii", parent, turn),
	    call_result(true,
		"No answer came before the turn that launched you "
		"ended." GO_ON)))
		continue;
}

void
question_time_out(struct request *req, int64_t key)
{
	answer_take(req, key,
	    call_result(true, "No answer came within %ld seconds." GO_ON,
		settings.question_seconds));
}
