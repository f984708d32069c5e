#include "journald/notices.h"
#include "common/alloc.h"
#include "common/sql.h"

#define KEPT 16384
#define TRIM_EVERY 256

void
notice_take(struct request *req, json_t *event)
{
	char_auto *text = json_text(event);
	int64_t id = sql_number(
	    "INSERT INTO notice (body) VALUES (?) RETURNING id", "s", text);

	json_decref(event);
	/* The newest always stays, so its number is never used again. */
	if (id % TRIM_EVERY == 0)
		sql_run("DELETE FROM notice WHERE id <= ?", "i", id - KEPT);
	hint_take(req, HINT_NOTICES, NULL);
}

int
notices_read(struct request *req, struct error *err)
{
	json_int_t after = sql_number("SELECT max(id) FROM notice", "");
	bool full = false, lost = false;

	if (json_read(req->params, err, "{s?I!}", "after", &after) < 0)
		return -1;

	stmt_auto *q = sql_bind(
	    "SELECT body, NULL, id FROM notice WHERE id > ? ORDER BY id", "i",
	    after);
	while (!full && sql_row(q)) {
		struct part body = sql_part(q, 0);

		lost |= sqlite3_column_int64(q, 2) != after + 1;
		after = sqlite3_column_int64(q, 2);
		full = reply_part(req, &body);
	}
	return reply_take(req,
	    json_pack(
		"{s:I,s:b,s:b}", "reached", after, "lost", lost, "more", full));
}
