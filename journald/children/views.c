#include "journald/children/views.h"
#include "common/alloc.h"
#include "common/text.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/conversations.h"

#define LISTED_MAX 100
#define REQUEST_ID_MAX 256

int
views_reply_page(struct request *req, sqlite3_stmt *q, const char *const *names)
{
	while (sql_row(q)) {
		int64_t key = sqlite3_column_int64(q, 0);
		json_auto_t *child = child_describe(key, req->now, names);

		child_scan_report(child, NULL);

		char_auto *text = json_text(child);
		struct part part = part_of_string(text);
		if (reply_part(req, &part))
			return reply_take(req, json_pack("{s:I}", "next", key));
	}
	return 0;
}

int
subagent_list(struct request *req, struct error *err)
{
	struct conversation c;

	if (conversation_find_live(
		json_get_string(req->params, "id") ?: "", &c, err) < 0)
		return -1;

	stmt_auto *q = sql_bind(
	    "SELECT conversation FROM (SELECT conversation FROM child"
	    " WHERE parent = ? ORDER BY conversation DESC LIMIT ?)"
	    " WHERE conversation > ? ORDER BY conversation",
	    "ibi", c.key, LISTED_MAX, json_get_integer(req->params, "after"));
	return views_reply_page(req, q,
	    (const char *[]){ "id", "type", "name", "description", "status",
		"background", "depth", "startedAt", "endedAt", "toolCallCount",
		"oneShot", "usage", "report", NULL });
}

int
subagent_tree(struct request *req, struct error *err)
{
	const char *id = json_get_string(req->params, "id");
	int64_t after = json_get_integer(req->params, "after");
	struct conversation c;

	if (id != NULL && conversation_find_live(id, &c, err) < 0)
		return -1;

	stmt_auto *q = id != NULL ?
	    sql_bind(
		"WITH RECURSIVE below (key) AS (VALUES (?1) UNION ALL"
		" SELECT conversation FROM below JOIN child ON parent = key)"
		" SELECT key FROM below WHERE key > max(?1, ?2) ORDER BY key",
		"ii", c.key, after) :
	    sql_bind("SELECT conversation FROM child WHERE conversation > ? AND"
		     " root IN (SELECT root FROM (SELECT root FROM child"
		     "  ORDER BY conversation DESC LIMIT ?)"
		     "  UNION SELECT root FROM child WHERE ended_at IS NULL)"
		     " ORDER BY conversation",
		"ib", after, LISTED_MAX);
	return views_reply_page(req, q,
	    (const char *[]){ "id", "parentId", "agentName", "type", "name",
		"description", "status", "model", "depth", "startedAt",
		"elapsedMs", "toolCallCount", "usage", "question", "workspace",
		"oneShot", NULL });
}

static int
reply_status(struct request *req, const struct child *c, const char *mode)
{
	reply_take(req, json_pack("{s:b,s:s*}", "ok", true, "mode", mode));
	return reply_take(req, CHILD_DESCRIBE(c->key, req->now, "status"));
}

int
subagent_stop(struct request *req, struct error *err)
{
	struct child c;

	if (child_find(json_get_string(req->params, "id") ?: "", &c, err) < 0)
		return -1;
	if (!c.live)
		return fail(
		    err, ERR_CONFLICT, "that sub-agent has already ended");
	child_cancel(req, c.key, STOPPED_BY_USER);
	return reply_status(req, &c, NULL);
}

int
subagent_resume(struct request *req, struct error *err)
{
	const char *text, *request_id = NULL, *mode;
	struct child c;

	if (child_find(json_get_string(req->params, "id") ?: "", &c, err) < 0 ||
	    json_read(json_object_get(req->params, "body"), err, "{s:s,s?s!}",
		"message", &text, "requestId", &request_id) < 0)
		return -1;
	if (request_id != NULL &&
	    (*request_id == '\0' ||
		text_characters(request_id) > REQUEST_ID_MAX))
		return fail(err, ERR_INVALID,
		    "requestId must be text of 1 to %d characters",
		    REQUEST_ID_MAX);
	if ((mode = message_send(req, &c, text, request_id, err)) == NULL)
		return -1;
	return reply_status(req, &c, mode);
}
