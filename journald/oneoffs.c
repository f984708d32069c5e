#include "journald/oneoffs.h"
#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "journald/agents.h"
#include "journald/blobs.h"
#include "journald/context.h"
#include "journald/conversations.h"
#include "journald/history.h"
#include "journald/purge.h"
#include "journald/server.h"
#include "journald/turns.h"

#define ONEOFFS_MAX 4096

/* Front ends send large limits unasked, and a model refuses one over its own.
 */
#define SAFE_TOKENS_MAX 8192

int64_t
oneoff_create(
    struct request *req, const char *agent, int64_t socket, struct error *err)
{
	struct uuid id = uuid_new();

	if (server.closing)
		return fail(err, ERR_UNAVAILABLE, "the server is stopping");
	if (agent != NULL && agent_require(agent, err) < 0)
		return -1;
	if (sql_number("SELECT status = 'disabled' FROM agent WHERE id = ?",
		"s", agent))
		return fail(err, ERR_STOPPED,
		    "the agent is disabled; run `muster agent enable`");
	if (sql_number("SELECT count(*) FROM oneoff", "") >= ONEOFFS_MAX)
		return fail(err, ERR_UNAVAILABLE,
		    "%d requests are already running; try again later",
		    ONEOFFS_MAX);

	int64_t conversation = sql_number(
	    "INSERT INTO conversation (id, kind, agent, created_at, updated_at)"
	    " VALUES (?, 'oneoff', ?, ?3, ?3) RETURNING key",
	    "ssi", id.text, agent ?: NO_AGENT, req->now);
	sql_run("INSERT INTO oneoff (conversation, front, socket)"
		" VALUES (?, iif(?3, ?2, NULL), ?3)",
	    "iii", conversation, req->from->instance, socket);
	return conversation;
}

int64_t
oneoff_find(struct request *req, struct error *err)
{
	int64_t conversation = sql_number(
	    "SELECT conversation FROM oneoff WHERE front = ? AND socket = ?",
	    "ii", req->from->instance, json_get_integer(req->params, "socket"));

	if (conversation == 0)
		return fail(err, ERR_UNAVAILABLE,
		    "the request was not stored; try again");
	return conversation;
}

json_t *
oneoff_config(int64_t conversation)
{
	stmt_auto *q = sql_bind("SELECT config FROM conversation c JOIN agent a"
				" ON a.id = c.agent WHERE key = ?",
	    "i", conversation);

	return sql_row(q) ? sql_json(q, 0) : json_object();
}

int
oneoff_open(struct request *req, struct error *err)
{
	const char *agent;
	json_int_t socket;

	if (json_read(req->params, err, "{s:s,s:I!}", "agentId", &agent,
		"socket", &socket) < 0)
		return -1;
	return oneoff_create(req, agent, socket, err) < 0 ? -1 : 0;
}

int
oneoff_add(struct request *req, struct error *err)
{
	int64_t conversation = oneoff_find(req, err);

	if (conversation < 0 || blobs_keep(req, conversation, err) < 0)
		return -1;
	for (size_t i = 0; i < req->nparts; i++)
		context_append(conversation, &req->parts[i]);
	return 0;
}

/* A client can add to the agent's prompt and lower its limit, and no more. */
static void
adjust(json_t *config, const char *system, json_int_t tokens)
{
	const char *prompt = json_get_string(config, "systemPrompt");
	json_int_t limit = json_get_integer(config, "maxTokens");

	if (*system != '\0')
		json_object_set_new(config, "systemPrompt",
		    prompt != NULL && *prompt != '\0' ?
			json_sprintf("%s\n\n%s", prompt, system) :
			json_string(system));
	if (tokens > 0 && tokens <= (limit > 0 ? limit : SAFE_TOKENS_MAX))
		json_object_set_new(config, "maxTokens", json_integer(tokens));
}

int
oneoff_start(struct request *req, struct error *err)
{
	int64_t conversation = oneoff_find(req, err);
	json_int_t entries, tokens;
	const char *system;

	if (conversation < 0 ||
	    json_read(req->params, err, "{s:I,s:s,s:I}", "entries", &entries,
		"system", &system, "maxTokens", &tokens) < 0)
		return -1;
	if (server.closing)
		return fail(err, ERR_UNAVAILABLE, "the server is stopping");
	if (context_length(conversation) != entries)
		return fail(err, ERR_STORAGE,
		    "the messages were not all stored; is the disk full?");

	json_auto_t *config = oneoff_config(conversation);
	adjust(config, system, tokens);
	turn_begin_oneoff(req, conversation, config);
	return history_reply_follow(req, conversation, 0,
	    sql_number("SELECT turn FROM lease WHERE conversation = ?", "i",
		conversation));
}

void
oneoff_erase(struct request *req, int64_t conversation)
{
	int64_t turn = sql_number(
	    "SELECT turn FROM lease WHERE conversation = ?", "i", conversation);

	/* First, so that the turn's end finds no result to deliver. */
	sql_run("DELETE FROM oneoff WHERE conversation = ?", "i", conversation);
	if (turn != 0)
		turn_end(req, turn, OUTCOME_CANCELLED, NULL);
	conversation_erase_children(req, conversation);
	conversation_end_toolbox(req, conversation);
	sql_run("DELETE FROM conversation WHERE key = ?", "i", conversation);
	purge_briefly(req, conversation);
}

int
oneoff_close(struct request *req, struct error *err)
{
	int64_t conversation = oneoff_find(req, err);

	if (conversation < 0)
		return -1;
	oneoff_erase(req, conversation);
	return 0;
}

void
oneoffs_forget(struct request *req, int64_t front)
{
	for (int64_t conversation;
	     (conversation =
		     sql_number("SELECT conversation FROM oneoff"
				" WHERE front = ?1 OR (?1 = 0 AND front)",
			 "i", front)) != 0;)
		oneoff_erase(req, conversation);
}
