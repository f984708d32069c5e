#include "journald/search/query.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/agents.h"
#include "journald/calls.h"
#include "journald/search/passages.h"
#include "journald/search/volumes.h"
#include "journald/search/words.h"

#define QUERY_CHARACTERS 200
#define PAGE_MS 20 /* it is checked after each volume and each snippet */
#define KEYS_AT_ONCE 128

#define OPERATOR_SNIPPET 200
#define MODEL_SNIPPET 800
#define MODEL_HITS 10
#define MODEL_SLICES 8

struct search {
	const char *query, *agent;
	size_t limit, snippet_size;
	json_int_t before; /* it moves on; 0 once nothing is left */

	json_t *phrases, *hits;
	int64_t deadline;
};

/* A long message is several passages, of which the next may match too. */
static void
skip_rest_of_message(struct search *s)
{
	s->before = sql_number(
	    "SELECT key FROM passage WHERE key <= ? AND start = 0"
	    " ORDER BY key DESC LIMIT 1",
	    "i", s->before);
}

static void
add_hit(struct search *s, int64_t passage)
{
	stmt_auto *q = sql_bind(
	    "SELECT id AS conversationId, title, agent AS agentId,"
	    " agent_name AS agentName, iif(by_user, 'user', 'assistant') AS "
	    "role,"
	    " at AS endedAt FROM passage p JOIN conversation c"
	    " ON c.key = conversation WHERE p.key = ? AND deleted_at IS NULL"
	    " AND kind = 'user' AND agent = coalesce(?, agent)",
	    "is", passage, s->agent);

	s->before = passage;
	if (!sql_row(q))
		return;

	json_t *hit = sql_row_json(q);
	char_auto *text = passage_text(passage);
	char_auto *snippet = words_snippet(text, s->phrases, s->snippet_size);
	json_object_set_new(hit, "snippet", json_string(snippet));
	json_array_append_new(s->hits, hit);
	skip_rest_of_message(s);
}

static bool
is_page_over(const struct search *s)
{
	return json_array_size(s->hits) >= s->limit ||
	    monotonic_ms() >= s->deadline;
}

/* Moves on by at least one passage or one volume. */
static void
scan(struct search *s, int64_t volume)
{
	json_auto_t *keys = volume_match(
	    volume, s->agent, s->phrases, s->before, KEYS_AT_ONCE);
	int64_t base = volume << PASSAGE_BITS;
	const json_t *key;
	size_t i;

	json_array_foreach (keys, i, key) {
		if (i > 0 && is_page_over(s))
			return;
		if (json_integer_value(key) < s->before)
			add_hit(s, json_integer_value(key));
	}
	if (i < KEYS_AT_ONCE && s->before > base)
		s->before = base;
}

static int64_t
next_volume(const struct search *s)
{
	return sql_number("SELECT max(key) FROM volume WHERE key <= ?", "i",
	    (s->before - 1) >> PASSAGE_BITS);
}

/* The page's hits, for the caller to own. */
static json_t *
find(struct search *s, struct error *err)
{
	if (s->query == NULL || text_blank(s->query) ||
	    text_characters(s->query) > QUERY_CHARACTERS) {
		fail(err, ERR_INVALID,
		    "the query must be text of 1 to %d characters",
		    QUERY_CHARACTERS);
		return NULL;
	}

	json_auto_t *phrases = words_phrases(s->query);
	s->phrases = phrases;
	s->hits = json_array();
	s->deadline = monotonic_ms() + PAGE_MS;
	if (s->before <= 0)
		s->before = INT64_MAX;

	int64_t volume = json_array_size(phrases) > 0 ? next_volume(s) : 0;
	for (bool over = false; volume != 0 && !over; volume = next_volume(s)) {
		scan(s, volume);
		over = is_page_over(s);
	}
	if (volume == 0)
		s->before = 0;
	s->phrases = NULL;
	return s->hits;
}

int
search_page(struct request *req, struct error *err)
{
	struct search s = { .snippet_size = OPERATOR_SNIPPET };
	json_int_t limit;

	if (json_read(req->params, err, "{s?s,s:I,s?s,s?I!}", "query", &s.query,
		"limit", &limit, "agentId", &s.agent, "before", &s.before) < 0)
		return -1;
	s.limit = (size_t)limit;

	/* A deleted agent's conversations are kept, and can be searched. */
	if (s.agent != NULL &&
	    !sql_number("SELECT 1 FROM conversation WHERE agent = ?"
			" AND kind = 'user' AND deleted_at IS NULL",
		"s", s.agent) &&
	    agent_require(s.agent, err) < 0)
		return -1;

	json_t *hits = find(&s, err);
	if (hits == NULL)
		return -1;
	return reply_take(req,
	    json_pack("{s:o,s:o*,s:b}", "items", hits, "next",
		s.before > 0 ? json_integer(s.before) : NULL, "indexing",
		volumes_are_behind()));
}

json_t *
search_for_model(
    struct request *req, const struct tool_use *use, struct error *err)
{
	struct search s = { json_get_string(use->input, "query"),
		req->from->agent, MODEL_HITS, MODEL_SNIPPET,
		.before = json_get_integer(use->input, "before") };
	buffer_auto *out = evbuffer_new();
	bool behind = true;
	const json_t *hit;
	size_t i;

	for (i = 0; i < MODEL_SLICES && behind; i++)
		behind = volumes_advance(req);

	json_auto_t *hits = find(&s, err);
	if (hits == NULL)
		return NULL;
	json_array_foreach (hits, i, hit)
		evbuffer_add_printf(out, "%s%.10s, %s, in \"%s\":\n%s",
		    i > 0 ? "\n\n" : "", json_get_string(hit, "endedAt"),
		    json_get_string(hit, "role"), json_get_string(hit, "title"),
		    json_get_string(hit, "snippet"));
	if (i == 0)
		buffer_add_string(
		    out, "No message with all those words was found.");
	if (s.before > 0)
		evbuffer_add_printf(out,
		    "\n\n[To search older messages, call again with before: "
		    "%lld.]",
		    s.before);
	if (behind)
		buffer_add_string(out,
		    "\n\n[Some messages are still being indexed; try again "
		    "shortly.]");

	char_auto *text = buffer_string(out);
	return call_result(false, "%s", text);
}
