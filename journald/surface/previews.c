#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/id.h"
#include "common/mcp.h"
#include "common/previews.h"
#include "common/sql.h"
#include "journald/conversations.h"
#include "journald/processes.h"
#include "journald/server.h"
#include "journald/surface/previews.h"
#include "journald/visitors.h"

#define SELECT_PREVIEW                                           \
	"SELECT name, conversation AS conversationId,"           \
	" terminal AS terminalId, port, expires_at AS expiresAt" \
	" FROM preview WHERE issuer = ? AND expires_at > ?"

static const char *
issuer_of(const struct request *req)
{
	return json_get_string(req->params, "issuer");
}

static json_t *
load(const struct request *req, const char *name, struct error *err)
{
	stmt_auto *q = sql_bind(SELECT_PREVIEW " AND name = ?", "sis",
	    issuer_of(req), req->now, name);

	if (sql_row(q))
		return sql_row_json(q);
	fail(err, ERR_NOT_FOUND,
	    "there is no such preview; it may have expired");
	return NULL;
}

/* The number that starts the names of the toolboxes that are meant; or 0. */
static int64_t
owner_of(const json_t *preview, struct error *err)
{
	const char *terminal = json_get_string(preview, "terminalId");
	struct conversation c;

	if (terminal == NULL)
		return conversation_find_live(
			   json_get_string(preview, "conversationId"), &c,
			   err) < 0 ?
		    0 :
		    c.key;

	int64_t key = sql_number(
	    "SELECT key FROM terminal WHERE id = ? AND boot = ?", "ss",
	    terminal, server.boot);
	if (key == 0)
		fail(err, ERR_NOT_FOUND, "there is no terminal %.128s",
		    terminal);
	return -key;
}

int
preview_open(struct request *req, struct error *err)
{
	json_t *body = json_object_get(req->params, "body");
	const char *conversation = NULL, *terminal = NULL;
	json_int_t port;

	if (json_read(body, err, "{s?s,s?s,s:I!}", "conversationId",
		&conversation, "terminalId", &terminal, "port", &port) < 0)
		return -1;
	if ((conversation == NULL) == (terminal == NULL))
		return fail(err, ERR_INVALID,
		    "give either conversationId or terminalId");
	if (port < 1 || port > UINT16_MAX)
		return fail(
		    err, ERR_INVALID, "port must be from 1 to %d", UINT16_MAX);
	if (owner_of(body, err) == 0)
		return -1;
	sql_run("DELETE FROM preview WHERE expires_at <= ? OR issuer != ?",
	    "is", req->now, issuer_of(req));

	/* The same name again, so that the page keeps its storage. */
	char_auto *name = sql_string("SELECT name FROM preview WHERE port = ?"
				     " AND conversation IS ? AND terminal IS ?",
			      "iss", port, conversation, terminal) ?:
	    random_hex(PREVIEW_NAME_BYTES);
	sql_run("REPLACE INTO preview (name, issuer, conversation, terminal,"
		" port, expires_at) VALUES (?, ?, ?, ?, ?, ?)",
	    "ssssii", name, issuer_of(req), conversation, terminal, port,
	    req->now + PREVIEW_LIFE_MS);

	char_auto *evicted = sql_string(
	    "SELECT name FROM preview ORDER BY key DESC LIMIT 1 OFFSET ?", "i",
	    (int64_t)PREVIEWS_MAX);
	sql_run("DELETE FROM preview WHERE name = ?", "s", evicted);

	json_t *preview = load(req, name, err);
	if (preview == NULL)
		return -1;
	return reply_take(req,
	    json_pack("{s:o,s:s*}", "preview", preview, "evicted", evicted));
}

int
preview_list(struct request *req, struct error *err)
{
	stmt_auto *q = sql_bind(
	    SELECT_PREVIEW " ORDER BY key", "si", issuer_of(req), req->now);
	json_t *items = json_array();

	while (sql_row(q))
		json_array_append_new(items, sql_row_json(q));
	return reply_take(req, json_pack("{s:o}", "items", items));
}

int
preview_get(struct request *req, struct error *err)
{
	json_t *preview = load(req, json_get_string(req->params, "name"), err);

	return preview != NULL ? reply_take(req, preview) : -1;
}

int
preview_close(struct request *req, struct error *err)
{
	const char *name = json_get_string(req->params, "name");
	json_auto_t *preview = load(req, name, err);

	if (preview == NULL)
		return -1;
	sql_run("DELETE FROM preview WHERE name = ?", "s", name);
	return 0;
}

/* A conversation may have several, and a server is a job. */
static const struct process *
toolbox_of(int64_t owner)
{
	const struct process *p, *found = NULL;

	TAILQ_FOREACH (p, &processes, entry)
		if (p->role == ROLE_TOOLBOX && p->current &&
		    strtoll(p->name, NULL, 10) == owner &&
		    strstr(p->name, "." MCP_TOOLBOX) == NULL &&
		    (found == NULL || (p->has_jobs && !found->has_jobs)))
			found = p;
	return found;
}

int
preview_visit(struct request *req, struct error *err)
{
	json_auto_t *preview = load(
	    req, json_get_string(req->params, "name"), err);

	if (preview == NULL)
		return -1;

	error_auto absent = { 0 };
	int64_t owner = owner_of(preview, &absent);
	const struct process *p = owner != 0 ? toolbox_of(owner) : NULL;
	if (p == NULL)
		return fail(err, ERR_GONE, "its toolbox is not running");
	visitor_admit_take(req,
	    json_pack("{s:s,s:i,s:I}", "name", p->name, "existing", 1, "dial",
		json_get_integer(preview, "port")));
	return 0;
}
