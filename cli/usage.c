#include <string.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/lookup.h"
#include "cli/nouns.h"
#include "cli/output.h"
#include "cli/table.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/decimal.h"
#include "common/json.h"

#define ROWS_USUAL 200
#define ROWS_MAX 100000
#define SHOWN_PLACES 4
#define SHOWN_UNIT 100000 /* the last shown place, in billionths */

static const struct column names[] = {
	{ .title = "TURN", .key = "turnId", .width = 36 },
	{ .title = "CONVERSATION",
	    .key = "conversationId",
	    .format = display_id },
	{ .title = "AGENT", .key = "agent" },
	{ .title = "MODEL", .key = "model" },
	{ .title = "DAY", .key = "day" },
};

static const struct column figures[] = {
	{ .title = "CALLS", .key = "calls" },
	{ .title = "INPUT", .key = "inputTokens" },
	{ .title = "OUTPUT", .key = "outputTokens" },
	{ .title = "CACHE READ", .key = "cacheReadTokens" },
	{ .title = "CACHE WRITE", .key = "cacheWriteTokens" },
	{ .title = "COST", .key = "cost" },
	{ 0 },
};

/* Rounded up, so that nothing which has a cost shows as free. */
static char *
known_cost(const json_t *row)
{
	const char *exact = json_get_string(row, "knownCost");
	int64_t n = exact != NULL ? decimal_parse(exact, DOLLAR_PLACES) : 0;

	return decimal_text(
	    (n + SHOWN_UNIT - 1) / SHOWN_UNIT, SHOWN_PLACES, SHOWN_PLACES);
}

static json_t *
cost_cell(const json_t *row)
{
	json_int_t unpriced = json_get_integer(row, "unpricedCalls");
	char_auto *known = known_cost(row);

	if (unpriced == json_get_integer(row, "calls"))
		return json_string("unknown");
	return json_sprintf("%s$%s%s",
	    json_get_integer(row, "estimatedCalls") > 0 ? "~" : "", known,
	    unpriced > 0 ? " + unknown" : "");
}

static void
print_rows(json_t *rows, json_t *total)
{
	struct column columns[nitems(names) + nitems(figures)];
	size_t count = 0, i;
	json_t *row;

	for (i = 0; i < nitems(names); i++)
		if (json_object_get(json_array_get(rows, 0), names[i].key)) {
			json_object_set_new(total, names[i].key,
			    json_string(count == 0 ? "Total" : ""));
			columns[count++] = names[i];
		}
	memcpy(columns + count, figures, sizeof(figures));
	json_array_append(rows, total);
	json_array_foreach (rows, i, row)
		json_object_set_new(row, "cost", cost_cell(row));
	table_print(stdout, columns, rows);
}

static void
print_budget(const char *whose, const json_t *budget)
{
	const json_t *tokens = json_object_get(budget, "tokenCap");
	const char *cost = json_get_string(budget, "costCap");
	char_auto *known = known_cost(budget);
	char_auto *cost_cap = cost != NULL ?
	    xasprintf(", and $%s of $%s", known, cost) :
	    xstrdup("");
	char_auto *token_cap = json_is_integer(tokens) ?
	    xasprintf(" of %lld", json_integer_value(tokens)) :
	    xstrdup("");

	if (budget != NULL)
		output_line("Today (UTC) the %s has used %lld%s tokens%s.",
		    whose, json_get_integer(budget, "tokens"), token_cap,
		    cost_cap);
}

static void
print_report(json_t *report)
{
	json_t *rows = json_object_get(report, "rows");
	json_t *total = json_object_get(report, "total");
	const json_t *today = json_object_get(report, "today");

	if (json_array_size(rows) > 0) {
		print_rows(rows, total);
		putchar('\n');
	} else
		output_note("no model calls to report");
	print_budget("agent", json_object_get(today, "agent"));
	print_budget("server", json_object_get(today, "server"));
	if (json_get_integer(total, "estimatedCalls") > 0)
		output_line("Estimated (~), for want of a provider's count: "
			    "%lld of the calls.",
		    json_get_integer(total, "estimatedCalls"));
	if (json_get_integer(total, "unpricedCalls") > 0)
		output_line("To give a model a price, see muster-prices(5).");
	if (json_get_bool(report, "hasMore"))
		output_note("there are more rows; raise --limit");
}

/* The ledger also holds what was deleted, so a failed lookup may not matter. */
static void
add_subject(struct evbuffer *query, const struct command *c, const char *flag,
    json_t *(*lookup)(const char *, struct error *), const char *key,
    struct error *missing)
{
	const char *given = command_flag(c, flag);
	json_auto_t *found = given != NULL ? lookup(given, missing) : NULL;

	client_add_parameter(
	    query, flag, found != NULL ? json_get_string(found, key) : given);
}

static json_t *
fetch_report(const char *query, size_t limit, struct error *err)
{
	json_auto_t *rows = json_array();
	json_auto_t *page = NULL;

	do {
		char_auto *path = xasprintf(
		    "/api/v1/usage?offset=%zu%s", json_array_size(rows), query);

		json_decref(page);
		if ((page = client_get_path(err, path)) == NULL)
			return NULL;
	} while (json_array_extend(rows, json_object_get(page, "rows")) == 0 &&
	    json_get_bool(page, "hasMore") && json_array_size(rows) < limit);
	while (json_array_remove(rows, limit) == 0)
		json_object_set_new(page, "hasMore", json_true());
	json_object_set(page, "rows", rows);
	return json_incref(page);
}

static const char *
grouping(const struct command *c)
{
	if (command_flag(c, "by") != NULL)
		return command_flag(c, "by");
	if (command_flag(c, "conversation") != NULL)
		return "turn";
	return command_flag(c, "agent") != NULL ? "conversation" : "agent";
}

static int
report_usage(const struct command *c, struct error *err)
{
	buffer_auto *parameters = evbuffer_new();
	error_auto missing = { 0 };

	client_add_parameter(parameters, "by", grouping(c));
	client_add_parameter(parameters, "since", command_flag(c, "since"));
	client_add_parameter(parameters, "until", command_flag(c, "until"));
	add_subject(parameters, c, "agent", lookup_agent, "name", &missing);
	add_subject(
	    parameters, c, "conversation", lookup_conversation, "id", &missing);

	char_auto *query = buffer_string(parameters);
	json_auto_t *report = fetch_report(
	    query, (size_t)command_number(c, "limit", ROWS_USUAL), err);
	if (report == NULL)
		return -1;
	if (missing.code != ERR_NONE &&
	    json_array_size(json_object_get(report, "rows")) == 0)
		return fail(err, missing.code, "%s", missing.msg);
	if (c->json)
		output_json(report);
	else
		print_report(report);
	return 0;
}

static const struct flag flags[] = {
	{
	    .name = "by",
	    .value = "WHAT",
	    .help = "agent, conversation, turn, model, day, day-agent or "
		    "day-model",
	},
	{
	    .name = "agent",
	    .value = "AGENT",
	    .help = "Only this agent, by conversation",
	},
	{
	    .name = "conversation",
	    .value = "ID",
	    .help = "Only this conversation, by turn",
	},
	{ .name = "since",
	    .value = "YYYY-MM-DD",
	    .help = "The first day, in UTC" },
	{ .name = "until", .value = "YYYY-MM-DD", .help = "The last day" },
	{
	    .name = "limit",
	    .value = "N",
	    .help = "The most rows (200)",
	    .max = ROWS_MAX,
	},
	{ 0 },
};

static const struct verb verbs[] = {
	{
	    .name = "",
	    .help = "Show tokens and cost",
	    .flags = flags,
	    .run = report_usage,
	},
	{ 0 },
};

const struct noun usage_noun = {
	.name = "usage",
	.help = "Show tokens and cost",
	.verbs = verbs,
};
