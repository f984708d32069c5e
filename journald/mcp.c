#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/mcp.h"
#include "common/sql.h"
#include "journald/leases.h"
#include "journald/mcp.h"
#include "journald/mcp_definition.h"
#include "journald/processes.h"

#define SERVERS_MAX 64
#define PASS_BYTES 16
#define LIST_LIFE_MS ((int64_t)24 * 3600 * 1000)

static int
no_server(const char *name, struct error *err)
{
	return fail(err, ERR_NOT_FOUND,
	    "there is no MCP server named %.64s; see `muster mcp list`", name);
}

/* With its lists and its toolboxes. */
static bool
erase(struct request *req, const char *name)
{
	char_auto *part = xasprintf("." MCP_TOOLBOX "%s.", name);
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_TOOLBOX && strstr(p->name, part) != NULL)
			hint_take(req, HINT_SUPERVISOR,
			    json_pack("{s:s,s:I}", "verb", "kill", "instance",
				p->instance));
	sql_run("DELETE FROM mcp_tools WHERE server ="
		" (SELECT key FROM mcp_server WHERE name = ?)",
	    "s", name);
	return sql_run("DELETE FROM mcp_server WHERE name = ?", "s", name);
}

int
mcp_put(struct request *req, struct error *err)
{
	json_t *definition = json_object_get(req->params, "body");

	if (mcp_definition_check(definition, err) < 0)
		return -1;

	const char *name = json_get_string(definition, "name");
	char_auto *text = json_text(definition);
	char_auto *pass = random_hex(PASS_BYTES);
	erase(req, name);
	sql_run("INSERT INTO mcp_server (name, pass, definition)"
		" VALUES (?, ?, ?)",
	    "sss", name, pass, text);
	if (sql_number("SELECT count(*) FROM mcp_server", "") > SERVERS_MAX)
		return fail(err, ERR_INVALID, "the limit is %d MCP servers",
		    SERVERS_MAX);
	return reply_take(req, json_pack("{s:O}", "server", definition));
}

static json_t *
agents_given(const char *name)
{
	stmt_auto *q = sql_bind("SELECT DISTINCT name FROM agent,"
				" json_each(config, '$.mcpServers')"
				" WHERE value = ? ORDER BY name",
	    "s", name);
	json_t *agents = json_array();

	while (sql_row(q))
		json_array_append_new(agents, json_string(sql_text(q, 0)));
	return agents;
}

int
mcp_list(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT definition, name FROM mcp_server ORDER BY name", "");
	json_t *all = json_array();

	while (sql_row(q)) {
		json_t *server = sql_json(q, 0);

		json_object_set_new(
		    server, "agents", agents_given(sql_text(q, 1)));
		json_array_append_new(all, server);
	}
	return reply_take(req, json_pack("{s:o}", "servers", all));
}

int
mcp_remove(struct request *req, struct error *err)
{
	const char *name;

	if (json_read(req->params, err, "{s:s!}", "name", &name) < 0)
		return -1;
	return erase(req, name) ? 0 : no_server(name, err);
}

/* The named server's key, or 0. A replaced server has a new one. */
static int64_t
leased_server(struct request *req, struct error *err)
{
	const char *name = json_get_string(req->params, "server") ?: "";
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return 0;

	int64_t key = sql_number(
	    "SELECT key FROM mcp_server WHERE name = ?", "s", name);
	if (key == 0)
		no_server(name, err);
	return key;
}

/* Lists are kept by agent, as a server may run code that its agent wrote. */
int
mcp_tools(struct request *req, struct error *err)
{
	int64_t key = leased_server(req, err);

	if (key == 0)
		return -1;

	stmt_auto *q = sql_bind("SELECT tools, listed_at FROM mcp_tools"
				" WHERE server = ? AND agent = ?",
	    "is", key, req->from->agent);
	bool fresh = false;
	if (sql_row(q)) {
		struct part tools = part_of_string(sql_text(q, 0));

		reply_part(req, &tools);
		fresh = req->now - sqlite3_column_int64(q, 1) < LIST_LIFE_MS;
	}
	return reply_take(
	    req, json_pack("{s:I,s:b}", "key", key, "fresh", fresh));
}

int
mcp_keep(struct request *req, struct error *err)
{
	int64_t key = leased_server(req, err);

	if (key == 0)
		return -1;
	if (req->nparts != 1 || req->parts[0].blob)
		return fail(err, ERR_INVALID, "the list must be one part");

	char_auto *tools = xstrndup(req->parts[0].data, req->parts[0].size);
	if (key == json_get_integer(req->params, "key"))
		sql_run("REPLACE INTO mcp_tools VALUES (?, ?, ?, ?, ?)",
		    "isiss", key, req->from->agent, req->now,
		    json_get_string(req->params, "digest"), tools);
	return 0;
}

int
mcp_compare(struct request *req, struct error *err)
{
	int64_t key = leased_server(req, err);

	if (key == 0)
		return -1;
	sql_run("UPDATE mcp_tools SET listed_at = 0"
		" WHERE server = ? AND agent = ? AND digest IS NOT ?",
	    "iss", key, req->from->agent,
	    json_get_string(req->params, "digest"));
	return 0;
}

/* With its pass as a member. */
static json_t *
granted_server(const json_t *config, const char *name, struct error *err)
{
	stmt_auto *q = sql_bind("SELECT json_set(definition, '$.pass', pass)"
				" FROM mcp_server WHERE name = ?",
	    "s", name);

	if (json_lists(json_object_get(config, "mcpServers"), name) &&
	    sql_row(q))
		return sql_json(q, 0);
	fail(err, ERR_NOT_FOUND, "this agent has no MCP server named %.64s",
	    name);
	return NULL;
}

int
mcp_grants(
    struct grants *g, const json_t *config, const char *name, struct error *err)
{
	json_auto_t *server = granted_server(config, name, err);

	if (server == NULL)
		return -1;
	grants_replace(g, server);

	/* Programs load code from where they start, and tools write there. */
	json_auto_t *told = json_pack("{s:s,s:O*,s:O*,s:O,s:b}", "name", name,
	    "command", json_object_get(server, "command"), "timeout",
	    json_object_get(server, "timeout"), "pass",
	    json_object_get(server, "pass"), "atHome",
	    json_object_size(g->secrets) > 0);
	char_auto *text = json_text(told);
	json_object_set_new(g->variables, MCP_VARIABLE, json_string(text));
	g->own_home = true;
	return 0;
}

/* Only the server's toolbox has the pass, so no shell gets round the rules. */
json_t *
mcp_route(const struct service_request *r, struct error *err)
{
	json_auto_t *server = granted_server(r->config, r->member, err);

	if (server == NULL)
		return NULL;
	if (json_get_string(server, "url") == NULL ||
	    !secret_equal(r->path + 1, json_get_string(server, "pass"))) {
		fail(err, ERR_DENIED,
		    "an MCP server is reached only through its tools");
		return NULL;
	}
	return mcp_definition_route(server);
}

bool
mcp_is_remote(const char *toolbox)
{
	return sql_number("SELECT 1 FROM mcp_server"
			  " WHERE instr(?, '." MCP_TOOLBOX "' || name || '.')"
			  " AND json_extract(definition, '$.url') IS NOT NULL",
	    "s", toolbox);
}
