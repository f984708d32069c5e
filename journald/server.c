#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/sql.h"
#include "journald/processes.h"
#include "journald/server.h"

struct server server;

char *
data_path(const char *stored)
{
	return *stored == '/' ? xstrdup(stored) :
				xasprintf("%s/%s", server.data_dir, stored);
}

int
server_health(struct request *req, struct error *err)
{
	return reply_take(req,
	    json_pack("{s:s,s:I,s:I,s:I}", "startedAt",
		timestamp_of(server.started_at).text, "pid", server.pid,
		"agents", sql_number("SELECT count(*) FROM agent", ""),
		"channels", sql_number("SELECT count(*) FROM channel", "")));
}

static json_t *
describe(const char *role, int64_t pid, int64_t started_at, int64_t restarts,
    const char *state)
{
	return json_pack("{s:s,s:I,s:I,s:s,s:s}", "role", role, "pid", pid,
	    "restarts", restarts, "startedAt", timestamp_of(started_at).text,
	    "state", state);
}

static void
add_owner(json_t *row, const struct process *p)
{

	stmt_auto *q = p->role == ROLE_AGENTD ?
	    sql_bind("SELECT name AS agent, id AS agentId, restarts FROM agent"
		     " WHERE id = ?",
		"s", p->owner) :
	    sql_bind("SELECT a.name AS agent, a.id AS agentId,"
		     " substr(c.id, instr(c.id, '/') + 1) AS conversation"
		     " FROM conversation c JOIN agent a ON a.id = c.agent"
		     " WHERE key = ?",
		"s", p->owner);

	if (sql_row(q))
		json_object_update_new(row, sql_row_json(q));
}

static void
add_subagent(json_t *row, const char *turn)
{
	stmt_auto *q = sql_bind(
	    "SELECT c.id AS conversation, p.id AS parentConversation,"
	    " coalesce(name, brief ->> 'description', '') AS subagent"
	    " FROM turn t JOIN child ON child.conversation = t.conversation"
	    " JOIN conversation c ON c.key = t.conversation"
	    " JOIN conversation p ON p.key = parent WHERE t.key = ?",
	    "s", turn);

	if (sql_row(q))
		json_object_update_new(row, sql_row_json(q));
}

static void
add_process(json_t *rows, const struct process *p)
{
	json_t *row = describe(
	    role_name(p->role), p->pid, p->started_at, p->restarts, p->state);

	json_object_set_new(row, "instance", json_integer(p->instance));
	if (p->role == ROLE_AGENTD)
		json_object_set_new(row, "turns",
		    json_integer(sql_number(
			"SELECT count(*) FROM lease WHERE holder = ?", "i",
			p->instance)));
	if (p->role == ROLE_AGENTD && strchr(p->name, '.') != NULL)
		add_subagent(row, strchr(p->name, '.') + 1);
	if (*p->name != '\0')
		add_owner(row, p);
	json_array_append_new(rows, row);
}

/* Until a program runs, it has no pid of its own to show. */
static void
add_processes(json_t *rows, enum role role, bool current)
{
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == role && p->current == current && p->pid != 0)
			add_process(rows, p);
}

int
server_status(struct request *req, struct error *err)
{
	json_t *rows = json_pack("[o]",
	    describe("supervisor", server.pid, server.started_at, 0,
		server.closing ? "draining" : "ready"));

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		add_processes(rows, role, true);
		add_processes(rows, role, false);
	}
	return reply_take(req,
	    json_pack("{s:s,s:I,s:s,s:s,s:I,s:o}", "version", MUSTER_VERSION,
		"pid", server.pid, "startedAt",
		timestamp_of(server.started_at).text, "sandbox",
		server.sandbox ? "on" : "off", "runningTurns",
		sql_number("SELECT count(*) FROM lease", ""), "processes",
		rows));
}

int
server_get_identity(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT value FROM meta WHERE key = 'identity'", "");

	if (!sql_row(q))
		return fail(err, ERR_UNAVAILABLE, "the server is starting");
	return reply_take(req, sql_json(q, 0));
}

/* channeld has the private key, and publishes the rest here. */
int
server_put_identity(struct request *req, struct error *err)
{
	const char *id, *key;

	if (json_read(req->params, err, "{s:s,s:s!}", "gatewayId", &id,
		"publicKey", &key) < 0)
		return -1;

	char_auto *text = json_text(req->params);
	sql_run("REPLACE INTO meta VALUES ('identity', ?)", "s", text);
	return 0;
}

bool
server_is_shutting_down(const struct request *req)
{
	return server.closing && req->from->role == ROLE_JOURNALD;
}
