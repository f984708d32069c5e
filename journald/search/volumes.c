#include "journald/search/volumes.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/sql.h"
#include "journald/search/passages.h"
#include "journald/search/words.h"

#define SLICE_BYTES (8 << 10)
#define SLICE_MERGE_PAGES 32

/* Marks a passage's word for its agent. No folded text holds this sign. */
#define AGENT_MARK "§"

/* FTS5's own merging comes in lumps of over 10 ms, so each slice does a bit. */
#define CREATE                                                              \
	"CREATE VIRTUAL TABLE words_%1$lld USING fts5 (text, content = ''," \
	" columnsize = 0, tokenize = 'porter ascii');"                      \
	"INSERT INTO words_%1$lld (words_%1$lld, rank)"                     \
	" VALUES ('pgsz', 960), ('automerge', 0)"

static void
create_if_absent(int64_t volume)
{
	if (sql_run("UPDATE volume SET made = 1 WHERE key = ? AND NOT made",
		"i", volume)) {
		char_auto *sql = xasprintf(CREATE, (long long)volume);

		sql_script(sql);
	}
}

static void
merge_a_little(int64_t volume)
{
	char_auto *sql = xasprintf("INSERT INTO words_%1$lld (words_%1$lld, "
				   "rank) VALUES ('merge', %2$d)",
	    (long long)volume, SLICE_MERGE_PAGES);

	sql_script(sql);
}

static void
add_words(const char *insert, int64_t passage, const char *agent)
{
	char_auto *text = passage_text(passage);
	char_auto *words = words_fold(text);
	char_auto *marked = xasprintf(AGENT_MARK "%s%s", agent, words);
	stmt_once *q = sql_bind_once(insert, "is", passage, marked);

	sql_row(q);
}

static void
fill(int64_t volume)
{
	char_auto *insert = xasprintf(
	    "INSERT INTO words_%lld (rowid, text) VALUES (?, ?)",
	    (long long)volume);
	int64_t base = volume << PASSAGE_BITS, budget = SLICE_BYTES, last = 0;

	create_if_absent(volume);
	merge_a_little(volume);

	stmt_auto *q = sql_bind(
	    "SELECT p.key, agent, p.size FROM volume v CROSS JOIN passage p"
	    " CROSS JOIN conversation c ON c.key = conversation WHERE v.key = "
	    "?1"
	    " AND p.key > ?2 + indexed AND p.key <= ?2 + passages ORDER BY "
	    "p.key",
	    "ii", volume, base);
	while (budget > 0 && sql_row(q)) {
		last = sqlite3_column_int64(q, 0);
		add_words(insert, last, sql_text(q, 1));
		budget -= sqlite3_column_int64(q, 2) + PASSAGE_OVERHEAD;
	}
	sql_run("UPDATE volume SET indexed = iif(?, passages, ?) WHERE key = ?",
	    "bii", budget > 0, last - base, volume);
}

static int64_t
unfilled(void)
{
	return sql_number(
	    "SELECT max(key) FROM volume WHERE indexed < passages", "");
}

bool
volumes_are_behind(void)
{
	return sql_number("SELECT 1 FROM unread_turn", "") || unfilled() != 0;
}

bool
volumes_advance(struct request *req)
{
	passages_gather(SLICE_BYTES);

	int64_t volume = unfilled();
	if (volume != 0)
		fill(volume);
	if (!volumes_are_behind())
		return false;
	hint_take(req, HINT_INDEX, json_pack("{s:b}", "promptly", true));
	return true;
}

int
volumes_continue(struct request *req, struct error *err)
{
	return reply_take(
	    req, json_pack("{s:b}", "behind", volumes_advance(req)));
}

bool
volumes_forget(struct request *req, int64_t conversation)
{
	int64_t volume = sql_number(
			     "SELECT key FROM passage WHERE conversation = ?",
			     "i", conversation) >>
	    PASSAGE_BITS;

	if (volume == 0)
		return false;
	sql_run("DELETE FROM passage WHERE conversation = ?"
		" AND key BETWEEN ? AND ?",
	    "iii", conversation, volume << PASSAGE_BITS,
	    (volume + 1) << PASSAGE_BITS);
	if (sql_run("UPDATE volume SET indexed = 0 WHERE key = ? AND indexed",
		"i", volume)) {
		char_auto *empty = xasprintf(
		    "INSERT INTO words_%1$lld (words_%1$lld) VALUES "
		    "('delete-all')",
		    (long long)volume);

		sql_script(empty);
		hint_take(
		    req, HINT_INDEX, json_pack("{s:b}", "promptly", true));
	}
	return true;
}

/* Folded text holds no quote, so none of it can be taken for syntax. */
static char *
expression_of(const char *agent, const json_t *phrases)
{
	buffer_auto *out = evbuffer_new();
	const json_t *phrase;
	size_t i;

	if (agent != NULL)
		evbuffer_add_printf(out, "\"" AGENT_MARK "%s\"", agent);
	json_array_foreach (phrases, i, phrase)
		evbuffer_add_printf(out, " \"%s\"", json_string_value(phrase));
	return buffer_string(out);
}

json_t *
volume_match(int64_t volume, const char *agent, const json_t *phrases,
    int64_t before, int64_t limit)
{
	json_t *keys = json_array();

	if (!sql_number(
		"SELECT indexed FROM volume WHERE key = ?", "i", volume))
		return keys;

	char_auto *expression = expression_of(agent, phrases);
	char_auto *sql = xasprintf(
	    "SELECT rowid FROM words_%1$lld WHERE words_%1$lld MATCH ?"
	    " AND rowid < ? ORDER BY rowid DESC LIMIT ?",
	    (long long)volume);
	stmt_once *q = sql_bind_once(sql, "sii", expression, before, limit);
	while (sql_row(q))
		json_array_append_new(
		    keys, json_integer(sqlite3_column_int64(q, 0)));
	return keys;
}
