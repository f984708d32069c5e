
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/agents.h"
#include "journald/channels/registry.h"
#include "journald/children/checkouts.h"
#include "journald/children/life.h"
#include "journald/conversations.h"
#include "journald/grants.h"
#include "journald/inbox.h"
#include "journald/notes.h"
#include "journald/notices.h"
#include "journald/processes.h"
#include "journald/schedules/records.h"
#include "journald/teams/records.h"
#include "journald/turns.h"

#define SELECT_AGENT                                                     \
	"SELECT config, id, name, status, registered_at AS registeredAt" \
	" FROM agent"

/* Only mgmtd has admin rights, and it uses them only for the admin token. */
static bool
is_admin(const struct request *req)
{
	return req->from->role == ROLE_MGMTD &&
	    json_get_bool(req->params, "admin");
}

static json_t *
agent_of_row(const struct request *req, sqlite3_stmt *q)
{
	json_t *agent = sql_row_json(q),
	       *config = agent_config_load(sql_text(q, 0));

	if (!is_admin(req))
		agent_config_restrict(config);
	json_object_set_new(agent, "config", config);
	return agent;
}

static int
reply_agent(struct request *req, const char *id)
{
	stmt_auto *q = sql_bind(SELECT_AGENT " WHERE id = ?", "s", id);

	return reply_take(req,
	    json_pack(
		"{s:o?}", "agent", sql_row(q) ? agent_of_row(req, q) : NULL));
}

int
agent_require(const char *id, struct error *err)
{
	if (!sql_number("SELECT 1 FROM agent WHERE id = ?", "s", id))
		return fail(err, ERR_NOT_FOUND, "there is no agent %s", id);
	return 0;
}

/* The id of the agent that the request names, if it exists. */
static const char *
named_agent(struct request *req, struct error *err)
{
	const char *id;

	if (json_read(req->params, err, "{s:s}", "id", &id) < 0 ||
	    agent_require(id, err) < 0)
		return NULL;
	return id;
}

static void
announce_take(struct request *req, const char *id, json_t *fields)
{
	char_auto *name = sql_string(
	    "SELECT name FROM agent WHERE id = ?", "s", id);

	notice_take(req,
	    json_pack("{s:s,s:s?,s:o}", "type", "agent:config-changed", "agent",
		name, "fields", fields));
}

/* Applies the request's body to config, and returns the text to store. */
static char *
change_config(
    struct request *req, const char *id, json_t *config, struct error *err)
{
	if (agent_config_apply(config, json_object_get(req->params, "body"),
		is_admin(req), err) < 0)
		return NULL;
	return agent_config_store(config, id, err);
}

static char *
unused_id(void)
{
	for (;;) {
		char_auto *id = random_hex(4);

		if (!sql_number("SELECT 1 FROM agent WHERE id = ?", "s", id))
			return char_steal(&id);
	}
}

int
agent_create(struct request *req, struct error *err)
{
	json_auto_t *config = json_object();
	char_auto *id = unused_id();
	char_auto *text = change_config(req, id, config, err);
	const char *name = json_get_string(config, "name");

	if (text == NULL)
		return -1;
	if (sql_number("SELECT 1 FROM agent WHERE name = ?", "s", name))
		return fail(err, ERR_INVALID,
		    "an agent named %s already exists; choose another name",
		    name);
	sql_run("INSERT INTO agent (id, name, status, registered_at, config)"
		" VALUES (?, ?, 'registered', ?, ?)",
	    "ssis", id, name, req->now, text);
	announce_take(req, id, json_pack("[s]", "*"));
	return reply_agent(req, id);
}

int
agent_get(struct request *req, struct error *err)
{
	const char *id = named_agent(req, err);

	return id != NULL ? reply_agent(req, id) : -1;
}

/* Every agent without its configuration, or only the one with "name". */
int
agent_names(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT id, name, status, registered_at AS registered"
	    " FROM agent WHERE ?1 IS NULL OR name = ?1 ORDER BY name",
	    "s", json_get_string(req->params, "name"));
	json_t *agents = json_array();

	while (sql_row(q))
		json_array_append_new(agents, sql_row_json(q));
	return reply_take(req, json_pack("{s:o}", "agents", agents));
}

/* A page, oldest first; "next" is the following page's "after". */
int
agent_list(struct request *req, struct error *err)
{
	int64_t after = json_get_integer(req->params, "after");
	stmt_auto *q = sql_bind(
	    SELECT_AGENT " WHERE rowid > ? ORDER BY rowid", "i", after);

	while (sql_row(q)) {
		json_auto_t *agent = agent_of_row(req, q);
		char_auto *text = json_text(agent);
		struct part part = part_of_string(text);

		if (reply_part(req, &part))
			return reply_take(req,
			    json_pack("{s:I}", "next",
				sql_number(
				    "SELECT rowid FROM agent WHERE id = ?", "s",
				    json_get_string(agent, "id"))));
	}
	return 0;
}

int
agent_update(struct request *req, struct error *err)
{
	const char *id = named_agent(req, err), *key;
	json_auto_t *fields = json_array();
	json_t *value;

	if (id == NULL)
		return -1;

	char_auto *stored = sql_string(
	    "SELECT config FROM agent WHERE id = ?", "s", id);
	json_auto_t *config = agent_config_load(stored);
	char_auto *text = change_config(req, id, config, err);
	if (text == NULL)
		return -1;
	json_object_foreach (json_object_get(req->params, "body"), key, value)
		json_array_append_new(fields, json_string(key));
	/* The keys themselves go to egressd, and never come here. */
	if (json_get_bool(req->params, "withKeys"))
		json_array_append_new(fields, json_string("providerApiKeys"));
	if (json_array_size(fields) == 0)
		return fail(
		    err, ERR_INVALID, "the body names nothing to change");
	sql_run("UPDATE agent SET config = ? WHERE id = ?", "ss", text, id);
	grants_revoke(req, id, stored, text);
	announce_take(req, id, json_incref(fields));
	return reply_agent(req, id);
}

int
agent_save(struct request *req, const char *id, json_t *config,
    const char *field, struct error *err)
{
	char_auto *text = agent_config_store(config, id, err);

	if (text == NULL)
		return -1;
	sql_run("UPDATE agent SET config = ? WHERE id = ?", "ss", text, id);
	announce_take(req, id, json_pack("[s]", field));
	return 0;
}

static void
stop(struct request *req, const char *id)
{
	sql_run("INSERT OR IGNORE INTO stopped_agent VALUES (?)", "s", id);
	children_cancel_agent(req, id);
	turns_cancel_where(req, id, 0);
}

int
agent_delete(struct request *req, struct error *err)
{
	const char *id = named_agent(req, err);

	if (id == NULL)
		return -1;
	stop(req, id);
	conversations_archive(req, id);
	notes_remove_all(id);
	channels_forget_agent(req, id);
	schedules_forget_agent(req, id);
	inbox_forget_agent(req, id);
	teams_forget_agent(req, id);
	announce_take(req, id, json_pack("[s]", "removed"));
	sql_run("DELETE FROM survey WHERE agent = ?", "s", id);
	sql_run("DELETE FROM mcp_tools WHERE agent = ?", "s", id);
	sql_run("DELETE FROM agent WHERE id = ?", "s", id);
	hint_take(req, HINT_PROCESSES, NULL);
	return 0;
}

int
agent_disable(struct request *req, struct error *err)
{
	const char *id = named_agent(req, err);

	if (id == NULL)
		return -1;
	stop(req, id);
	sql_run("UPDATE agent SET status = 'disabled' WHERE id = ?", "s", id);
	announce_take(req, id, json_pack("[s]", "enabled"));
	hint_take(req, HINT_PROCESSES, NULL);
	return 0;
}

int
agent_enable(struct request *req, struct error *err)
{
	const char *id = named_agent(req, err);

	if (id == NULL)
		return -1;
	sql_run("DELETE FROM stopped_agent WHERE id = ?", "s", id);
	sql_run("UPDATE agent SET status = 'registered' WHERE id = ?", "s", id);
	inbox_advance_all(req);
	checkouts_review(req);
	announce_take(req, id, json_pack("[s]", "enabled"));
	return 0;
}

int
agent_restart(struct request *req, struct error *err)
{
	const char *id = named_agent(req, err);
	json_auto_t *instances = json_array();
	const struct process *p;
	int64_t last = 0;

	if (id == NULL)
		return -1;
	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_AGENTD && strcmp(p->owner, id) == 0) {
			json_array_append_new(
			    instances, json_integer(p->instance));
			last = p->instance;
		}
	if (last != 0) {
		sql_run(
		    "UPDATE agent SET restarts = restarts + 1, retired = ?1,"
		    " hurried = iif(?, ?1, hurried) WHERE id = ?",
		    "ibs", last, json_get_bool(req->params, "now"), id);
		hint_take(req, HINT_PROCESSES, NULL);
		hint_take(req, HINT_PRESTART, json_pack("{s:s}", "agent", id));
	}
	return reply_take(
	    req, json_pack("{s:b,s:O}", "ok", true, "instances", instances));
}
