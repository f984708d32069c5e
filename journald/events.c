#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/events.h"
#include "journald/projects/details.h"

#define PAGE_ROWS 1024

#define SELECT_ENTRIES                                                      \
	"SELECT e.conversation, e.seq, e.turn, t.id, e.kind, e.at, e.body," \
	" e.blob, e.id FROM event e CROSS JOIN turn t ON t.key = e.turn"

/* SQLite would reuse the highest rowids once their rows were deleted. */
static int64_t last_place;

void
events_init(void)
{
	last_place = sql_number("SELECT max(id) FROM event", "");
}

int64_t
events_feed_end(void)
{
	return last_place;
}

int64_t
events_last_seq(int64_t conversation)
{
	return sql_number("SELECT max(seq) FROM event WHERE conversation = ?",
	    "i", conversation);
}

int64_t
events_append(struct request *req, int64_t conversation, int64_t turn,
    const char *kind, const struct part *body)
{
	int64_t seq = events_last_seq(conversation) + 1;

	sql_run("INSERT INTO event VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "iiiiisp",
	    ++last_place, conversation, seq, turn, req->now, kind, body);
	if (strcmp(kind, "event") == 0)
		details_index(conversation, seq, body);
	return seq;
}

int64_t
events_append_take(struct request *req, int64_t conversation, int64_t turn,
    const char *kind, json_t *body)
{
	char_auto *text = json_text(body);
	struct part part = part_of_string(text);

	json_decref(body);
	return events_append(req, conversation, turn, kind, &part);
}

/* Returns the last row's place if the page filled up, else 0. */
static int64_t
reply_entries(struct request *req, sqlite3_stmt *q)
{
	json_t *rows = json_array();

	json_object_set_new(req->result, "rows", rows);
	while (sql_row(q)) {
		struct part body = sql_part(q, 6);

		json_array_append_new(rows,
		    json_pack("[I,I,I,s,s,I]", sqlite3_column_int64(q, 0),
			sqlite3_column_int64(q, 1), sqlite3_column_int64(q, 2),
			sql_text(q, 3), sql_text(q, 4),
			sqlite3_column_int64(q, 5)));
		if (reply_part(req, &body) ||
		    json_array_size(rows) == PAGE_ROWS)
			return sqlite3_column_int64(q, 8);
	}
	return 0;
}

int64_t
events_feed(struct request *req, int64_t after)
{
	stmt_auto *q = sql_bind(
	    SELECT_ENTRIES " WHERE e.id > ? ORDER BY e.id", "i", after);
	int64_t reached = reply_entries(req, q);

	return reached != 0 ? reached : last_place;
}

int
events_read(struct request *req, struct error *err)
{
	json_int_t conversation, after, through = INT64_MAX;

	if (json_read(req->params, err, "{s:I,s:I,s?I!}", "conversation",
		&conversation, "after", &after, "through", &through) < 0)
		return -1;
	if (sql_number("SELECT deleted_at FROM conversation WHERE key = ?", "i",
		conversation))
		return fail(err, ERR_GONE, "the conversation was deleted");

	stmt_auto *q = sql_bind(SELECT_ENTRIES
	    " WHERE e.conversation = ? AND e.seq > ? AND e.seq <= ?"
	    " ORDER BY e.seq",
	    "iii", conversation, after, through);
	return reply_take(
	    req, json_pack("{s:b}", "more", reply_entries(req, q) != 0));
}
