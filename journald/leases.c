#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/children/caps.h"
#include "journald/children/inherit.h"
#include "journald/context.h"
#include "journald/engines/catalog.h"
#include "journald/engines/turns.h"
#include "journald/leases.h"
#include "journald/notes.h"
#include "journald/prices.h"
#include "journald/processes.h"
#include "journald/providers.h"
#include "journald/schedules/tool.h"
#include "journald/spend.h"
#include "journald/surveys.h"
#include "journald/teams/leads.h"
#include "journald/turns.h"

/* Deaths within one step: before a turn is isolated, and then before it fails.
 */
#define DEATHS_SHARED 2
#define DEATHS_ALONE 3

int
lease_check(
    struct request *req, int64_t holder, struct lease *l, struct error *err)
{
	*l = (struct lease){ .turn = json_get_integer(req->params, "turn"),
		.epoch = json_get_integer(req->params, "epoch") };

	stmt_auto *q = sql_bind(
	    "SELECT t.conversation, first_seq, titling FROM lease "
	    "JOIN turn t ON key = turn"
	    " WHERE turn = ? AND holder = ? AND epoch = ?",
	    "iii", l->turn, holder, l->epoch);
	if (!sql_row(q))
		return fail(err, ERR_FENCED, "the lease is over");
	l->conversation = sqlite3_column_int64(q, 0);
	l->first_seq = sqlite3_column_int64(q, 1);
	if (sqlite3_column_int(q, 2))
		hint_take(req, HINT_TITLE,
		    json_pack("{s:I}", "conversation", l->conversation));
	return 0;
}

static void
reply_leases(json_t *list, sqlite3_stmt *q)
{
	while (sql_row(q))
		json_array_append_new(list, sql_row_json(q));
}

/* Grants what waits for the caller. With "all", lists what it had, too. */
int
lease_claim(struct request *req, struct error *err)
{
	const struct process *p = process_find(req->from->instance);
	json_t *list = json_array();

	json_object_set_new(req->result, "leases", list);
	if (json_get_bool(req->params, "all")) {
		stmt_auto *held = sql_bind(
		    "SELECT turn, epoch FROM lease WHERE holder = ?", "i",
		    req->from->instance);

		reply_leases(list, held);
	}
	if (p == NULL || !p->current)
		return 0;
	sql_run("UPDATE conversation SET epoch = epoch + 1 WHERE key IN"
		" (SELECT conversation FROM lease WHERE holder IS NULL"
		" AND agent = ? AND " LEASE_PROCESS " = ?)",
	    "ss", req->from->agent, p->name);

	stmt_auto *granted = sql_bind("UPDATE lease SET holder = ?, epoch = "
				      "(SELECT epoch FROM conversation"
				      " WHERE key = lease.conversation) WHERE "
				      "holder IS NULL AND agent = ?"
				      " AND " LEASE_PROCESS
				      " = ? RETURNING turn, epoch",
	    "iss", p->instance, req->from->agent, p->name);
	reply_leases(list, granted);
	return 0;
}

json_t *
lease_config(int64_t turn)
{
	stmt_auto *q = sql_bind(
	    "SELECT config FROM lease WHERE turn = ?", "i", turn);

	return sql_row(q) ? agent_config_load(sql_text(q, 0)) : NULL;
}

/* The agent's model, then those to fall back on. */
static json_t *
model_names(json_t *config)
{
	json_t *names = json_array();

	json_array_append(names, json_object_get(config, "model"));
	json_array_extend(names, json_object_get(config, "fallbackModels"));
	return names;
}

/* {provider, model}, from PROVIDER/MODEL. */
static json_t *
resolve_model(const char *name, struct error *err)
{
	const char *slash = name != NULL ? strchr(name, '/') : NULL;

	if (slash == NULL || slash == name || slash[1] == '\0') {
		fail(err, ERR_NOT_FOUND,
		    "the agent's model \"%s\" is not of the form "
		    "PROVIDER/MODEL; "
		    "change it with `muster agent edit --model`",
		    name != NULL ? name : "");
		return NULL;
	}

	char_auto *prefix = xstrndup(name, (size_t)(slash - name));
	json_t *provider = provider_load(prefix, err);
	return provider != NULL ?
	    json_pack("{s:o,s:s}", "provider", provider, "model", slash + 1) :
	    NULL;
}

static json_t *
describe_models(json_t *config)
{
	json_auto_t *names = model_names(config);
	json_t *models = json_array(), *name;
	size_t i;

	json_array_foreach (names, i, name) {
		error_auto unusable = { 0 };
		json_t *model = resolve_model(
		    json_string_value(name), &unusable);

		if (model == NULL)
			model = json_pack("{s:s}", "problem", unusable.msg);
		json_object_set(model, "name", name);

		int64_t window = prices_window(json_string_value(name));
		if (window > 0)
			json_object_set_new(
			    model, "contextTokens", json_integer(window));
		json_array_append_new(models, model);
	}
	return models;
}

/* A page of the context, and with the last page all else that the loop needs.
 */
int
lease_load(struct request *req, struct error *err)
{
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;

	/* The loop needs all of its own turn, whatever a summary covers. */
	int64_t base = sql_number(
	    "SELECT min(floor, first_position - 1) FROM turn t"
	    " JOIN conversation c ON c.key = t.conversation WHERE t.key = ?",
	    "i", l.turn);
	context_reply(
	    req, l.conversation, base + json_get_integer(req->params, "after"));
	if (json_get_bool(req->result, "more"))
		return 0;

	json_t *config = lease_config(l.turn);
	stmt_auto *q = sql_bind(
	    "SELECT first_position AS start, calling AS cut, (SELECT "
	    "max(output)"
	    " FROM open_call WHERE turn = ?1) AS output"
	    " FROM lease JOIN turn ON key = turn WHERE turn = ?1",
	    "i", l.turn);
	if (sql_row(q))
		reply_take(req, sql_row_json(q));
	if (lead_is(l.conversation)) {
		lead_instruct(config);
		reply_take(req, json_pack("{s:b}", "leads", true));
	}
	if (engine_of(config) != NULL)
		return reply_take(req,
		    json_pack("{s:I,s:o,s:o}", "base", base, "config", config,
			"engine", engine_describe_turn(&l, config)));
	reply_take(req,
	    json_pack("{s:o*,s:b}", "notes", notes_frozen_index(l.conversation),
		"schedules", schedules_suit(l.conversation)));
	if (caps_allow_spawning(config))
		reply_take(req,
		    json_pack("{s:o}", "childModels", inherit_models(config)));
	survey_prepare(req, &l, config);
	return reply_take(req,
	    json_pack("{s:I,s:o?,s:o}", "base", base, "config", config,
		"models", describe_models(config)));
}

int
lease_release(struct request *req, struct error *err)
{
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;
	sql_run("UPDATE lease SET holder = NULL WHERE turn = ?", "i", l.turn);
	hint_take(req, HINT_SCHEDULE, NULL);
	return 0;
}

void
lease_park(struct request *req, int64_t turn)
{
	if (sql_number(
		"UPDATE lease SET holder = -1 WHERE turn = ? RETURNING alone",
		"i", turn))
		hint_take(req, HINT_PROCESSES, NULL);
	hint_take(req, HINT_SCHEDULE, NULL);
}

void
lease_wake(struct request *req, int64_t turn)
{
	if (sql_run(
		"UPDATE lease SET holder = NULL WHERE turn = ? AND holder = -1",
		"i", turn))
		hint_take(req, HINT_SCHEDULE, NULL);
}

/* An agentd reaches only the models that its turn is configured with. */
int
lease_authorize_call(struct request *req, struct error *err)
{
	struct lease l;

	if (lease_check(req, json_get_integer(req->params, "holder"), &l, err) <
	    0)
		return -1;

	json_auto_t *config = lease_config(l.turn);
	json_auto_t *names = model_names(config);
	json_t *wanted = json_object_get(req->params, "model"), *name;
	size_t i;
	json_array_foreach (names, i, name)
		if (json_equal(name, wanted))
			break;
	if (i == json_array_size(names))
		return fail(err, ERR_DENIED, "that is not this agent's model");

	json_auto_t *grant = resolve_model(json_string_value(wanted), err);
	if (grant == NULL)
		return -1;

	char_auto *agent = sql_string(
	    "UPDATE lease SET calling = 1 WHERE turn = ? RETURNING agent", "i",
	    l.turn);
	const struct reservation r = {
		.payer = agent,
		.holder = json_get_integer(req->params, "holder"),
		.attempt = json_get_integer(req->params, "attempt"),
		.turn = l.turn,
		.model = json_string_value(wanted),
		.size = json_get_integer(req->params, "size"),
		.max_tokens = json_get_integer(req->params, "maxTokens"),
	};
	if (spend_reserve(&r, req->now, err) < 0)
		return -1;
	json_object_set_new(grant, "agent", json_string(agent));
	return reply_take(req, json_incref(grant));
}

static void
judge_deaths(struct request *req, const char *reason)
{
	char_auto *why = xasprintf("the agent's process died %d times in a row "
				   "on this step (%s)",
	    DEATHS_SHARED + DEATHS_ALONE, reason);

	sql_run("UPDATE lease SET alone = 1, deaths = 0"
		" WHERE holder IS NULL AND NOT alone AND deaths >= ?",
	    "b", DEATHS_SHARED);
	for (int64_t turn;
	     (turn = sql_number(
		  "SELECT turn FROM lease"
		  " WHERE holder IS NULL AND deaths >= ? + ? *"
		  " (conversation IN (SELECT conversation FROM child))",
		  "bb", DEATHS_ALONE, DEATHS_SHARED)) != 0;)
		turn_end(req, turn, OUTCOME_FAILED, why);
}

void
leases_orphan(struct request *req, int64_t holder, const char *reason)
{
	spend_close_holder(holder);
	sql_run("UPDATE lease SET holder = NULL, deaths = deaths + ?"
		" WHERE holder = ?",
	    "bi", reason != NULL, holder);
	if (reason != NULL)
		judge_deaths(req, reason);
}

void
leases_start_failed(struct request *req, const char *name, const char *reason)
{
	sql_run("UPDATE lease SET deaths = deaths + 1"
		" WHERE holder IS NULL AND " LEASE_PROCESS " = ?",
	    "s", name);
	judge_deaths(req, reason);
}
