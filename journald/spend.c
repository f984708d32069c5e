#include <sys/param.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/budgets.h"
#include "journald/prices.h"
#include "journald/projects/statistics.h"
#include "journald/spend.h"

/* Text has about four bytes to a token. A reservation leaves a margin. */
#define BYTES_PER_TOKEN 4
#define BYTES_PER_RESERVED_TOKEN 3
#define UNLIMITED_REPLY_TOKENS 16384

/* What is known of a call that has ended. */
struct ending {
	bool unbilled;
	json_t *usage;	    /* the provider's, or NULL */
	int64_t reply_size; /* in bytes */
};

static int64_t
bounded(int64_t tokens)
{
	return MAX(0, MIN(tokens, TOKENS_MAX));
}

static int64_t
tokens_in(int64_t size, int bytes_per_token)
{
	return bounded(size / bytes_per_token + (size % bytes_per_token > 0));
}

static int64_t
sum_of(const int64_t tokens[TOKEN_KINDS])
{
	int64_t sum = 0;

	for (int kind = 0; kind < TOKEN_KINDS; kind++)
		sum += tokens[kind];
	return sum;
}

/* The whole prompt may be written to the cache, which can cost more. */
static int64_t
highest_cost(const char *model, int64_t prompt, int64_t reply)
{
	const int64_t plain[TOKEN_KINDS] = {
		[TOKENS_INPUT] = prompt, [TOKENS_OUTPUT] = reply
	};
	const int64_t cached[TOKEN_KINDS] = {
		[TOKENS_CACHE_WRITE] = prompt, [TOKENS_OUTPUT] = reply
	};
	int64_t one = prices_cost(model, plain);
	int64_t other = prices_cost(model, cached);

	return one == COST_UNKNOWN ? 0 : MAX(one, other);
}

int
spend_reserve(const struct reservation *r, int64_t now, struct error *err)
{
	int64_t prompt = tokens_in(r->size, BYTES_PER_RESERVED_TOKEN);
	int64_t reply = r->max_tokens > 0 ? bounded(r->max_tokens) :
					    UNLIMITED_REPLY_TOKENS;
	const int64_t need[MEASURES] = { prompt + reply,
		highest_cost(r->model, prompt, reply) };
	char_auto *payer = sql_string(
	    "SELECT name FROM agent WHERE id = ?", "s", r->payer);

	if (payer == NULL)
		return fail(err, ERR_STOPPED, "the agent was deleted");
	if (budgets_take(payer, now, need, err) < 0)
		return -1;
	sql_run("INSERT INTO reservation SELECT NULL, ?, ?, t.key, ?, ?, ?, ?,"
		" ?, ?, (SELECT coalesce(max(seq), 0) FROM event"
		" WHERE conversation = t.conversation), ?, ? FROM turn t"
		" WHERE key = ?",
	    "iisssiiibii", r->holder, r->attempt, day_of(now).text, payer,
	    r->model, r->size, need[MEASURE_TOKENS], need[MEASURE_COST],
	    r->relayed, now, r->turn);
	return 0;
}

/* True if any of it had to be estimated. */
static bool
count_tokens(
    const struct ending *o, int64_t request_size, int64_t tokens[TOKEN_KINDS])
{
	static const char *const names[TOKEN_KINDS] = { "inputTokens",
		"outputTokens", "cacheReadTokens", "cacheWriteTokens" };

	for (int kind = 0; kind < TOKEN_KINDS; kind++)
		tokens[kind] = bounded(json_get_integer(o->usage, names[kind]));

	bool no_prompt = sum_of(tokens) == tokens[TOKENS_OUTPUT];
	bool no_reply = tokens[TOKENS_OUTPUT] == 0 && o->reply_size > 0;
	if (no_prompt)
		tokens[TOKENS_INPUT] = tokens_in(request_size, BYTES_PER_TOKEN);
	if (no_reply)
		tokens[TOKENS_OUTPUT] = tokens_in(
		    o->reply_size, BYTES_PER_TOKEN);
	return no_prompt || no_reply;
}

/*
 * The ledger copies the names, because it outlasts what they name. A title
 * counts towards the conversation that it is for.
 */
static void
enter(int64_t key, const int64_t tokens[TOKEN_KINDS], int64_t cost,
    bool estimated)
{
	sql_run("INSERT INTO spend SELECT r.day, r.turn, r.model,"
		" coalesce(a.name, c.agent_name, r.payer),"
		" substr(c.id, instr(c.id, '/') + 1), t.id,"
		" 1, ?1, ?2, ?3, ?4, ?5, ?6, ?7 FROM reservation r"
		" JOIN turn t ON t.key = r.turn"
		" LEFT JOIN oneoff o ON o.conversation = t.conversation"
		" JOIN conversation c"
		" ON c.key = iif(o.subject, o.subject, t.conversation)"
		" LEFT JOIN agent a ON a.id = c.agent WHERE r.key = ?8"
		" ON CONFLICT DO UPDATE SET calls = calls + 1,"
		" estimated = estimated + ?1, unpriced = unpriced + ?2,"
		" input = input + ?3, output = output + ?4,"
		" cache_read = cache_read + ?5, cache_write = cache_write + ?6,"
		" cost = cost + ?7",
	    "bbiiiiii", estimated, cost == COST_UNKNOWN, tokens[TOKENS_INPUT],
	    tokens[TOKENS_OUTPUT], tokens[TOKENS_CACHE_READ],
	    tokens[TOKENS_CACHE_WRITE], MAX(cost, 0), key);
}

/* A call that runs past midnight belongs to the day that it began on. */
static void
charge(int64_t key, const struct ending *o)
{
	int64_t tokens[TOKEN_KINDS] = { 0 }, cost = 0;
	stmt_auto *q = sql_bind("SELECT payer, day, model, size, tokens, cost"
				" FROM reservation WHERE key = ?",
	    "i", key);

	if (!sql_row(q))
		return;
	if (!o->unbilled) {
		bool estimated = count_tokens(
		    o, sqlite3_column_int64(q, 3), tokens);

		cost = prices_cost(sql_text(q, 2), tokens);
		enter(key, tokens, cost, estimated);
	}

	const int64_t change[MEASURES] = {
		sum_of(tokens) - sqlite3_column_int64(q, 4),
		MAX(cost, 0) - sqlite3_column_int64(q, 5),
	};
	budgets_adjust(sql_text(q, 0), sql_text(q, 1), change);
}

static void
settle(int64_t key, const struct ending *o)
{
	charge(key, o);
	sql_run("DELETE FROM reservation WHERE key = ?", "i", key);
}

/* There is no reservation if the call was refused one, or its turn is over. */
int
spend_settle(struct request *req, struct error *err)
{
	const struct ending o = {
		.unbilled = json_get_bool(req->params, "unbilled"),
		.usage = json_object_get(req->params, "usage"),
		.reply_size = json_get_integer(req->params, "replySize"),
	};
	int64_t key = sql_number(
	    "SELECT key FROM reservation WHERE holder = ? AND attempt = ?",
	    "ii", req->from->instance,
	    json_get_integer(req->params, "attempt"));

	if (key == 0)
		return 0;
	if (!o.unbilled)
		statistics_count_call(req, key, o.usage);
	settle(key, &o);
	return 0;
}

/* The text that was stored since it began stands for the reply. */
static void
settle_unreported(int64_t key)
{
	const struct ending o = {
		.reply_size = sql_number(
		    "SELECT sum(length(CAST(CAST(body AS TEXT) ->> 'text' AS "
		    "BLOB)))"
		    " FROM reservation r JOIN turn t ON t.key = r.turn"
		    " JOIN event e ON e.conversation = t.conversation"
		    " AND e.seq > r.seq WHERE r.key = ? AND kind = 'event'",
		    "i", key)
	};

	settle(key, &o);
}

void
spend_close_turn(int64_t turn)
{
	for (int64_t key;
	     (key = sql_number(
		  "SELECT key FROM reservation WHERE turn = ? AND NOT relayed",
		  "i", turn)) != 0;)
		settle_unreported(key);
}

void
spend_close_holder(int64_t holder)
{
	for (int64_t key;
	     (key = sql_number("SELECT key FROM reservation WHERE holder = ?",
		  "i", holder)) != 0;)
		settle_unreported(key);
}
