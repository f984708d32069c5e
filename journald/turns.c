#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/activity.h"
#include "journald/agents.h"
#include "journald/blobs.h"
#include "journald/calls.h"
#include "journald/channels/replies.h"
#include "journald/children/checkouts.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/context.h"
#include "journald/engines/turns.h"
#include "journald/events.h"
#include "journald/history.h"
#include "journald/inbox.h"
#include "journald/notes.h"
#include "journald/notifications.h"
#include "journald/oneoffs.h"
#include "journald/projects/archive.h"
#include "journald/projects/references.h"
#include "journald/projects/settings.h"
#include "journald/projects/statistics.h"
#include "journald/projects/worktrees.h"
#include "journald/requests.h"
#include "journald/schedules/runs.h"
#include "journald/search/passages.h"
#include "journald/server.h"
#include "journald/spend.h"
#include "journald/teams/executors.h"
#include "journald/teams/leads.h"
#include "journald/titles.h"
#include "journald/turns.h"

#define CUT_REPLY_MAX (RECORD_MAX / 8) /* with room for its escapes */

/* Without a limit, a turn that brings the server down would do so for ever. */
#define RESUMES_MAX 3
#define RESUME_TEXT                                                          \
	NOTIFICATION_BANNER                                                  \
	" The server stopped during your last turn, and has started again. " \
	"Continue from where you were."

static int
read_message(struct request *req, struct message *m, struct error *err)
{
	*m = (struct message){ .origin = "user",
		.preview = json_get_string(req->params, "preview"),
		.parts = req->parts,
		.nparts = req->nparts };
	if (json_read(req->params, err, "{s:s,s:s,s:s}", "id", &m->id,
		"agentId", &m->agent, "conversationId", &m->conversation) < 0)
		return -1;
	if (req->nparts == 0)
		return fail(err, ERR_INVALID, "the message has no content");
	if (server.closing)
		return fail(err, ERR_UNAVAILABLE, "the server is stopping");
	return 0;
}

static int64_t
begin(struct request *req, const struct message *m, int64_t conversation,
    bool legacy)
{
	int64_t turn = sql_number(
	    "INSERT INTO turn (conversation, id, legacy, first_position,"
	    " first_seq, origin, request_id) VALUES (?, ?, ?, ?, ?, ?, ?) "
	    "RETURNING key",
	    "isbiiss", conversation, m->id, legacy,
	    context_length(conversation) + 1, events_last_seq(conversation) + 1,
	    m->origin, m->request_id);

	/* The copy of the configuration is why edits wait for the next turn. */
	char_auto *config = settings_config(conversation);
	sql_run("INSERT INTO lease (turn, conversation, agent, front, began_at,"
		" config) VALUES (?, ?, ?, nullif(?, 0), ?, ?)",
	    "iisiis", turn, conversation, m->agent,
	    legacy ? req->from->instance : (int64_t)0, req->now,
	    config ?: "{}");
	activity_began(req, turn);
	/* A child has its run's, a process of its own, and may wait for a
	 * checkout. */
	sql_run("UPDATE lease SET config = c.config, alone = 1,"
		" holder = (SELECT -1 FROM checkout WHERE child = ?1 AND state "
		"!= 'present')"
		" FROM child c WHERE c.conversation = ?1 AND turn = ?2",
	    "ii", conversation, turn);
	reply_begin(req, conversation, turn, m->id);
	if (context_length(conversation) == 0)
		notes_freeze_index(conversation);
	for (int ahead = 1; ahead >= 0; ahead--)
		for (size_t i = 0; i < m->nparts; i++)
			if (reference_is_entry(&m->parts[i]) == ahead)
				context_append(conversation, &m->parts[i]);
	notifications_take_quiet(conversation);
	if (m->nparts > 0)
		free(lead_hear(req, conversation, m->origin, &m->parts[0]));
	return turn;
}

/* Leaves the turn for a process to claim, or fails it if none may. */
static void
offer(struct request *req, const struct message *m, int64_t turn)
{
	char_auto *status = sql_string(
	    "SELECT status FROM agent WHERE id = ?", "s", m->agent);

	if (status == NULL)
		turn_end(req, turn, OUTCOME_FAILED, "there is no such agent");
	else if (strcmp(status, "disabled") == 0)
		turn_end(req, turn, OUTCOME_FAILED,
		    "the agent is disabled; run `muster agent enable`");
	else if (strcmp(status, "registered") == 0)
		sql_run("UPDATE agent SET status = 'active' WHERE id = ?", "s",
		    m->agent);
	hint_take(req, HINT_SCHEDULE, NULL);
}

static int
reply_turn(struct request *req, int64_t conversation, int64_t turn)
{
	reply_take(req, json_pack("{s:I}", "turn", turn));
	return history_reply_follow(req, conversation,
	    sql_number(
		"SELECT first_seq - 1 FROM turn WHERE key = ?", "i", turn),
	    sql_number("SELECT turn FROM lease WHERE turn = ?", "i", turn));
}

static void
write_acceptance(struct request *req, const struct message *m,
    int64_t conversation, int64_t turn)
{
	struct uuid user = uuid_new(), assistant = uuid_new();
	int64_t ordinal = sql_number(
	    "SELECT max(ordinal) FROM message WHERE conversation = ?", "i",
	    conversation);

	sql_run("INSERT INTO message VALUES"
		" (?1, ?2 + 1, ?5, ?3, 'user', 'accepted', ?4, ?4, ?7, ?8),"
		" (?1, ?2 + 2, ?6, ?3, 'assistant', 'streaming', ?4, ?4, NULL,"
		" NULL)",
	    "iiiissp", conversation, ordinal, turn, req->now, user.text,
	    assistant.text, &m->parts[0]);
	sql_run("UPDATE conversation SET preview = coalesce(?, preview),"
		" resumes = 0,"
		" chain = iif(? = 'notification', chain + 1, 0) WHERE key = ?",
	    "ssi", m->preview, m->origin, conversation);
	events_append_take(req, conversation, turn, "accepted",
	    json_pack("{s:s,s:s,s:I}", "userMessageId", user.text,
		"assistantMessageId", assistant.text, "revision",
		conversation_touch(req, conversation, "running")));
}

int64_t
turn_open(
    struct request *req, int64_t conversation, const struct message *given)
{
	char_auto *agent = sql_string(
	    "SELECT agent FROM conversation WHERE key = ?", "i", conversation);
	struct uuid id = uuid_new();
	struct message m = *given;

	m.id = m.id ?: id.text;
	m.agent = agent;

	json_auto_t *events = notifications_quiet_notes(conversation);
	int64_t turn = begin(req, &m, conversation, false);
	write_acceptance(req, &m, conversation, turn);
	json_array_extend(events, (json_t *)m.events);
	for (size_t i = 0; i < json_array_size(events); i++)
		events_append_take(req, conversation, turn, "event",
		    json_incref(json_array_get(events, i)));
	if (strcmp(m.origin, "user") != 0)
		hint_take(req, HINT_CHATS,
		    json_pack("{s:s,s:I}", "push", "unasked", "conversation",
			conversation));
	offer(req, &m, turn);
	return turn;
}

/* Dash's checks, in Dash's order. */
static int
find_writable(
    const struct message *m, struct conversation *c, struct error *err)
{
	if (sql_number(
		"SELECT 1 FROM stopped_agent WHERE id = ?", "s", m->agent))
		return fail(
		    err, ERR_STOPPED, "the agent is disabled or deleted");
	if (conversation_find_live(m->conversation, c, err) < 0)
		return -1;
	if (archive_refuse(c->key, err) < 0)
		return -1;
	if (agent_require(m->agent, err) < 0)
		return -1;
	if (strcmp(c->agent, m->agent) != 0)
		return fail(err, ERR_NOT_FOUND,
		    "agent %s has no such conversation", m->agent);
	return 0;
}

int
turn_accept(struct request *req, struct error *err)
{
	struct conversation c = { 0 };
	struct message m;

	if (read_message(req, &m, err) < 0 || find_writable(&m, &c, err) < 0)
		return -1;

	int64_t turn = sql_number(
	    "SELECT key FROM turn WHERE id = ? AND NOT legacy", "s", m.id);
	if (turn != 0 &&
	    sql_number("SELECT conversation FROM turn WHERE key = ?", "i",
		turn) != c.key)
		return fail(err, ERR_INVALID,
		    "this turn id was used in another conversation");
	if (turn != 0)
		return reply_turn(req, c.key, turn);
	if (inbox_find(m.id) != 0)
		return fail(err, ERR_INVALID,
		    "this id is that of a steering or queued message");
	if (c.live_turn != 0)
		return conversation_refuse_busy(req, &c, err);
	if (blobs_keep(req, c.key, err) < 0 ||
	    message_admit(req, c.key, err) < 0)
		return -1;
	turn = turn_open(req, c.key, &m);
	history_reply_announcement(req, turn);
	return reply_turn(req, c.key, turn);
}

/* Follows an interrupted turn with one of the server's own, if its agent asks.
 */
static void
resume(struct request *req, int64_t interrupted)
{
	int64_t conversation = sql_number(
	    "SELECT c.key FROM turn t JOIN conversation c ON c.key = "
	    "t.conversation"
	    " JOIN agent a ON a.id = c.agent WHERE t.key = ? AND NOT legacy"
	    " AND kind = 'user' AND resumes < ? AND config ->> 'onInterrupt' = "
	    "'resume'",
	    "ib", interrupted, RESUMES_MAX);

	if (conversation == 0)
		return;

	int64_t resumes = sql_number(
	    "SELECT resumes FROM conversation WHERE key = ?", "i",
	    conversation);
	struct part content = part_of_string(
	    "{\"type\":\"user\",\"text\":\"" RESUME_TEXT "\"}");
	turn_open(req, conversation,
	    &(struct message){
		.origin = "notification", .parts = &content, .nparts = 1 });
	sql_run("UPDATE conversation SET resumes = ? WHERE key = ?", "ii",
	    resumes + 1, conversation);
}

void
turn_begin_oneoff(struct request *req, int64_t conversation, json_t *config)
{
	char_auto *agent = sql_string(
	    "SELECT agent FROM conversation WHERE key = ?", "i", conversation);
	char_auto *text = json_text(config);
	struct uuid id = uuid_new();
	struct message m = { id.text, agent, .origin = "user" };
	int64_t turn = begin(req, &m, conversation, false);

	/* The last entry is the turn's own message, which no summary takes. */
	sql_run("UPDATE turn SET first_position = max(first_position - 1, 1)"
		" WHERE key = ?",
	    "i", turn);
	sql_run("UPDATE lease SET config = ? WHERE turn = ?", "si", text, turn);
	if (sql_run("UPDATE lease SET alone = 1 WHERE turn = ? AND agent = ?",
		"is", turn, NO_AGENT))
		hint_take(req, HINT_SCHEDULE, NULL);
	else
		offer(req, &m, turn);
}

/* "socket" tells apart the clients of one front daemon. */
int
turn_accept_legacy(struct request *req, struct error *err)
{
	int64_t socket = json_get_integer(req->params, "socket");
	struct conversation c;
	struct message m;

	if (read_message(req, &m, err) < 0)
		return -1;
	conversation_find_legacy(req, m.agent, m.conversation, &c);
	if (blobs_keep(req, c.key, err) < 0)
		return -1;
	if (json_get_string(req->params, "behavior") != NULL &&
	    sql_number("SELECT 1 FROM lease"
		       " WHERE turn = ? AND front = ? AND socket = ?",
		"iii", c.live_turn, req->from->instance, socket))
		return inbox_post_legacy(req, c.key,
		    json_get_equals(req->params, "behavior", "steer"), err);
	if (c.live_turn != 0)
		return conversation_refuse_busy(req, &c, err);

	int64_t turn = begin(req, &m, c.key, true);
	sql_run(
	    "UPDATE lease SET socket = ? WHERE turn = ?", "ii", socket, turn);
	offer(req, &m, turn);
	return reply_turn(req, c.key, turn);
}

/*
 * The user has read the start of a reply that was stopped, so the model should
 * know of it too. Its agentd may be dead, which leaves the events to tell.
 */
static void
keep_cut_reply(int64_t conversation, int64_t turn)
{
	stmt_auto *q = sql_bind("WITH shown AS NOT MATERIALIZED (SELECT seq, "
				"CAST(body AS TEXT) AS json FROM event"
				" WHERE conversation = ?1 AND seq >= (SELECT "
				"first_seq FROM turn WHERE key = ?2))"
				" SELECT json ->> 'text' FROM shown WHERE json "
				"->> 'type' = 'text_delta'"
				" AND seq > coalesce((SELECT seq FROM shown "
				"WHERE coalesce(json ->> 'type', '')"
				" NOT IN ('text_delta', 'thinking_delta') "
				"ORDER BY seq DESC LIMIT 1), 0) ORDER BY seq",
	    "ii", conversation, turn);
	buffer_auto *seen = evbuffer_new();

	while (evbuffer_get_length(seen) < CUT_REPLY_MAX && sql_row(q))
		evbuffer_add(
		    seen, sql_text(q, 0), (size_t)sqlite3_column_bytes(q, 0));

	struct part text = part_of_buffer(seen);
	if (text.size > 0)
		context_append_take(conversation,
		    json_pack("{s:s,s:[{s:s,s:o}]}", "type", "assistant",
			"blocks", "type", "text", "text",
			json_clean_string(text.data,
			    text_fit(text.data, text.size, CUT_REPLY_MAX))));
}

static void
write_legacy_failure(
    struct request *req, int64_t conversation, int64_t turn, const char *reason)
{
	events_append_take(req, conversation, turn, "event",
	    json_pack("{s:s,s:s}", "type", "error", "error", reason));
}

static int64_t
write_terminal(struct request *req, int64_t conversation, int64_t turn,
    enum outcome outcome, const char *reason)
{
	bool legacy = sql_number(
	    "SELECT legacy FROM turn WHERE key = ?", "i", turn);

	if (outcome == OUTCOME_INTERRUPTED)
		return events_append_take(req, conversation, turn, "error",
		    json_pack("{s:s,s:s,s:b}", "error", reason, "code",
			"gateway_offline", "retryable", true));
	if (outcome == OUTCOME_FAILED && !legacy)
		return events_append_take(req, conversation, turn, "error",
		    json_pack(
			"{s:s,s:b}", "error", reason, "retryable", false));
	if (outcome == OUTCOME_FAILED)
		write_legacy_failure(req, conversation, turn, reason);
	return events_append_take(req, conversation, turn, "done",
	    json_pack("{s:s}", "outcome",
		outcome == OUTCOME_CANCELLED ? "cancelled" : "completed"));
}

const char *
outcome_name(enum outcome outcome)
{
	static const char *const names[] = { "completed", "cancelled", "failed",
		"interrupted" };

	return names[outcome];
}

void
turn_end(
    struct request *req, int64_t turn, enum outcome outcome, const char *reason)
{
	int64_t conversation = sql_number(
	    "SELECT conversation FROM lease WHERE turn = ?", "i", turn);
	int64_t holder = sql_number(
	    "SELECT holder FROM lease WHERE turn = ?", "i", turn);
	struct engine_ending engine = engine_turn_ending(turn);

	if (((outcome == OUTCOME_CANCELLED || engine.ran) && !engine.sound) ||
	    sql_number("SELECT 1 FROM open_call WHERE turn = ? AND started",
		"i", turn))
		conversation_end_toolbox(req, conversation);
	activity_ended(req, turn, outcome, reason);
	schedule_turn_ended(req, turn, outcome, reason);
	spend_close_turn(turn);
	children_turn_ending(req, conversation, turn, outcome);
	calls_close(req, conversation, turn);
	statistics_count_turn(req, turn, engine.ran);
	if ((outcome == OUTCOME_CANCELLED || outcome == OUTCOME_INTERRUPTED) &&
	    !engine.sound)
		keep_cut_reply(conversation, turn);
	reply_end(req, conversation, turn, outcome, reason);
	if (outcome == OUTCOME_CANCELLED && !engine.stopped &&
	    !server_is_shutting_down(req))
		inbox_stop(req, conversation, turn);
	passages_expect(req, conversation, turn);
	sql_run("UPDATE turn SET last_seq = ? WHERE key = ?", "ii",
	    write_terminal(req, conversation, turn, outcome, reason), turn);
	sql_run("UPDATE message SET status = ?, updated_at = ? WHERE rowid ="
		" (SELECT rowid FROM message WHERE conversation = ?"
		" ORDER BY ordinal DESC LIMIT 1) AND turn = ?",
	    "siii", outcome_name(outcome), req->now, conversation, turn);
	if (sql_number(
		"DELETE FROM lease WHERE turn = ? RETURNING alone", "i", turn))
		hint_take(req, HINT_PROCESSES, NULL);
	conversation_touch(req, conversation,
	    outcome == OUTCOME_INTERRUPTED ? "interrupted" : "idle");
	if (holder > 0 && holder != req->from->instance)
		hint_take(req, HINT_PUSH,
		    json_pack("{s:s,s:I,s:I}", "push", "ended", "to", holder,
			"turn", turn));
	hint_take(req, HINT_SCHEDULE, NULL);
	titles_turn_ended(req, conversation, turn, outcome);
	executors_dispatch(
	    req, conversation, outcome == OUTCOME_COMPLETED && !engine.stopped);
	if (outcome == OUTCOME_INTERRUPTED)
		resume(req, turn);
	inbox_advance(req, conversation);
	children_turn_ended(req, conversation, outcome, reason);
	checkouts_turn_ended(req, conversation);
	worktrees_turn_ended(req, conversation);
}

bool
turn_stop(struct request *req, int64_t turn)
{
	if (engine_stop(req, turn))
		return false;
	turn_end(req, turn, OUTCOME_CANCELLED, NULL);
	return true;
}

void
turn_fail_run(
    struct request *req, int64_t conversation, int64_t turn, const char *reason)
{
	calls_close(req, conversation, turn);
	write_legacy_failure(req, conversation, turn, reason);
}

void
turns_cancel_where(struct request *req, const char *agent, int64_t front)
{
	for (int64_t turn = 0;
	     (turn = sql_number("SELECT turn FROM lease WHERE turn > ?"
				" AND (?2 IS NULL OR agent = ?2)"
				" AND (?3 = 0 OR front = ?3) ORDER BY turn",
		  "isi", turn, agent, front)) != 0;)
		turn_end(req, turn, OUTCOME_CANCELLED, NULL);
}

/* By a conversation's id, a resumable turn's id or a legacy turn's socket. */
static int64_t
named_live_turn(struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "id");
	const char *named = json_get_string(req->params, "conversationId");
	struct conversation c;

	if (named != NULL)
		return conversation_find_live(named, &c, err) < 0 ? -1 :
								    c.live_turn;

	int64_t turn = sql_number(
	    "SELECT turn FROM lease CROSS JOIN turn ON key = turn"
	    " WHERE front = ? AND socket = ? AND (?3 IS NULL OR id = ?3)",
	    "iis", req->from->instance, json_get_integer(req->params, "socket"),
	    id);
	return turn != 0 ? turn :
			   sql_number("SELECT key FROM turn WHERE id = ?"
				      " AND NOT legacy AND last_seq IS NULL",
			       "s", id);
}

/* An executor is also at work while it is queued, or awaits a continuation. */
static void
stop_between_turns(struct request *req)
{
	int64_t executor = sql_number(
	    "SELECT key FROM conversation JOIN delegation ON conversation = key"
	    " WHERE id = ? AND ended_at IS NULL",
	    "s", json_get_string(req->params, "conversationId"));

	if (executor == 0)
		return;
	executor_stop(req, executor, "user");
	reply_take(req, json_pack("{s:b}", "betweenTurns", true));
}

/* The reply has no turn if none such was live. */
int
turn_cancel(struct request *req, struct error *err)
{
	int64_t turn = named_live_turn(req, err);

	if (turn == 0)
		stop_between_turns(req);
	if (turn <= 0)
		return (int)turn;

	stmt_auto *q = sql_bind(
	    "SELECT c.key, c.id, t.legacy FROM turn t JOIN conversation c"
	    " ON c.key = t.conversation WHERE t.key = ?",
	    "i", turn);
	if (!sql_row(q))
		return 0;

	int64_t conversation = sqlite3_column_int64(q, 0);
	reply_take(req,
	    json_pack("{s:I,s:s,s:b}", "turn", turn, "conversationId",
		sql_text(q, 1), "legacy", sqlite3_column_int(q, 2)));
	if (sqlite3_column_int(q, 2))
		turn_end(req, turn, OUTCOME_CANCELLED, NULL);
	else if (!turn_stop(req, turn))
		return history_reply_follow(
		    req, conversation, events_last_seq(conversation), turn);

	/* Another turn may have begun already. */
	int64_t terminal = sql_number(
	    "SELECT last_seq FROM turn WHERE key = ?", "i", turn);
	history_reply_follow(req, conversation, terminal - 1, 0);
	return reply_take(req, json_pack("{s:I}", "through", terminal));
}

int
turn_answer(struct request *req, struct error *err)
{
	int64_t turn = named_live_turn(req, err);

	if (turn <= 0)
		return fail(err, ERR_NOT_FOUND, "no such turn is running");
	return request_answer_in_turn(req, turn,
	    json_get_string(req->params, "questionId"),
	    json_get_string(req->params, "answer"), err);
}

int
turns_abandon(struct request *req, struct error *err)
{
	for (int64_t turn; (turn = named_live_turn(req, err)) > 0;)
		turn_end(req, turn, OUTCOME_CANCELLED, NULL);
	return 0;
}
