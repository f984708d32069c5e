#include <sys/param.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/prices.h"
#include "journald/projects/statistics.h"

/* Engines are not trusted. JavaScript holds numbers exactly up to this. */
#define FIGURE_MAX (((json_int_t)1 << 53) - 1)

static const char *const token_names[] = { "inputTokens", "outputTokens",
	"cacheReadTokens", "cacheWriteTokens" };

json_t *
statistics_load(int64_t conversation)
{
	stmt_auto *q = sql_bind(
	    "SELECT figures FROM statistic WHERE conversation = ?", "i",
	    conversation);

	return sql_row(q) ? sql_json(q, 0) : json_object();
}

static void
store(int64_t conversation, const json_t *figures)
{
	char_auto *text = json_text(figures);

	sql_run("REPLACE INTO statistic SELECT key, ? FROM conversation"
		" WHERE key = ? AND kind IN ('user', 'subagent')",
	    "si", text, conversation);
}

/* A negative amount is an unknown one. */
static void
add(json_t *figures, const char *name, json_int_t amount)
{
	if (amount >= 0)
		json_object_set_new(figures, name,
		    json_integer(MIN(json_get_integer(figures, name) +
			    MIN(amount, FIGURE_MAX),
			FIGURE_MAX)));
}

static void
set_latest(json_t *figures, const char *name, json_int_t value)
{
	if (value > 0)
		json_object_set_new(
		    figures, name, json_integer(MIN(value, FIGURE_MAX)));
}

static json_int_t
given(const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);

	if (!json_is_number(value) || json_number_value(value) < 0)
		return -1;
	return (json_int_t)MIN(json_number_value(value), (double)FIGURE_MAX);
}

/* Returns their sum. */
static json_int_t
add_tokens(json_t *figures, const json_t *usage)
{
	json_int_t sum = 0;

	for (size_t i = 0; i < nitems(token_names); i++) {
		add(figures, token_names[i], given(usage, token_names[i]));
		sum += MAX(given(usage, token_names[i]), 0);
	}
	return sum;
}

/* Each ratio gets both of its halves, or neither. */
static void
add_speeds(json_t *figures, json_int_t ttft, json_int_t llm, json_int_t tokens)
{
	if (ttft < 0)
		return;
	add(figures, "ttftMs", ttft);
	add(figures, "ttftSteps", 1);
	if (llm > ttft && tokens > 0) {
		add(figures, "decodeMs", llm - ttft);
		add(figures, "decodeTokens", tokens);
	}
}

/* From since to the model's first words, if they open what follows seq; or -1.
 */
static json_int_t
first_words_after(int64_t conversation, int64_t seq, int64_t since)
{
	stmt_auto *q = sql_bind(
	    "SELECT at - ? FROM (SELECT at, CAST(body AS TEXT) ->> 'type' AS "
	    "type"
	    " FROM event WHERE conversation = ? AND seq > ? AND kind = 'event'"
	    " ORDER BY seq LIMIT 1)"
	    " WHERE type IN ('text_delta', 'thinking_delta')",
	    "iii", since, conversation, seq);

	return sql_row(q) ? sqlite3_column_int64(q, 0) : -1;
}

void
statistics_count_call(
    struct request *req, int64_t reservation, const json_t *usage)
{
	stmt_auto *q = sql_bind(
	    "SELECT conversation, seq, r.began_at, model, iif(model = config "
	    "->>"
	    " 'model', config ->> 'contextTokens', 0) FROM reservation r"
	    " JOIN lease USING (turn) WHERE key = ? AND r.began_at"
	    " AND NOT relayed",
	    "i", reservation);

	if (!sql_row(q))
		return;

	int64_t conversation = sqlite3_column_int64(q, 0);
	int64_t began = sqlite3_column_int64(q, 2);
	json_auto_t *figures = statistics_load(conversation);
	add(figures, "llmMs", req->now - began);
	add_speeds(figures,
	    first_words_after(conversation, sqlite3_column_int64(q, 1), began),
	    req->now - began, given(usage, "outputTokens"));
	set_latest(figures, "contextUsed", add_tokens(figures, usage));
	json_object_del(figures, "contextSize");
	set_latest(figures, "contextSize",
	    sqlite3_column_int64(q, 4) ?: prices_window(sql_text(q, 3)));
	store(conversation, figures);
}

/* The time for which any call was open, as calls can overlap. */
static json_int_t
time_in_tools(int64_t conversation, int64_t first_seq, json_int_t *steps)
{
	stmt_auto *q = sql_bind(
	    "SELECT call, ends, at FROM tool_event JOIN event USING"
	    " (conversation, seq) WHERE conversation = ?1"
	    " AND tool_event.seq >= ?2 ORDER BY tool_event.seq",
	    "ii", conversation, first_seq);
	json_auto_t *open = json_object();
	json_int_t total = 0;

	for (int64_t last = 0; sql_row(q); last = sqlite3_column_int64(q, 2)) {
		const char *call = sql_text(q, 0) ?: "";

		if (json_object_size(open) > 0)
			total += MAX(sqlite3_column_int64(q, 2) - last, 0);
		if (sqlite3_column_int(q, 1))
			json_object_del(open, call);
		else if (json_object_get(open, call) == NULL) {
			json_object_set(open, call, json_true());
			++*steps;
		}
	}
	return total;
}

/* An engine's own figures come with engine.finish, and win over our clock. */
void
statistics_count_turn(struct request *req, int64_t turn, bool by_engine)
{
	stmt_auto *q = sql_bind("SELECT l.conversation, first_seq, began_at"
				" FROM lease l JOIN turn ON key = turn"
				" WHERE turn = ?",
	    "i", turn);

	if (!sql_row(q))
		return;

	const json_t *end = by_engine &&
		json_get_integer(req->params, "turn") == turn ?
	    req->params :
	    NULL;
	const json_t *usage = json_object_get(end, "usage");
	const json_t *timing = json_object_get(end, "timing");
	int64_t conversation = sqlite3_column_int64(q, 0);
	int64_t first_seq = sqlite3_column_int64(q, 1);
	int64_t began = sqlite3_column_int64(q, 2);
	json_int_t steps = 0;
	json_int_t tools = time_in_tools(conversation, first_seq, &steps);
	json_auto_t *figures = statistics_load(conversation);

	if (given(timing, "toolMs") >= 0)
		tools = given(timing, "toolMs");
	add(figures, "turns", 1);
	add(figures, "steps", steps);
	add(figures, "toolMs", tools);
	if (by_engine) {
		json_int_t llm = given(timing, "llmMs");
		json_int_t ttft = given(timing, "ttftMs");

		add(figures, "llmMs",
		    llm >= 0 ? llm : MAX(req->now - began - tools, 0));
		if (ttft >= 0)
			add_speeds(
			    figures, ttft, llm, given(usage, "outputTokens"));
		else
			add_speeds(figures,
			    first_words_after(conversation, first_seq, began),
			    -1, -1);
		add_tokens(figures, usage);
		set_latest(figures, "contextUsed", given(usage, "contextUsed"));
		set_latest(figures, "contextSize", given(usage, "contextSize"));
	}
	store(conversation, figures);
}
