#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/hosts.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/terminals.h"
#include "common/text.h"
#include "common/workspace.h"
#include "journald/grants.h"
#include "journald/hosts.h"
#include "journald/notices.h"
#include "journald/processes.h"
#include "journald/server.h"
#include "journald/surface/sites.h"
#include "journald/surface/terminals.h"
#include "journald/visitors.h"

#define TITLE_MAX 80
#define COMMAND_MAX 4096
#define HOME "terminal"

/* By then a visit has given up on starting it. */
#define START_MS 30000

#define SELECT_TERMINAL                                         \
	"SELECT key, id, title, config ->> 'workspace' AS cwd," \
	" created_at AS createdAt FROM terminal"

static const struct process *
toolbox_of(int64_t key)
{
	const struct process *p;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_TOOLBOX && p->current &&
		    strtoll(p->name, NULL, 10) == -key)
			return p;
	return NULL;
}

static void
announce(struct request *req)
{
	notice_take(req, json_pack("{s:s}", "type", "terminals:changed"));
}

/* Those of an earlier boot, and those whose end we missed. */
static void
sweep(struct request *req)
{
	sql_run("DELETE FROM terminal WHERE boot != ?", "s", server.boot);
	for (int64_t key = 0;
	     (key = sql_number("SELECT min(key) FROM terminal"
			       " WHERE key > ? AND created_at < ?",
		  "ii", key, req->now - START_MS)) != 0;)
		if (toolbox_of(key) == NULL)
			sql_run("DELETE FROM terminal WHERE key = ?", "i", key);
}

static json_t *
present(sqlite3_stmt *q, bool running)
{
	json_t *terminal = sql_row_json(q);

	json_object_del(terminal, "key");
	json_object_set_new(terminal, "running", json_boolean(running));
	return terminal;
}

static json_t *
own_config(const json_t *given)
{
	static const char *const members[] = { "workspace", "projectDir",
		"mounts", "allowHosts" };
	char_auto *scratch = data_path(WORKSPACES "/" HOME);
	json_t *config = json_pack("{s:o,s:[ss],s:s}", "workspace",
	    json_clean_string(scratch, strlen(scratch)), "env",
	    "TERM=xterm-256color", "PS1=\\W\\$ ", "tier",
	    json_get_equals(given, "tier", "full") ? "full" : "workspace");

	for (size_t i = 0; i < nitems(members); i++)
		if (json_object_get(given, members[i]) != NULL)
			json_object_set(config, members[i],
			    json_object_get(given, members[i]));
	json_array_extend(
	    json_object_get(config, "env"), json_object_get(given, "env"));
	return config;
}

static json_t *
describe(struct request *req, const struct terminal *t, const json_t *config,
    struct error *err)
{
	json_t *body = json_object_get(req->params, "body");
	json_int_t cols = 80, rows = 24;

	if (body != NULL &&
	    json_read(body, err, "{s?I,s?I}", "cols", &cols, "rows", &rows) < 0)
		return NULL;
	if (cols < 1 || cols > TERMINAL_SIDE_MAX || rows < 1 ||
	    rows > TERMINAL_SIDE_MAX) {
		fail(err, ERR_INVALID, "cols and rows must be from 1 to %d",
		    TERMINAL_SIDE_MAX);
		return NULL;
	}

	json_t *description = hosts_check_rules(config, err) == 0 ?
	    grants_describe(config, err) :
	    NULL;
	json_object_update_new(description,
	    json_pack("{s:s,s:O,s:I,s:I}", "agent", t->home, "command",
		t->command, "cols", cols, "rows", rows));
	json_object_update(description, t->more);
	return description;
}

int
terminal_open(struct request *req, const struct terminal *t, struct error *err)
{
	json_auto_t *config = own_config(t->config);
	json_auto_t *description = describe(req, t, config, err);

	if (description == NULL)
		return -1;
	sweep(req);
	if (sql_number("SELECT count(*) FROM terminal", "") >= TERMINALS_MAX)
		return fail(err, ERR_CONFLICT,
		    "there are %d terminals already; close one", TERMINALS_MAX);

	char_auto *config_text = json_text(config);
	char_auto *description_text = json_text(description);
	struct uuid id = uuid_new();
	sql_run("INSERT INTO terminal (id, boot, title, bound, conversation,"
		" created_at, config, description)"
		" VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
	    "sssbiiss", id.text, server.boot, t->title, t->bound,
	    t->conversation, req->now, config_text, description_text);

	stmt_auto *q = sql_bind(SELECT_TERMINAL " WHERE id = ?", "s", id.text);
	if (sql_row(q))
		reply_take(
		    req, json_pack("{s:o}", "terminal", present(q, true)));
	return 0;
}

static int
add_hosts(json_t *config, json_t *more, bool any, struct error *err)
{
	json_auto_t *rules = json_array();
	const json_t *rule;
	size_t i;

	if (more != NULL && !json_is_array(more))
		return fail(err, ERR_INVALID, "allowHosts must be an array");
	json_array_extend(rules, json_object_get(config, "allowHosts"));
	json_array_foreach (more, i, rule) {
		char_auto *normal = host_rule_normalize(
		    json_string_value(rule) ?: "", err);

		if (normal == NULL)
			return fail(err, ERR_INVALID,
			    "item %zu of allowHosts: %s", i + 1, err->msg);
		json_array_append_new(rules, json_string(normal));
	}
	json_object_set(config, "allowHosts", rules);
	if (any)
		json_object_set_new(config, "tier", json_string("full"));
	return 0;
}

int
terminal_create(struct request *req, struct error *err)
{
	json_t *body = json_object_get(req->params, "body"), *hosts = NULL,
	       *size;
	const char *title = "Terminal", *script = NULL, *name;
	site_auto s = { 0 };
	int any = false;

	if (json_read(body, err, "{s?s,s?s,s?s,s?s,s?o,s?b,s?o,s?o!}",
		"projectId", &name, "conversationId", &name, "title", &title,
		"command", &script, "allowHosts", &hosts, "anyHost", &any,
		"cols", &size, "rows", &size) < 0 ||
	    site_find(body, &s, err) < 0 ||
	    add_hosts(s.config, hosts, any, err) < 0)
		return -1;
	if (s.archived)
		return fail(err, ERR_CONFLICT,
		    "an archived conversation has no terminals");
	if (text_blank(title) || text_characters(title) > TITLE_MAX)
		return fail(err, ERR_INVALID,
		    "title must be text of 1 to %d characters", TITLE_MAX);
	if (script != NULL && strlen(script) > COMMAND_MAX)
		return fail(err, ERR_INVALID, "command is limited to %d bytes",
		    COMMAND_MAX);

	json_auto_t *command = json_pack(
	    "[s,s,s*]", "bash", script != NULL ? "-lc" : "-l", script);
	return terminal_open(req,
	    &(struct terminal){
		title, command, HOME, s.config, true, s.conversation, NULL },
	    err);
}

int
terminal_list(struct request *req, struct error *err)
{
	const json_t *names = json_object_get(req->params, "site");
	site_auto s = { 0 };

	if (json_object_size(names) > 0 && site_find(names, &s, err) < 0)
		return -1;

	json_t *items = json_array();
	stmt_auto *q = sql_bind(SELECT_TERMINAL
	    " WHERE coalesce(cwd = ?, 1) AND boot = ? ORDER BY key",
	    "ss", s.directory, server.boot);
	while (!s.archived && sql_row(q)) {
		const struct process *p = toolbox_of(
		    sqlite3_column_int64(q, 0));

		if (p != NULL)
			json_array_append_new(items, present(q, p->has_jobs));
	}
	return reply_take(req, json_pack("{s:o}", "items", items));
}

static int64_t
find(const struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "id");
	int64_t key = sql_number(
	    "SELECT key FROM terminal WHERE id = ? AND boot = ?", "ss", id,
	    server.boot);

	if (key != 0 &&
	    (json_get_bool(req->params, "start") || toolbox_of(key) != NULL))
		return key;
	return fail(
	    err, ERR_NOT_FOUND, "there is no terminal %.128s", id ?: "");
}

int
terminal_close(struct request *req, struct error *err)
{
	int64_t key = find(req, err);

	if (key < 0)
		return -1;
	sql_run("DELETE FROM terminal WHERE key = ?", "i", key);
	hint_take(req, HINT_PROCESSES, NULL);
	announce(req);
	return 0;
}

int
terminal_visit(struct request *req, struct error *err)
{
	int64_t key = find(req, err);
	stmt_auto *q = sql_bind(
	    "SELECT description FROM terminal WHERE key = ?", "i", key);

	if (!sql_row(q))
		return -1;

	/* The newest mgmtd keeps the link, if an old one still drains. */
	json_t *message = sql_json(q, 0);
	json_object_update_new(message,
	    json_pack("{s:o,s:I,s:i}", "name", json_sprintf("%" PRId64, -key),
		"epoch", req->from->instance, "existing",
		!json_get_bool(req->params, "start")));
	visitor_admit_take(req, message);
	return 0;
}

int
terminal_changed(struct request *req, struct error *err)
{
	if (json_get_bool(req->params, "gone"))
		sql_run("DELETE FROM terminal WHERE key = ?", "i",
		    json_get_integer(req->params, "key"));
	announce(req);
	return 0;
}

json_t *
terminal_config(int64_t key)
{
	stmt_auto *q = sql_bind(
	    "SELECT config FROM terminal WHERE key = ?", "i", key);

	return sql_row(q) ? sql_json(q, 0) : NULL;
}

bool
terminal_is_wanted(int64_t key)
{
	stmt_auto *q = sql_bind("SELECT bound, config ->> 'workspace',"
				" conversation FROM terminal WHERE key = ?",
	    "i", key);

	return sql_row(q) &&
	    (!sqlite3_column_int(q, 0) ||
		site_is_used(sql_text(q, 1), sqlite3_column_int64(q, 2)));
}
