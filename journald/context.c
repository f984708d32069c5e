#include "journald/context.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/conversations.h"

int64_t
context_length(int64_t conversation)
{
	return sql_number(
	    "SELECT max(position) FROM context WHERE conversation = ?", "i",
	    conversation);
}

void
context_append(int64_t conversation, const struct part *entry)
{
	sql_run("INSERT INTO context VALUES (?, ?, ?, ?)", "iip", conversation,
	    context_length(conversation) + 1, entry);
}

void
context_append_take(int64_t conversation, json_t *entry)
{
	char_auto *text = json_text(entry);
	struct part part = part_of_string(text);

	json_decref(entry);
	context_append(conversation, &part);
}

int
context_reply(struct request *req, int64_t conversation, int64_t after)
{
	stmt_auto *q = sql_bind("SELECT body, blob FROM context"
				" WHERE conversation = ? AND position > ?"
				" ORDER BY position",
	    "ii", conversation, after);
	bool full = false;

	while (!full && sql_row(q)) {
		struct part entry = sql_part(q, 0);

		full = reply_part(req, &entry);
	}
	return reply_take(req, json_pack("{s:b}", "more", full));
}

int
context_export(struct request *req, struct error *err)
{
	struct conversation c;
	const char *id;
	json_int_t after;

	if (json_read(req->params, err, "{s:s,s:I!}", "id", &id, "after",
		&after) < 0 ||
	    conversation_find_live(id, &c, err) < 0)
		return -1;
	return context_reply(req, c.key, after);
}
