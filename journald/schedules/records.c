#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/agents.h"
#include "journald/conversations.h"
#include "journald/projects/archive.h"
#include "journald/schedules/plan.h"
#include "journald/schedules/records.h"
#include "journald/schedules/runs.h"

/* With its escapes and its runs, a schedule fits in a record. */
#define PROMPT_MAX 32768
#define PREVIEW_CHARACTERS 120
#define TITLE_CHARACTERS 60

/* Of the operator's that have not finished. tool.c limits the agents'. */
#define PER_SERVER 1000
#define PER_CONVERSATION 100

#define FINISHED_KEPT 200

#define WITH_CONVERSATION \
	" FROM schedule s JOIN conversation c ON c.key = s.conversation"

int
schedule_read(json_t *input, int64_t now, struct schedule *s, struct error *err)
{
	s->prompt = json_get_string(input, "prompt") ?: "";
	if (text_blank(s->prompt) || strlen(s->prompt) > PROMPT_MAX)
		return fail(err, ERR_INVALID,
		    "the prompt must be text of 1 to %d bytes", PROMPT_MAX);
	return timing_read(input, now, &s->timing, err);
}

static char *
unused_id(void)
{
	for (;;) {
		char_auto *id = random_hex(4);

		if (!sql_number("SELECT 1 FROM schedule WHERE id = ?", "s", id))
			return char_steal(&id);
	}
}

static void
forget_finished(struct request *req)
{
	for (int64_t key;
	     (key = sql_number(
		  "SELECT key FROM schedule s WHERE NOT " SCHEDULE_IS_LIVE
		  " ORDER BY at DESC LIMIT 1 OFFSET ?",
		  "b", FINISHED_KEPT)) != 0;)
		schedule_erase(req, key);
}

int64_t
schedule_store(struct request *req, const struct schedule *s)
{
	char_auto *id = unused_id();
	char_auto *preview = text_preview(s->prompt, PREVIEW_CHARACTERS);
	int64_t key = sql_number(
	    "INSERT INTO schedule (id, conversation, author, unasked,"
	    " created_at, at, every, cron, zone, preview, prompt)"
	    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key",
	    "sisbiisssss", id, s->conversation, s->author, s->unasked, req->now,
	    s->timing.at, s->timing.every, s->timing.cron, s->timing.zone,
	    preview, s->prompt);

	plan_next(req, key);
	forget_finished(req);
	return key;
}

void
schedule_erase(struct request *req, int64_t key)
{
	schedule_run_withdraw(req, key);
	due_clear(DUE_SCHEDULE, key);
	sql_run("DELETE FROM schedule_run WHERE schedule = ?", "i", key);
	sql_run("DELETE FROM schedule WHERE key = ?", "i", key);
}

void
schedules_move(int64_t from, int64_t to)
{
	sql_run("UPDATE schedule SET conversation = ? WHERE conversation = ?",
	    "ii", to, from);
}

void
schedules_suspend(int64_t conversation, const char *why)
{
	for (int64_t key;
	     (key = sql_number("SELECT key FROM schedule WHERE conversation = ?"
			       " AND author = 'agent' AND state = 'active'",
		  "i", conversation)) != 0;) {
		plan_stop(key, "paused");
		sql_run("UPDATE schedule SET problem = ? WHERE key = ?", "si",
		    why, key);
	}
}

static bool
is_in(int64_t key, const char *state)
{
	return sql_number(
	    "SELECT state = ? FROM schedule WHERE key = ?", "si", state, key);
}

void
schedules_archive(struct request *req, int64_t conversation)
{
	for (int64_t key = 0;
	     (key = sql_number("SELECT min(key) FROM schedule"
			       " WHERE conversation = ? AND key > ?",
		  "ii", conversation, key)) != 0;) {
		schedule_run_withdraw(req, key);
		if (!is_in(key, "active"))
			continue;
		plan_stop(key, "paused");
		sql_run("UPDATE schedule SET problem = 'its conversation was "
			"archived' WHERE key = ?",
		    "i", key);
	}
}

void
schedules_forget_conversation(struct request *req, int64_t conversation)
{
	for (int64_t key;
	     (key = sql_number(
		  "SELECT key FROM schedule WHERE conversation = ?", "i",
		  conversation)) != 0;)
		schedule_erase(req, key);
}

void
schedules_forget_agent(struct request *req, const char *agent)
{
	for (int64_t key = 0;
	     (key = sql_number("SELECT s.key" WITH_CONVERSATION
			       " WHERE s.key > ? AND agent = ? ORDER BY s.key",
		  "is", key, agent)) != 0;)
		schedule_erase(req, key);
}

json_t *
schedule_summary(int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT s.id, agent AS agentId, agent_name AS agentName,"
	    " c.id AS conversationId, author, s.created_at AS createdAt,"
	    " iif(" SCHEDULE_REPEATS ", NULL, at) AS onceAt, every, cron,"
	    " zone AS timeZone, state, problem, next_at AS nextAt,"
	    " s.preview" WITH_CONVERSATION " WHERE s.key = ?",
	    "i", key);
	json_t *summary = sql_row(q) ? sql_row_json(q) : json_object();
	json_auto_t *runs = schedule_runs(key, 1);

	json_object_set(
	    summary, "lastRun", json_array_get(runs, 0) ?: json_null());
	return summary;
}

static int
reply_whole(struct request *req, int64_t key)
{
	char_auto *prompt = sql_string(
	    "SELECT prompt FROM schedule WHERE key = ?", "i", key);

	reply_take(req, schedule_summary(key));
	return reply_take(req,
	    json_pack("{s:s?,s:o}", "prompt", prompt, "runs",
		schedule_runs(key, SIZE_MAX)));
}

/* The key, or -1. agent may be NULL. */
static int64_t
find_conversation(const char *id, const char *agent, struct error *err)
{
	struct conversation c;

	if (conversation_find_live(id, &c, err) < 0)
		return -1;
	if (archive_refuse(c.key, err) < 0)
		return -1;
	if (agent != NULL && strcmp(agent, c.agent) != 0)
		return fail(
		    err, ERR_INVALID, "the conversation is another agent's");
	if (!sql_number("SELECT kind = 'user' FROM conversation WHERE key = ?",
		"i", c.key))
		return fail(err, ERR_INVALID,
		    "a sub-agent's conversation cannot have a schedule");
	return c.key;
}

static int64_t
make_conversation(struct request *req, const char *agent, const char *prompt,
    struct error *err)
{
	char_auto *start = text_preview(prompt, TITLE_CHARACTERS);
	char_auto *title = xasprintf("Schedule: %s", start);

	if (agent_require(agent, err) < 0)
		return -1;
	return conversation_open(req, agent, title);
}

static int
check_room(int64_t conversation, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT count(*), total(conversation = ?) FROM schedule s"
	    " WHERE author = 'operator' AND " SCHEDULE_IS_LIVE,
	    "i", conversation);

	if (sql_row(q) &&
	    (sqlite3_column_int(q, 0) >= PER_SERVER ||
		sqlite3_column_int(q, 1) >= PER_CONVERSATION))
		return fail(err, ERR_CONFLICT,
		    "a conversation can have %d schedules, and the server %d; "
		    "remove one",
		    PER_CONVERSATION, PER_SERVER);
	return 0;
}

int
schedule_add(struct request *req, struct error *err)
{
	json_t *body = json_object_get(req->params, "body"), *later;
	const char *agent = NULL, *conversation = NULL;
	struct schedule s = { .author = "operator" };

	if (json_read(body, err, "{s?s,s?s,s?o,s?o,s?o,s?o,s?o,s?o!}",
		"agentId", &agent, "conversationId", &conversation, "prompt",
		&later, "at", &later, "in", &later, "every", &later, "cron",
		&later, "timeZone", &later) < 0 ||
	    schedule_read(body, req->now, &s, err) < 0)
		return -1;
	if (agent == NULL && conversation == NULL)
		return fail(err, ERR_INVALID, "give agentId or conversationId");
	s.conversation = conversation != NULL ?
	    find_conversation(conversation, agent, err) :
	    make_conversation(req, agent, s.prompt, err);
	if (s.conversation < 0 || check_room(s.conversation, err) < 0)
		return -1;
	return reply_whole(req, schedule_store(req, &s));
}

/* A page, oldest first; "next" is the following page's "after". */
int
schedule_list(struct request *req, struct error *err)
{
	const char *agent = json_get_string(req->params, "agentId");
	stmt_auto *q = sql_bind("SELECT s.key" WITH_CONVERSATION
				" WHERE s.key > ? AND coalesce(agent = ?, 1)"
				" AND coalesce(c.id = ?, 1) ORDER BY s.key",
	    "iss", json_get_integer(req->params, "after"), agent,
	    json_get_string(req->params, "conversationId"));

	if (agent != NULL && agent_require(agent, err) < 0)
		return -1;
	while (sql_row(q)) {
		json_int_t key = sqlite3_column_int64(q, 0);
		json_auto_t *summary = schedule_summary(key);
		char_auto *text = json_text(summary);
		struct part part = part_of_string(text);

		if (reply_part(req, &part))
			return reply_take(req, json_pack("{s:I}", "next", key));
	}
	return 0;
}

/* The key of the one that the request names, or -1. */
static int64_t
find_named(const struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "id") ?: "";

	return sql_number("SELECT key FROM schedule WHERE id = ?", "s", id) ?:
	    fail(err, ERR_NOT_FOUND,
		"there is no schedule %s; see `muster schedule list`", id);
}

int
schedule_get(struct request *req, struct error *err)
{
	int64_t key = find_named(req, err);

	return key < 0 ? -1 : reply_whole(req, key);
}

int
schedule_remove(struct request *req, struct error *err)
{
	int64_t key = find_named(req, err);

	if (key < 0)
		return -1;
	schedule_erase(req, key);
	return 0;
}

static int
refuse_archived(int64_t key, struct error *err)
{
	return archive_refuse(
	    sql_number(
		"SELECT conversation FROM schedule WHERE key = ?", "i", key),
	    err);
}

static int64_t
find_unfinished(const struct request *req, struct error *err)
{
	int64_t key = find_named(req, err);

	if (is_in(key, "finished"))
		return fail(err, ERR_CONFLICT,
		    "the schedule has had its one time; `muster schedule run` "
		    "runs it again");
	return key;
}

int
schedule_pause(struct request *req, struct error *err)
{
	int64_t key = find_unfinished(req, err);

	if (key < 0)
		return -1;
	schedule_run_withdraw(req, key);
	plan_stop(key, "paused");
	return reply_whole(req, key);
}

int
schedule_resume(struct request *req, struct error *err)
{
	int64_t key = find_unfinished(req, err);

	if (key < 0 || refuse_archived(key, err) < 0)
		return -1;
	if (is_in(key, "paused"))
		plan_next(req, key);

	char_auto *problem = sql_string(
	    "SELECT problem FROM schedule WHERE key = ?", "i", key);
	if (problem != NULL)
		return fail(err, ERR_CONFLICT, "%s", problem);
	return reply_whole(req, key);
}

int
schedule_run_now(struct request *req, struct error *err)
{
	int64_t key = find_named(req, err);

	if (key < 0 || refuse_archived(key, err) < 0)
		return -1;
	if (!schedule_run_post(req, key, req->now))
		return fail(err, ERR_CONFLICT,
		    "the schedule's last run has not ended, and runs never "
		    "overlap");
	return reply_whole(req, key);
}
