#include <sys/param.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/sql.h"
#include "journald/blobs.h"

/* Pieces that one sender may have stored, and not yet given to a call. */
#define UNKEPT_MAX 1024

int
blob_write(struct request *req, struct error *err)
{
	const char *id;
	json_int_t piece;
	int last;

	if (json_read(req->params, err, "{s:s,s:I,s:b!}", "id", &id, "piece",
		&piece, "last", &last) < 0)
		return -1;
	if (req->nparts != 1 || req->parts[0].blob ||
	    piece >= (json_int_t)(BLOB_MAX / RECORD_MAX))
		return fail(err, ERR_INVALID,
		    "content is over the limit of %zu MiB", BLOB_MAX >> 20);
	if (sql_number("SELECT sum(pieces) FROM blob WHERE conversation IS "
		       "NULL AND sender = ?",
		"i", req->from->instance) >= UNKEPT_MAX)
		return fail(err, ERR_INVALID, "too much content is unclaimed");
	if (piece == 0)
		sql_run("INSERT INTO blob VALUES (?, ?, NULL, 0, 0)", "si", id,
		    req->from->instance);
	if (!sql_run(
		"UPDATE blob SET pieces = pieces + 1, complete = ?"
		" WHERE id = ? AND sender = ? AND pieces = ? AND NOT complete",
		"bsii", last, id, req->from->instance, piece))
		return fail(err, ERR_INVALID, "a blob's piece is out of order");
	sql_run("INSERT INTO blob_piece VALUES (?, ?, coalesce(?, ?))", "sip",
	    id, piece, &req->parts[0]);
	return 0;
}

int
blob_read(struct request *req, struct error *err)
{
	const char *id;
	json_int_t piece;

	if (json_read(
		req->params, err, "{s:s,s:I!}", "id", &id, "piece", &piece) < 0)
		return -1;

	stmt_auto *q = sql_bind("SELECT bytes, NULL, piece + 1 < pieces"
				" FROM blob JOIN blob_piece ON blob = id"
				" WHERE id = ? AND piece = ?",
	    "si", id, piece);
	if (!sql_row(q))
		return fail(err, ERR_GONE, "the conversation was deleted");

	struct part bytes = sql_part(q, 0);
	reply_part(req, &bytes);
	return reply_take(
	    req, json_pack("{s:b}", "more", sqlite3_column_int(q, 2)));
}

int
blobs_keep(struct request *req, int64_t conversation, struct error *err)
{
	for (size_t i = 0; i < req->nparts; i++) {
		if (!req->parts[i].blob)
			continue;

		char_auto *id = xstrndup(
		    req->parts[i].data, req->parts[i].size);
		if (!sql_run("UPDATE blob SET conversation = ? WHERE id = ?"
			     " AND sender = ? AND conversation IS NULL"
			     " AND complete",
			"isi", conversation, id, req->from->instance))
			return fail(err, ERR_STORAGE,
			    "the content was not stored: the disk is full, or "
			    "it is over %zu MiB",
			    BLOB_MAX >> 20);
	}
	return 0;
}

char *
blob_store(int64_t conversation, const char *bytes, size_t size)
{
	char *id = xstrdup(uuid_new().text);
	int64_t pieces = 0;

	for (size_t at = 0; at < size || pieces == 0; at += RECORD_MAX)
		sql_run("INSERT INTO blob_piece VALUES (?, ?, coalesce(?, ?))",
		    "sip", id, pieces++,
		    &(struct part){
			bytes + at, .size = MIN(size - at, RECORD_MAX) });
	sql_run("INSERT INTO blob VALUES (?, 0, ?, ?, 1)", "sii", id,
	    conversation, pieces);
	return id;
}

void
blob_load(const struct part *part, struct evbuffer *out)
{
	if (!part->blob) {
		evbuffer_add(out, part->data, part->size);
		return;
	}

	char_auto *id = xstrndup(part->data, part->size);
	stmt_auto *q = sql_bind(
	    "SELECT bytes, NULL FROM blob_piece WHERE blob = ? ORDER BY piece",
	    "s", id);
	while (sql_row(q)) {
		struct part piece = sql_part(q, 0);

		evbuffer_add(out, piece.data, piece.size);
	}
}

void
blob_drop(const char *id)
{
	sql_run("DELETE FROM blob_piece WHERE blob = ?", "s", id);
	sql_run("DELETE FROM blob WHERE id = ?", "s", id);
}

void
blobs_drop_unkept(int64_t sender)
{
	sql_run("DELETE FROM blob_piece WHERE blob IN (SELECT id FROM blob"
		" WHERE conversation IS NULL AND sender = ?)",
	    "i", sender);
	sql_run("DELETE FROM blob WHERE conversation IS NULL AND sender = ?",
	    "i", sender);
}

char *
blob_text(
    struct request *req, const struct part *part, size_t max, struct error *err)
{
	char_auto *given = xstrndup(part->data, part->size);
	buffer_auto *text = evbuffer_new();

	if (!part->blob)
		return char_steal(&given);

	stmt_auto *q = sql_bind(
	    "SELECT bytes, NULL FROM blob JOIN blob_piece ON blob = id"
	    " WHERE id = ? AND sender = ? AND complete ORDER BY piece",
	    "si", given, req->from->instance);
	while (evbuffer_get_length(text) <= max && sql_row(q)) {
		struct part piece = sql_part(q, 0);

		evbuffer_add(text, piece.data, piece.size);
	}
	if (evbuffer_get_length(text) > 0 && evbuffer_get_length(text) <= max)
		return buffer_string(text);
	fail(
	    err, ERR_INVALID, "the content is missing, or over %zu bytes", max);
	return NULL;
}
