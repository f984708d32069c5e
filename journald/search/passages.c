#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/context.h"
#include "journald/search/passages.h"

#define VOLUME_BYTES (4 << 20)
#define MESSAGE_BYTES ((size_t)1 << 20)
#define PASSAGE_BYTES ((size_t)16 << 10)
#define OVERLAP_BYTES 128 /* so that a cut parts no phrase */

#define USER_START "{\"type\":\"user\""
#define IMAGES_START ",\"images\":["

struct origin {
	int64_t conversation, position, at;
};

/* A user's images come last, and would take far the longest to parse. */
static bool
cut_images(char *json)
{
	char *images = strncmp(json, USER_START, strlen(USER_START)) == 0 ?
	    strstr(json, IMAGES_START) :
	    NULL;

	if (images != NULL)
		memcpy(images, "}", 2);
	return images != NULL;
}

static char *
read_blob(const char *id)
{
	stmt_auto *q = sql_bind(
	    "SELECT bytes FROM blob_piece WHERE blob = ? ORDER BY piece", "s",
	    id);
	buffer_auto *json = evbuffer_new();

	while (sql_row(q)) {
		bool first = evbuffer_get_length(json) == 0;
		char_auto *piece = xstrdup(sql_text(q, 0) ?: "");

		if (first && cut_images(piece))
			return char_steal(&piece);
		buffer_add_string(json, piece);
	}
	return buffer_string(json);
}

static void
add_reply(struct evbuffer *text, const json_t *entry)
{
	const json_t *block;
	size_t i;

	json_array_foreach (json_object_get(entry, "blocks"), i, block)
		if (json_get_equals(block, "type", "text"))
			evbuffer_add_printf(text, "%s%s",
			    evbuffer_get_length(text) > 0 ? "\n" : "",
			    json_get_string(block, "text") ?: "");
}

struct speech {
	char *text; /* empty for any other entry */
	bool by_user, in_blob;
	size_t entry_size;
};

static struct speech
read_speech(int64_t conversation, int64_t position)
{
	stmt_auto *q = sql_bind("SELECT body, blob FROM context"
				" WHERE conversation = ? AND position = ?",
	    "ii", conversation, position);

	if (!sql_row(q))
		return (struct speech){ .text = xstrdup("") };

	bool in_blob = sql_text(q, 1) != NULL;
	char_auto *json = in_blob ? read_blob(sql_text(q, 1)) :
				    xstrdup(sql_text(q, 0) ?: "");
	cut_images(json);

	json_auto_t *entry = json_loads(json, 0, NULL);
	bool by_user = json_get_equals(entry, "type", "user");
	buffer_auto *text = evbuffer_new();
	if (by_user)
		buffer_add_string(text, json_get_string(entry, "text") ?: "");
	else if (json_get_equals(entry, "type", "assistant"))
		add_reply(text, entry);
	return (struct speech){ buffer_string(text), by_user, in_blob,
		strlen(json) };
}

static int64_t
next_key(size_t size)
{
	sql_run("INSERT INTO volume (key) SELECT coalesce(max(key), 0) + 1"
		" FROM volume HAVING coalesce(size >= ?, 1)",
	    "b", VOLUME_BYTES);
	return sql_number("UPDATE volume SET passages = passages + 1,"
			  " size = size + ? WHERE key = (SELECT max(key) FROM"
			  " volume) RETURNING (key << ?) + passages",
	    "ib", (int64_t)size + PASSAGE_OVERHEAD, PASSAGE_BITS);
}

/* A blob would be too slow to parse for each snippet, so its text is copied. */
static void
add_passage(
    const struct origin *o, const struct speech *s, size_t start, size_t size)
{
	char_auto *copy = s->in_blob ? xstrndup(s->text + start, size) : NULL;

	sql_run("INSERT INTO passage VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	    "iiiibiis", next_key(size), o->conversation, o->position, o->at,
	    s->by_user, (int64_t)start, (int64_t)size, copy);
}

/* Returns the bytes that it read. */
static size_t
gather_entry(const struct origin *o)
{
	struct speech s = read_speech(o->conversation, o->position);
	char_auto *text = s.text;
	size_t length = text_fit(text, strlen(text), MESSAGE_BYTES);

	for (size_t start = 0; start < length;
	     start = text_fit(text, length, start + PASSAGE_BYTES)) {
		size_t size = text_fit(text + start, length - start,
		    PASSAGE_BYTES + OVERLAP_BYTES);

		add_passage(o, &s, start, size);
		if (start + size == length)
			break;
	}
	return s.entry_size;
}

void
passages_expect(struct request *req, int64_t conversation, int64_t turn)
{
	if (sql_run(
		"INSERT INTO unread_turn SELECT NULL, c.key, first_position,"
		" ?, ? FROM turn t JOIN conversation c ON c.key ="
		" t.conversation WHERE t.key = ? AND kind = 'user'",
		"iii", context_length(conversation), req->now, turn))
		hint_take(req, HINT_INDEX, NULL);
}

/* The oldest entry that waits, or the last of a deleted conversation's turn. */
static bool
take_entry(struct origin *o, bool *deleted)
{
	stmt_auto *q = sql_bind(
	    "SELECT conversation, position, at, u.key, position >= last,"
	    " deleted_at FROM unread_turn u CROSS JOIN conversation c"
	    " ON c.key = conversation ORDER BY u.key LIMIT 1",
	    "");

	if (!sql_row(q))
		return false;
	*o = (struct origin){ sqlite3_column_int64(q, 0),
		sqlite3_column_int64(q, 1), sqlite3_column_int64(q, 2) };
	*deleted = sqlite3_column_int64(q, 5) != 0;
	sql_run(*deleted || sqlite3_column_int(q, 4) ?
		"DELETE FROM unread_turn WHERE key = ?" :
		"UPDATE unread_turn SET position = position + 1 WHERE key = ?",
	    "i", sqlite3_column_int64(q, 3));
	return true;
}

void
passages_gather(int64_t budget)
{
	struct origin o;
	bool deleted;

	for (; budget > 0 && take_entry(&o, &deleted);
	     budget -= PASSAGE_OVERHEAD)
		if (!deleted)
			budget -= (int64_t)gather_entry(&o);
}

char *
passage_text(int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT copy, conversation, position, start, size"
	    " FROM passage WHERE key = ?",
	    "i", key);

	if (!sql_row(q))
		return xstrdup("");
	if (sql_text(q, 0) != NULL)
		return xstrdup(sql_text(q, 0));

	char_auto *text = read_speech(
	    sqlite3_column_int64(q, 1), sqlite3_column_int64(q, 2))
			      .text;
	return xstrndup(
	    text + strnlen(text, (size_t)sqlite3_column_int64(q, 3)),
	    (size_t)sqlite3_column_int64(q, 4));
}
