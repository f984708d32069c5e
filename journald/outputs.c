#include <inttypes.h>
#include <sodium.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/kept_output.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/calls.h"
#include "journald/conversations.h"
#include "journald/engines/turns.h"
#include "journald/outputs.h"

#define PIECES_MAX ((int64_t)(KEPT_OUTPUT_MAX / KEPT_PIECE_MAX))
#define CONVERSATION_PIECES_MAX 256

#define PAGE_BYTES ((size_t)48 * 1024)
#define PAGE_LINES 2000
#define MATCHES_MAX 100
#define MATCH_REACH ((size_t)200)

static int
keep(struct request *req, const struct part *bytes, struct error *err)
{
	int64_t number = json_get_integer(req->params, "number");
	int64_t piece = json_get_integer(req->params, "piece");
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;
	if (bytes == NULL || bytes->blob || bytes->size > KEPT_PIECE_MAX ||
	    piece < 0 || piece >= PIECES_MAX)
		return fail(err, ERR_INVALID, "a kept output is too long");
	sql_run("INSERT OR REPLACE INTO output VALUES (?, ?, ?, "
		"coalesce(?, ?))",
	    "iiip", l.conversation, number, piece, bytes);
	sql_run("DELETE FROM output WHERE conversation = ?1 AND number <="
		" (SELECT number FROM output WHERE conversation = ?1"
		" ORDER BY number DESC LIMIT 1 OFFSET ?2)",
	    "ib", l.conversation, CONVERSATION_PIECES_MAX);
	engine_note_progress(req, l.turn);
	return 0;
}

int
output_keep(struct request *req, struct error *err)
{
	return keep(req, req->nparts == 1 ? &req->parts[0] : NULL, err);
}

int
output_keep_encoded(struct request *req, struct error *err)
{
	struct part piece = { 0 };
	char_auto *bytes = base64_decode(
	    json_get_string(req->params, "bytes") ?: "",
	    sodium_base64_VARIANT_ORIGINAL, &piece.size);

	piece.data = bytes;
	return keep(req, bytes != NULL ? &piece : NULL, err);
}

static int
not_kept(int64_t number, struct error *err)
{
	return fail(err, ERR_NOT_FOUND,
	    "output %" PRId64 " is not kept: only those that were cut are, "
	    "until newer ones take their room",
	    number);
}

int
output_read(struct request *req, struct error *err)
{
	struct conversation c;
	json_int_t number, piece;
	const char *id;

	if (json_read(req->params, err, "{s:s,s:I,s:I!}", "id", &id, "number",
		&number, "piece", &piece) < 0 ||
	    conversation_find_live(id, &c, err) < 0)
		return -1;
	if (number == 0 &&
	    (number = sql_number(
		 "SELECT max(number) FROM output WHERE conversation = ?", "i",
		 c.key)) == 0)
		return fail(err, ERR_NOT_FOUND,
		    "no output of this conversation was cut, so none is kept");

	stmt_auto *q = sql_bind(
	    "SELECT bytes, NULL FROM output WHERE conversation = ?"
	    " AND number = ? AND piece >= ? ORDER BY piece",
	    "iii", c.key, (int64_t)number, (int64_t)piece);
	if (!sql_row(q))
		return not_kept(number, err);

	struct part bytes = sql_part(q, 0);
	reply_part(req, &bytes);
	return reply_take(
	    req, json_pack("{s:I,s:b}", "number", number, "more", sql_row(q)));
}

static void
load(int64_t conversation, int64_t number, struct evbuffer *out)
{
	stmt_auto *q = sql_bind(
	    "SELECT bytes, NULL FROM output WHERE "
	    "conversation = ? AND number = ? ORDER BY piece",
	    "ii", conversation, number);

	while (sql_row(q)) {
		struct part piece = sql_part(q, 0);

		evbuffer_add(out, piece.data, piece.size);
	}
}

/* Whole lines if there are some. A byte that is not text is shown as three. */
static size_t
page_length(const char *bytes, size_t size)
{
	size_t fit = size > PAGE_BYTES ? text_fit(bytes, size, PAGE_BYTES) :
					 size;
	size_t length = 0, lines = 0;

	if (fit > PAGE_BYTES / 3 &&
	    (!text_valid(bytes, fit) || memchr(bytes, '\0', fit) != NULL))
		fit = text_fit(bytes, size, PAGE_BYTES / 3);
	for (const char *end; lines < PAGE_LINES &&
	     (end = memchr(bytes + length, '\n', fit - length)) != NULL;
	     lines++)
		length = (size_t)(end + 1 - bytes);
	return lines == 0 || (lines < PAGE_LINES && fit == size) ? fit : length;
}

static json_t *
show_page(const struct part *all, size_t offset)
{
	size_t length = page_length(all->data + offset, all->size - offset);
	char_auto *page = text_clean(all->data + offset, length);

	offset += length;
	if (offset == all->size)
		return call_result(false, "%s\n[The end.]", page);
	return call_result(false,
	    "%s\n[%zu more bytes. Use offset=%zu to continue.]", page,
	    all->size - offset, offset);
}

/* Adds the line around a match, as far as it is near, and gives its end. */
static size_t
add_match(const struct part *all, size_t at, struct evbuffer *out)
{
	size_t from = text_fit(all->data, all->size, at - MIN(at, MATCH_REACH));
	const char *before = memrchr(all->data + from, '\n', at - from);
	size_t to = at + text_fit(all->data + at, all->size - at, MATCH_REACH);
	const char *after = memchr(all->data + at, '\n', to - at);

	if (before != NULL)
		from = (size_t)(before + 1 - all->data);
	if (after != NULL)
		to = (size_t)(after - all->data);

	char_auto *line = text_clean(all->data + from, to - from);
	evbuffer_add_printf(out, "%zu: %s\n", from, line);
	return MAX(to, at + 1);
}

static json_t *
show_matches(const struct part *all, size_t offset, const char *wanted)
{
	buffer_auto *out = evbuffer_new();
	const char *at;

	for (int count = 0; (at = memmem(all->data + offset, all->size - offset,
				 wanted, strlen(wanted))) != NULL &&
	     count < MATCHES_MAX && evbuffer_get_length(out) < PAGE_BYTES;
	     count++)
		offset = add_match(all, (size_t)(at - all->data), out);

	char_auto *text = buffer_string(out);
	if (at != NULL)
		return call_result(false,
		    "%s\n[There are more. Use offset=%zu to continue.]", text,
		    offset);
	return call_result(false, "%s", *text != '\0' ? text : "[No matches.]");
}

json_t *
output_show(struct request *req, const struct tool_use *use, struct error *err)
{
	json_auto_t *input = json_copy(use->input);
	buffer_auto *kept = evbuffer_new();
	json_int_t number, offset = 0;
	const char *wanted = "", *key;
	json_t *value;

	json_object_foreach (use->input, key, value)
		if (json_is_null(value))
			json_object_del(input, key);
	if (json_read(input, err, "{s:I,s?I,s?s!}", "id", &number, "offset",
		&offset, "find", &wanted) < 0)
		return NULL;
	load(use->lease.conversation, number, kept);

	struct part all = part_of_buffer(kept);
	if (all.size == 0)
		not_kept(number, err);
	else if (offset < 0 || (size_t)offset > all.size)
		fail(
		    err, ERR_INVALID, "offset must be from 0 to %zu", all.size);
	else if (*wanted != '\0')
		return show_matches(&all, (size_t)offset, wanted);
	else
		return show_page(&all, (size_t)offset);
	return NULL;
}
