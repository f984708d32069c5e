#include <string.h>

#include "common/alloc.h"
#include "common/cap.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/decimal.h"
#include "common/sql.h"
#include "journald/budgets.h"

#define DAY_MS INT64_C(86400000)
#define SERVER "" /* which is no agent's name */

struct budget {
	const char *owner;
	int64_t used[MEASURES], cap[MEASURES];
};

static const struct {
	const char *name;
	int places;
} measures[] = {
	[MEASURE_TOKENS] = { "tokens", 0 },
	[MEASURE_COST] = { "cost", DOLLAR_PLACES },
};

struct day
day_of(int64_t ms)
{
	struct timestamp moment = timestamp_of(ms);
	struct day day = { 0 };

	memcpy(day.text, moment.text, sizeof(day.text) - 1);
	return day;
}

static int64_t
next_midnight(int64_t now)
{
	return now - now % DAY_MS + DAY_MS;
}

/* From the agent as it is now, so that a change reaches a running turn. */
static void
load_caps(struct budget *b)
{
	bool server = strcmp(b->owner, SERVER) == 0;
	const char *const otherwise[] = {
		server ? settings.server_daily_tokens :
			 settings.agent_daily_tokens,
		server ? settings.server_daily_cost : settings.agent_daily_cost,
	};
	stmt_auto *q = sql_bind(
	    "SELECT config ->> 'dailyTokens', config ->> 'dailyCost'"
	    " FROM agent WHERE name = ?",
	    "s", b->owner);
	bool found = sql_row(q);

	for (int m = 0; m < MEASURES; m++)
		b->cap[m] = cap_parse(
		    found && sqlite3_column_type(q, m) != SQLITE_NULL ?
			sql_text(q, m) :
			otherwise[m],
		    measures[m].places);
}

static struct budget
budget_load(const char *owner, const char *day)
{
	struct budget b = { .owner = owner };
	stmt_auto *q = sql_bind(
	    "SELECT tokens, cost FROM budget WHERE day = ? AND owner = ?", "ss",
	    day, owner);

	if (sql_row(q))
		for (int m = 0; m < MEASURES; m++)
			b.used[m] = sqlite3_column_int64(q, m);
	load_caps(&b);
	return b;
}

static char *
amount_text(enum measure m, int64_t n)
{
	char_auto *number = decimal_text(n, measures[m].places, 2);

	return xasprintf(m == MEASURE_COST ? "$%s" : "%s tokens", number);
}

static int
refuse(const struct budget *b, enum measure m, int64_t need, int64_t now,
    struct error *err)
{
	bool server = strcmp(b->owner, SERVER) == 0;
	char_auto *cap = amount_text(m, b->cap[m]);
	char_auto *used = amount_text(m, b->used[m]);
	char_auto *needed = amount_text(m, need);
	char_auto *remedy = server ?
	    xasprintf("spend.server_daily_%s in muster.conf and a SIGHUP",
		measures[m].name) :
	    xasprintf("`muster agent edit %s --daily-%s`", b->owner,
		measures[m].name);

	return fail(err, ERR_CAPPED,
	    "the daily cap of %s on %s%s leaves no room for this call, which "
	    "may take %s with its longest reply (%s spent or reserved today); "
	    "it resets at 00:00 UTC on %s, or raise it with %s",
	    cap, server ? "the server" : "agent ", b->owner, needed, used,
	    day_of(next_midnight(now)).text, remedy);
}

int
budgets_take(const char *payer, int64_t now, const int64_t need[MEASURES],
    struct error *err)
{
	const char *const owners[] = { payer, SERVER };
	struct day today = day_of(now);

	for (size_t i = 0; i < nitems(owners); i++) {
		struct budget b = budget_load(owners[i], today.text);

		for (enum measure m = 0; m < MEASURES; m++)
			if (need[m] > 0 && need[m] > b.cap[m] - b.used[m])
				return refuse(&b, m, need[m], now, err);
	}
	budgets_adjust(payer, today.text, need);
	return 0;
}

void
budgets_adjust(
    const char *payer, const char *day, const int64_t amount[MEASURES])
{
	sql_run("INSERT INTO budget VALUES (?1, ?2, ?4, ?5), (?1, ?3, ?4, ?5)"
		" ON CONFLICT DO UPDATE"
		" SET tokens = tokens + ?4, cost = cost + ?5",
	    "sssii", day, payer, SERVER, amount[MEASURE_TOKENS],
	    amount[MEASURE_COST]);
}

static json_t *
describe(const char *owner, const char *day)
{
	struct budget b = budget_load(owner, day);
	char_auto *cost = decimal_text(b.used[MEASURE_COST], DOLLAR_PLACES, 2);
	char_auto *cost_cap = b.cap[MEASURE_COST] != CAP_NONE ?
	    decimal_text(b.cap[MEASURE_COST], DOLLAR_PLACES, 2) :
	    NULL;

	return json_pack("{s:I,s:o,s:s,s:s?}", "tokens", b.used[MEASURE_TOKENS],
	    "tokenCap",
	    b.cap[MEASURE_TOKENS] != CAP_NONE ?
		json_integer(b.cap[MEASURE_TOKENS]) :
		json_null(),
	    "knownCost", cost, "costCap", cost_cap);
}

json_t *
budgets_describe(const char *agent, int64_t now)
{
	struct day today = day_of(now);

	return json_pack("{s:s,s:s,s:o,s:o*}", "day", today.text, "resetsAt",
	    timestamp_of(next_midnight(now)).text, "server",
	    describe(SERVER, today.text), "agent",
	    agent != NULL ? describe(agent, today.text) : NULL);
}
