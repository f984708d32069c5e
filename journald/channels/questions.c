#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/channels/arrivals.h"
#include "journald/channels/chats.h"
#include "journald/channels/outbox.h"
#include "journald/channels/questions.h"
#include "journald/channels/replies.h"
#include "journald/conversations.h"
#include "journald/requests.h"

/* Nobody reads more than this on a phone, and all that is allowed is shown. */
#define SHOWN_CHARACTERS 8000

#define LABEL_CHARACTERS 40
#define TOAST_CHARACTERS 100

/* Platforms give whole seconds, and their clocks are not ours. */
#define CLOCK_SLACK_MS 5000

#define ROOT                                                      \
	"coalesce((SELECT root FROM child WHERE conversation = r" \
	".conversation), r.conversation)"

/* As a block of code, so that no part of it is taken for markup. */
static void
add_verbatim(struct evbuffer *out, const char *text)
{
	size_t longest = 2;

	for (const char *p = text; (p = strchr(p, '`')) != NULL;
	     p += strspn(p, "`"))
		longest = MAX(longest, strspn(p, "`"));

	char_auto *fence = memset(xcalloc(longest + 2, 1), '`', longest + 1);
	evbuffer_add_printf(out, "%s\n%s\n%s", fence, text, fence);
}

static json_t *
buttons_of(const char *id, const json_t *options)
{
	json_t *buttons = json_array(), *label;
	size_t i;

	json_array_foreach (options, i, label)
		json_array_append_new(buttons,
		    json_pack("{s:O,s:o}", "label", label, "data",
			json_sprintf("%s:%zu", id, i)));
	return buttons;
}

void
question_opened(struct request *req, const char *id)
{
	stmt_auto *q = sql_bind("SELECT " ROOT ", conversation, question,"
				" options, kind = 'question'"
				" FROM request r WHERE id = ?",
	    "s", id);

	if (!sql_row(q))
		return;

	int64_t root = sqlite3_column_int64(q, 0);
	bool own = root == sqlite3_column_int64(q, 1);
	int64_t chat = chat_of_conversation(root);
	int64_t turn = conversation_live_turn(root);

	/* A sub-agent in the background asks while no turn is live. */
	if (chat == 0 || (turn != 0 && !reply_is_open(turn)))
		return;

	json_auto_t *options = sql_json(q, 3);
	buffer_auto *out = evbuffer_new();
	if (!own)
		buffer_add_string(out, "A sub-agent asks:\n\n");
	if (sqlite3_column_int(q, 4))
		buffer_add_string(out, sql_text(q, 2));
	else if (text_characters(sql_text(q, 2)) <= SHOWN_CHARACTERS)
		add_verbatim(out, sql_text(q, 2));
	else {
		buffer_add_string(out,
		    "A call needs approval, but is too long to show here. The "
		    "operator can answer with `muster approval`, or you can "
		    "send /stop.");
		json_array_clear(options);
	}

	char_auto *text = buffer_string(out);
	json_auto_t *buttons = buttons_of(id, options);
	outbox_ask(req, chat, root, text, buttons);
	reply_break(req, turn);
	arrivals_advance_soon(req, chat);
}

void
question_settled(struct request *req, const char *id)
{
	reply_resume(req,
	    conversation_live_turn(sql_number(
		"SELECT " ROOT " FROM request r WHERE id = ?", "s", id)));
}

bool
question_is_pending(int64_t conversation)
{
	return sql_number("SELECT 1 FROM request r INDEXED BY request_pending"
			  " WHERE state = 'pending' AND " ROOT " = ?",
	    "i", conversation);
}

/* What was written before the question was asked is no answer to it. */
bool
question_take_words(struct request *req, int64_t conversation, const json_t *a)
{
	int64_t turn = conversation_live_turn(conversation);
	char_auto *id = sql_string(
	    "SELECT id FROM request WHERE turn = ? AND state = 'pending'"
	    " AND kind = 'question' AND created_at <= ? AND created_at <= ?"
	    " ORDER BY key",
	    "iii", turn, json_get_integer(a, "at") + CLOCK_SLACK_MS,
	    json_get_integer(a, "storedAt"));
	error_auto err = { 0 };

	return id != NULL && reply_is_open(turn) &&
	    request_settle(req, id, json_get_string(a, "text"), &err) == 0;
}

static void
acknowledge(struct request *req, int64_t chat, const json_t *a,
    const char *text, const char *chosen)
{
	json_auto_t *detail = json_pack("{s:O,s:s*}", "press",
	    json_object_get(a, "press"), "chosen", chosen);

	outbox_acknowledge(req, chat, text, detail);
}

void
question_refuse_press(struct request *req, int64_t chat, const json_t *a)
{
	acknowledge(req, chat, a, "You may not answer this.", NULL);
}

void
question_take_press(struct request *req, int64_t chat, const json_t *a)
{
	const char *data =
	    json_get_string(json_object_get(a, "press"), "data") ?: "";
	char_auto *id = xstrndup(data, strcspn(data, ":"));
	error_auto err = { 0 };

	/* A client can send any data, so the request must be this chat's. */
	stmt_auto *q = sql_bind(
	    "SELECT o.value, c.agent = ? AND (r.kind = 'question' OR NOT ?)"
	    " FROM request r, json_each(r.options) o"
	    " JOIN conversation c ON c.key = " ROOT
	    " JOIN chat_conversation b ON b.conversation = c.key"
	    " WHERE r.id = ? AND r.id || ':' || o.key = ? AND b.chat = ?",
	    "sbssi", json_get_string(a, "agent"), json_get_bool(a, "guest"), id,
	    data, chat);
	if (!sql_row(q)) {
		acknowledge(
		    req, chat, a, "That no longer waits for an answer.", NULL);
		return;
	}
	if (!sqlite3_column_int(q, 1)) {
		question_refuse_press(req, chat, a);
		return;
	}

	char_auto *answer = xstrdup(sql_text(q, 0));
	sql_resetp(&q);
	if (request_settle(req, id, answer, &err) == 0) {
		char_auto *label = text_preview(answer, LABEL_CHARACTERS);

		acknowledge(req, chat, a, NULL, label);
		return;
	}

	char_auto *refusal = xasprintf("Nothing was changed: %s.", err.msg);
	char_auto *brief = text_preview(refusal, TOAST_CHARACTERS);
	acknowledge(req, chat, a, brief, NULL);
}
