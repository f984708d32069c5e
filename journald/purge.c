#include "journald/purge.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/search/volumes.h"

#define SLICE(table, rows)                                               \
	"DELETE FROM " table " WHERE rowid IN (SELECT rowid FROM " table \
	" WHERE conversation = ? LIMIT " #rows ")"

/* Each runs until it finds nothing, before the next. */
static const char *const slices[] = {
	SLICE("turn", 1000),
	SLICE("request", 200),
	SLICE("note_index", 1),
	SLICE("engine_session", 1),
	SLICE("statistic", 1),
	SLICE("reference", 20),
	SLICE("tool_event", 1000),
	SLICE("input", 200),
	SLICE("file", 8),
	SLICE("message", 200),
	SLICE("context", 200),
	SLICE("event", 1000),
	SLICE("output", 16),
	"DELETE FROM blob_piece WHERE rowid IN (SELECT p.rowid FROM blob b"
	" JOIN blob_piece p ON p.blob = b.id WHERE b.conversation = ? LIMIT 8)",
	"DELETE FROM blob WHERE conversation = ?",
	"DELETE FROM purge WHERE conversation = ?",
};

int
purge_continue(struct request *req, struct error *err)
{
	int64_t conversation = sql_number("SELECT conversation FROM purge", "");
	int deleted = volumes_forget(req, conversation);

	for (size_t i = 0; i < nitems(slices) && deleted == 0; i++)
		deleted = sql_run(slices[i], "i", conversation);

	int64_t free_pages = sql_number("PRAGMA freelist_count", "");
	if (deleted == 0 && free_pages > 0)
		sql_run("PRAGMA incremental_vacuum(512)", "");
	if (deleted > 0 || sql_number("PRAGMA freelist_count", "") < free_pages)
		hint_take(req, HINT_PURGE, NULL);
	else
		hint_take(req, HINT_SHRINK, NULL);
	return 0;
}

void
purge_begin(struct request *req, int64_t conversation)
{
	sql_run("INSERT INTO purge VALUES (?)", "i", conversation);
	hint_take(req, HINT_PURGE, NULL);
}

void
purge_briefly(struct request *req, int64_t conversation)
{
	if (sql_number(
		"SELECT EXISTS (SELECT 1 FROM blob WHERE conversation = ?1)"
		" OR EXISTS (SELECT 1 FROM output WHERE conversation = ?1)"
		" OR EXISTS (SELECT 1 FROM event WHERE conversation = ?1 AND "
		"seq > 1000)"
		" OR EXISTS (SELECT 1 FROM context WHERE conversation = ?1 AND "
		"position > 200)",
		"i", conversation))
		purge_begin(req, conversation);
	else
		for (size_t i = 0; i < nitems(slices); i++)
			sql_run(slices[i], "i", conversation);
}
