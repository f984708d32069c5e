#include <string.h>
#include <strings.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/audit.h"
#include "journald/calls.h"
#include "journald/channels/questions.h"
#include "journald/children/progress.h"
#include "journald/engines/turns.h"
#include "journald/events.h"
#include "journald/hosts.h"
#include "journald/requests.h"
#include "journald/teams/executors.h"

#define ANSWER_CHARACTERS 8000
#define QUESTION_CHARACTERS 8000
#define OPTIONS_MAX 10
#define LISTED_MAX 1000
#define LISTED_BYTES (4 * RECORD_MAX)

static int
judge_call(struct request *req, const struct answer *a, struct error *err)
{
	char_auto *refusal = xasprintf(
	    "The user denied this call, so it did not run%s%s",
	    a->text != NULL ? ": " : ".", a->text ?: "");

	call_judge(req, a->turn, a->call, a->allowed ? NULL : refusal);
	return 0;
}

static int
pass_answer(struct request *req, const struct answer *a, struct error *err)
{
	json_t *result = a->allowed ?
	    call_result(false, "%s", a->text ?: "Yes") :
	    call_result(true, "The user declined to answer%s%s",
		a->text != NULL ? ": " : ".", a->text ?: "");

	call_resolve_take(req, a->turn, a->call, result);
	return 0;
}

static const struct kind {
	const char *name;
	bool in_words; /* rather than with yes or no */
	int (*answered)(
	    struct request *, const struct answer *, struct error *);
	const char *const *consents; /* its own ways to say yes */
} kinds[] = {
	{ "permission", false, judge_call, NULL },
	{ "host", false, host_answered, host_consents },
	{ "question", true, pass_answer, NULL },
};

static const struct kind *
find_kind(const char *name)
{
	const struct kind *k = kinds;

	while (k < kinds + nitems(kinds) - 1 && strcmp(k->name, name) != 0)
		k++;
	return k;
}

void
request_open(struct request *req, const struct question *q)
{
	json_auto_t *options = q->options != NULL ?
	    json_deep_copy(q->options) :
	    json_pack("[s,s]", "Allow", "Deny");
	char_auto *options_text = json_text(options);
	char_auto *detail = q->detail != NULL ? json_text(q->detail) : NULL;
	struct uuid id = uuid_new();

	sql_run(
	    "INSERT INTO request (id, conversation, turn, call, kind, subject,"
	    " question, options, detail, created_at, ref)"
	    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	    "siissssssis", id.text, q->conversation, q->turn, q->call, q->kind,
	    q->subject, q->text, options_text, detail, req->now, q->ref);
	events_append_take(req, q->conversation, q->turn, "event",
	    json_pack("{s:s,s:s,s:s,s:O}", "type", "question", "id", id.text,
		"question", q->text, "options", options));
	question_opened(req, id.text);

	/* A child's user is watching the conversation at its root. */
	stmt_auto *child = sql_bind("SELECT root, brief ->> 'description' FROM "
				    "child WHERE conversation = ?",
	    "i", q->conversation);
	if (!sql_row(child))
		return;

	json_auto_t *event = json_pack("{s:s,s:s,s:o,s:O}", "type", "question",
	    "id", id.text, "question",
	    json_sprintf("Sub-agent \"%s\": %s", sql_text(child, 1), q->text),
	    "options", options);
	progress_tell_parent(req, sqlite3_column_int64(child, 0), event);
}

/* A lone command reads best as it is. Anything else is shown whole, as JSON. */
char *
request_describe_call(const char *tool, const char *reason, const json_t *input)
{
	const char *command = json_object_size(input) == 1 ?
	    json_get_string(input, "command") :
	    NULL;
	char_auto *whole = input != NULL ? json_text(input) : xstrdup("");

	return xasprintf("Allow this call of %s?%s%s%s%s", tool,
	    *reason ? "\n" : "", reason, *whole ? "\n" : "", command ?: whole);
}

void
request_permission(
    struct request *req, const char *tool, const struct tool_use *use)
{
	char_auto *text = request_describe_call(tool, "", use->input);

	request_open(req,
	    &(struct question){ use->lease.conversation, use->lease.turn,
		"permission", use->id, tool, text, .detail = use->input });
}

static bool
is_said(const char *text, size_t max)
{
	return text != NULL && !text_blank(text) &&
	    text_characters(text) <= max;
}

json_t *
request_ask_user(
    struct request *req, const struct tool_use *use, struct error *err)
{
	const char *text = json_get_string(use->input, "question");
	json_t *given = json_object_get(use->input, "options");
	json_auto_t *options = given != NULL && !json_is_null(given) ?
	    json_incref(given) :
	    json_array();
	bool sound = json_is_array(options) &&
	    json_array_size(options) <= OPTIONS_MAX;

	for (size_t i = 0; i < json_array_size(options); i++)
		sound &= is_said(json_string_value(json_array_get(options, i)),
		    ANSWER_CHARACTERS);
	if (!is_said(text, QUESTION_CHARACTERS))
		fail(err, ERR_INVALID,
		    "question must be text of 1 to %d characters",
		    QUESTION_CHARACTERS);
	else if (!sound)
		fail(err, ERR_INVALID,
		    "options must be at most %d nonblank strings", OPTIONS_MAX);
	else if (sql_number("SELECT kind NOT IN ('user', 'legacy') FROM "
			    "conversation WHERE key = ?",
		     "i", use->lease.conversation) &&
	    !executor_is(use->lease.conversation))
		fail(err, ERR_CONFLICT,
		    "nobody can answer here; ask in your reply instead");
	else
		request_open(req,
		    &(struct question){ use->lease.conversation,
			use->lease.turn, "question", use->id, "ask_user", text,
			.options = options });
	return NULL;
}

static bool
is_one_of(const char *text, const char *const *words)
{
	char_auto *word = text_trim(text);

	while (*words != NULL && strcasecmp(word, *words) != 0)
		words++;
	return *words != NULL;
}

/* Whatever is not a plain yes refuses, and is the reason unless it is a plain
 * no. */
static void
read_words(const struct kind *kind, struct answer *a)
{
	if (kind->consents != NULL && is_one_of(a->text, kind->consents))
		return;
	a->allowed = is_one_of(
	    a->text, (const char *[]){ "allow", "yes", "y", NULL });
	if (a->allowed ||
	    is_one_of(a->text, (const char *[]){ "deny", "no", "n", NULL }))
		a->text = NULL;
}

/* decision is "allow", "deny" or NULL. */
static int
settle(struct request *req, const char *id, const char *decision,
    const char *text, struct error *err)
{
	stmt_auto *q = sql_bind("SELECT conversation, turn, call, subject, "
				"kind, state FROM request WHERE id = ?",
	    "s", id);

	if (!sql_row(q))
		return fail(
		    err, ERR_NOT_FOUND, "there is no request %.64s", id);
	if (strcmp(sql_text(q, 5), "pending") != 0)
		return fail(err, ERR_CONFLICT, "that request is already %s",
		    sql_text(q, 5));
	if ((decision == NULL || text != NULL) &&
	    !is_said(text, ANSWER_CHARACTERS))
		return fail(err, ERR_INVALID,
		    "an answer is text of 1 to %d characters",
		    ANSWER_CHARACTERS);

	const struct kind *kind = find_kind(sql_text(q, 4));
	char_auto *call = xstrdup(sql_text(q, 2) ?: "");
	char_auto *subject = xstrdup(sql_text(q, 3));
	struct answer a = { sqlite3_column_int64(q, 0),
		sqlite3_column_int64(q, 1), id, call, subject,
		decision == NULL || strcmp(decision, "allow") == 0, text };
	if (decision == NULL && !kind->in_words)
		read_words(kind, &a);

	const char *state = !a.allowed ? "denied" :
	    kind->in_words	       ? "answered" :
					 "allowed";
	sql_run("UPDATE request SET state = ? WHERE id = ?", "ss", state, id);
	if (!kind->in_words)
		audit_approval(req, a.conversation, kind->name, subject, state);
	if (!engine_answer(req, &a, kind->in_words) &&
	    kind->answered(req, &a, err) < 0)
		return -1;
	question_settled(req, id);
	return reply_take(
	    req, json_pack("{s:s,s:s}", "id", id, "state", state));
}

int
request_settle(
    struct request *req, const char *id, const char *answer, struct error *err)
{
	sql_run("SAVEPOINT answer", "");

	int result = settle(req, id, NULL, answer, err);
	if (result < 0)
		sql_run("ROLLBACK TO answer", "");
	sql_run("RELEASE answer", "");
	return result;
}

int
request_answer(struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "id"), *decision = NULL,
		   *text = NULL;

	if (json_read(json_object_get(req->params, "body"), err, "{s?s,s?s!}",
		"decision", &decision, "answer", &text) < 0)
		return -1;
	if (decision != NULL && strcmp(decision, "allow") != 0 &&
	    strcmp(decision, "deny") != 0)
		return fail(err, ERR_INVALID, "decision must be allow or deny");
	return settle(req, id ?: "", decision, text, err);
}

int
request_answer_in_turn(struct request *req, int64_t turn, const char *id,
    const char *answer, struct error *err)
{
	if (!sql_number("SELECT 1 FROM request r WHERE id = ? AND (turn = ?2 "
			"OR EXISTS (SELECT 1 FROM child"
			" JOIN lease l ON l.conversation = root WHERE "
			"child.conversation = r.conversation AND l.turn = ?2))",
		"si", id, turn))
		return 0;
	return settle(req, id, NULL, answer, err);
}

int
request_list(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT r.id, r.kind, subject, question, options, detail,"
	    " r.created_at AS createdAt, c.id AS conversationId, t.id AS "
	    "turnId,"
	    " c.agent AS agentId, (SELECT name FROM agent WHERE id = c.agent) "
	    "AS agentName"
	    " FROM request r INDEXED BY request_pending CROSS JOIN "
	    "conversation c ON c.key = r.conversation"
	    " CROSS JOIN turn t ON t.key = r.turn WHERE state = 'pending'"
	    " AND (?1 IS NULL OR c.id = ?1 OR c.key IN (SELECT conversation "
	    "FROM child"
	    " JOIN conversation top ON top.key = root WHERE top.id = ?1)) "
	    "ORDER BY r.turn",
	    "s", json_get_string(req->params, "conversationId"));
	json_t *items = json_array();
	size_t size = 0;
	bool more;

	while ((more = sql_row(q)) && json_array_size(items) < LISTED_MAX &&
	    size < LISTED_BYTES) {
		json_t *item = sql_row_json(q);

		json_object_set_new(item, "options", sql_json(q, 4));
		if (sql_text(q, 5) != NULL)
			json_object_set_new(item, "detail", sql_json(q, 5));
		json_array_append_new(items, item);
		size += (size_t)sqlite3_column_bytes(q, 3);
	}
	return reply_take(
	    req, json_pack("{s:o,s:b}", "items", items, "more", more));
}

void
requests_close(struct request *req, int64_t turn)
{
	char_auto *one = sql_string(
	    "UPDATE request SET state = 'closed'"
	    " WHERE turn = ? AND state = 'pending' RETURNING id",
	    "i", turn);

	if (one == NULL)
		return;
	hosts_announce(req);
	question_settled(req, one);
}
