#include <string.h>
#include <strings.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/chat_commands.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/channels/arrivals.h"
#include "journald/channels/chats.h"
#include "journald/channels/commands.h"
#include "journald/channels/outbox.h"
#include "journald/channels/questions.h"
#include "journald/conversations.h"
#include "journald/inbox.h"
#include "journald/turns.h"

#define SPACE " \t\n"

struct order {
	struct request *req;
	int64_t arrival, chat;
	int64_t conversation, turn; /* either may be 0 */
	const char *agent, *argument;
	bool guest;
	struct evbuffer *answer;
};

static int64_t
count_queued(int64_t conversation)
{
	return sql_number("SELECT count(*) FROM input WHERE conversation = ?"
			  " AND waiting AND origin != 'notification'",
	    "i", conversation);
}

static bool
help(const struct order *o)
{
	buffer_add_string(
	    o->answer, "Write to the agent, or send it a photo or a file.\n");
	for (const struct chat_command *c = chat_commands; c->name != NULL; c++)
		evbuffer_add_printf(o->answer, "\n- /%s: %s", c->name, c->help);
	return true;
}

/* A turn that waits for an answer would never end by itself. */
static bool
start_over(const struct order *o)
{
	if (o->turn != 0 && !question_is_pending(o->conversation))
		return false;
	if (o->turn != 0)
		turn_end(o->req, o->turn, OUTCOME_CANCELLED, NULL);
	chat_start_over(o->req, o->chat, o->agent);
	buffer_add_string(o->answer, "This is a new conversation.");
	return true;
}

static bool
stop(const struct order *o)
{
	int64_t dropped = arrivals_drop_before(o->arrival);
	bool cut = outbox_cut_short(o->chat);

	/* A turn that ends says so itself, and drops its own queue. */
	if (o->turn != 0)
		turn_stop(o->req, o->turn);
	dropped += inbox_drop_queue(o->req, chat_current(o->chat, o->agent));
	if (dropped > 0)
		evbuffer_add_printf(o->answer,
		    "Messages that had not reached the agent are dropped: "
		    "%lld.",
		    (long long)dropped);
	else if (o->turn == 0)
		buffer_add_string(
		    o->answer, cut ? "Stopped." : "Nothing is running.");
	return true;
}

/* Those that the operator gave the agent, its usual one first. */
static json_t *
models_of(const char *agent)
{
	stmt_auto *q = sql_bind(
	    "SELECT config ->> 'model' FROM agent WHERE id = ?1 UNION ALL"
	    " SELECT value FROM agent, json_each(config, '$.fallbackModels')"
	    " WHERE agent.id = ?1",
	    "s", agent);
	json_t *models = json_array();

	while (sql_row(q))
		json_array_append_new(models, json_string(sql_text(q, 0)));
	return models;
}

static void
say_model(const struct order *o, const json_t *models)
{
	char_auto *chosen = sql_string(
	    "SELECT model FROM chat_conversation WHERE conversation = ?", "i",
	    chat_current(o->chat, o->agent));

	evbuffer_add_printf(o->answer, "Model: `%s`",
	    chosen != NULL && json_lists(models, chosen)     ? chosen :
		json_string_value(json_array_get(models, 0)) ?:
							       "none");
}

static bool
status(const struct order *o)
{
	json_auto_t *models = models_of(o->agent);
	stmt_auto *q = sql_bind(
	    "SELECT name, status = 'disabled' FROM agent WHERE id = ?", "s",
	    o->agent);

	if (!sql_row(q))
		return true;
	evbuffer_add_printf(o->answer, "- Agent: `%s`\n- ", sql_text(q, 0));
	say_model(o, models);
	evbuffer_add_printf(o->answer, "\n- State: %s\n- Queued messages: %lld",
	    sqlite3_column_int(q, 1)		     ? "disabled" :
		o->turn == 0			     ? "idle" :
		question_is_pending(o->conversation) ? "waiting for an answer" :
						       "working",
	    (long long)count_queued(o->conversation));
	return true;
}

/* A change waits, so that the messages before it keep their model. */
static bool
model(const struct order *o)
{
	json_auto_t *models = models_of(o->agent);
	bool chosen = json_lists(models, o->argument) && !o->guest;
	const json_t *name;
	size_t i;

	if (chosen && o->turn != 0 && count_queued(o->conversation) > 0 &&
	    !question_is_pending(o->conversation))
		return false;
	if (chosen)
		sql_run("UPDATE chat_conversation SET model = nullif(?, ?)"
			" WHERE conversation = ?",
		    "ssi", o->argument,
		    json_string_value(json_array_get(models, 0)),
		    chat_converse(o->req, o->chat, o->agent));
	else if (*o->argument != '\0')
		buffer_add_string(o->answer,
		    o->guest ? "You may not change the model.\n\n" :
			       "That is not one of this agent's models.\n\n");
	say_model(o, models);
	if (chosen || o->guest)
		return true;
	if (json_array_size(models) == 1) {
		buffer_add_string(o->answer,
		    "\n\nThe operator can offer others, as fallback models.");
		return true;
	}
	buffer_add_string(o->answer, "\n\nTo change it, send one of these:\n");
	json_array_foreach (models, i, name)
		evbuffer_add_printf(
		    o->answer, "\n- `/model %s`", json_string_value(name));
	return true;
}

/* Only a toolbox reads a workspace, so this is what the last turn found. */
static bool
skills(const struct order *o)
{
	stmt_auto *q = sql_bind(
	    "SELECT DISTINCT value ->> 'name', value ->> 'description' FROM"
	    " survey, json_each(CAST(body AS TEXT), '$.items') WHERE agent = ?"
	    " AND value ->> 'kind' = 'skill' AND value -> 'hiddenBy' IS NULL",
	    "s", o->agent);

	while (sql_row(q))
		evbuffer_add_printf(o->answer, "- `%s`: %s\n", sql_text(q, 0),
		    sql_text(q, 1) ?: "");
	if (evbuffer_get_length(o->answer) == 0)
		buffer_add_string(
		    o->answer, "The agent's last turn found no skills.");
	return true;
}

static const struct handler {
	const char *name;
	bool (*run)(const struct order *);
	bool urgent;
	bool disturbs; /* the others in a group, so it is not for a guest */
} handlers[] = {
	{ "help", help, true, false },
	{ "start", help, true, false },
	{ "new", start_over, false, true },
	{ "stop", stop, true, true },
	{ "status", status, true, false },
	{ "model", model, false, false },
	{ "skills", skills, true, false },
};

static const struct handler *
find(const json_t *arrival)
{
	const char *text = json_get_string(arrival, "text") ?: "";
	size_t length = strcspn(text, SPACE);

	if (*text != '/' || json_object_get(arrival, "attachment") != NULL)
		return NULL;
	for (size_t i = 0; i < nitems(handlers); i++)
		if (strlen(handlers[i].name) == length - 1 &&
		    strncasecmp(text + 1, handlers[i].name, length - 1) == 0)
			return &handlers[i];
	return NULL;
}

bool
command_is_known(const json_t *arrival)
{
	return find(arrival) != NULL;
}

bool
command_is_urgent(const json_t *arrival)
{
	return command_is_known(arrival) && find(arrival)->urgent;
}

bool
command_run(struct request *req, int64_t key, int64_t chat, const json_t *a)
{
	const char *text = json_get_string(a, "text");
	const char *agent = json_get_string(a, "agent");
	char_auto *argument = text_trim(text + strcspn(text, SPACE));
	int64_t conversation = chat_at_work(chat, agent);
	buffer_auto *answer = evbuffer_new();

	if (find(a)->disturbs && json_get_bool(a, "guest") &&
	    json_get_bool(a, "group"))
		buffer_add_string(answer, "You may not do that in a group.");
	else if (!find(a)->run(&(struct order){ req, key, chat, conversation,
		     conversation_live_turn(conversation), agent, argument,
		     json_get_bool(a, "guest"), answer }))
		return false;

	char_auto *said = buffer_string(answer);
	if (*said != '\0')
		outbox_notice(req, chat, "%s", said);
	return true;
}
