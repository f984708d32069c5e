#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/calls.h"
#include "journald/children/progress.h"
#include "journald/children/record.h"
#include "journald/children/report.h"
#include "journald/children/scan.h"
#include "journald/children/workers.h"
#include "journald/inbox.h"
#include "journald/notifications.h"
#include "journald/teams/executors.h"
#include "journald/teams/reports.h"

static void
add_remark(int64_t key, const char *remark)
{
	sql_run("UPDATE child SET report = iif(report = '', '',"
		" report || char(10, 10)) || '[' || ? || ']' WHERE "
		"conversation = ?",
	    "si", remark, key);
}

void
report_conclude(int64_t key, const char *why)
{
	char_auto *said = sql_string(
	    "SELECT report FROM child WHERE conversation = ?", "i", key);

	if (why != NULL || said == NULL || text_blank(said))
		add_remark(key, why ?: "It finished without saying anything.");
}

void
report_append(struct request *req, int64_t key, const char *remark)
{
	struct child c;

	if (!child_load(key, &c) ||
	    sql_number(
		"SELECT instr(report, ?) FROM child WHERE conversation = ?",
		"si", remark, key))
		return;
	add_remark(key, remark);
	child_changed(req, key);
	if (sql_number("SELECT unreported FROM child WHERE conversation = ?",
		"i", key))
		return;

	json_auto_t *who = CHILD_DESCRIBE(key, req->now, "id");
	report_remark(req, c.parent, json_get_string(who, "id"), remark,
	    "News of a sub-agent's checkout");
}

void
report_remark(struct request *req, int64_t parent, const char *from,
    const char *remark, const char *preview)
{
	char_auto *scanned = report_scan(remark, NULL);
	char_auto *text = xasprintf(
	    "<subagent-message from=\"%s\">\n%s\n</subagent-message>", from,
	    scanned);

	notification_add(req,
	    &(struct notification){
		parent, .preview = preview, .text = text, .quiet = true });
}

static json_t *
call_result_of(const struct request *req, int64_t key)
{
	json_t *details = CHILD_DESCRIBE(key, req->now, "subagentId", "name",
	    "subagentType", "status", "usage", "toolCallCount", "elapsedMs",
	    "workspace", "report");
	json_t *labels = json_array();

	child_scan_report(details, labels);
	json_object_set_new(details, "scannerMatched", labels);

	const char *report = json_get_string(details, "report");
	json_t *result = json_get_equals(details, "status", "done") ?
	    call_result(false, "%s", report) :
	    call_result(false, "[Sub-agent %s ended with status %s.]\n\n%s",
		json_get_string(details, "subagentId"),
		json_get_string(details, "status"), report);
	json_object_del(details, "report");
	json_object_set_new(result, "details", details);
	return result;
}

void
report_notify(
    struct request *req, const struct child *c, json_t *event, bool quiet)
{
	const char *status = json_get_equals(event, "status", "done") ?
	    "completed" :
	    json_get_string(event, "status");
	char_auto *line = xasprintf(
	    "Agent \"%s\" %s", json_get_string(event, "description"), status);
	char_auto *summary = report_scan(line, NULL);
	char_auto *result = report_scan(json_get_string(event, "report"), NULL);
	char_auto *text = xasprintf(
	    "<task-notification>\n<task-id>%s</task-id>\n"
	    "<agent-name>%s</agent-name>\n<status>%s</status>\n"
	    "<summary>%s</summary>\n<result>\n%s\n</result>\n</"
	    "task-notification>",
	    json_get_string(event, "subagentId"),
	    json_get_string(event, "name") ?:
		json_get_string(event, "subagentType"),
	    status, summary, result);

	notification_add(req,
	    &(struct notification){
		c->parent, c->key, line, text, event, .quiet = quiet });
}

void
report_send(struct request *req, int64_t key)
{
	char_auto *call = sql_string(
	    "SELECT call FROM child WHERE conversation = ?", "i", key);
	bool quiet = sql_number(
	    "SELECT quiet FROM child WHERE conversation = ?", "i", key);
	struct child c;

	if (!sql_run("UPDATE child SET unreported = 0, call = NULL"
		     " WHERE conversation = ? AND unreported",
		"i", key) ||
	    !child_load(key, &c))
		return;

	json_auto_t *event = CHILD_DESCRIBE(key, req->now, "subagentId", "name",
	    "subagentType", "description", "status", "report", "usage",
	    "toolCallCount", "startedAt", "endedAt");
	bool interrupted = json_get_equals(event, "status", "interrupted");

	json_object_set_new(event, "type", json_string("subagent_finished"));
	if (interrupted)
		json_object_set_new(event, "toolCallCount", json_integer(0));
	progress_tell_parent(req, c.parent, event);

	/* The turn that waited for an interrupted child is over, too. */
	if (call != NULL && !interrupted &&
	    call_resolve_take(req, c.launcher, call, call_result_of(req, key)))
		return;
	if (call != NULL)
		call_resolve_take(req, c.launcher, call,
		    call_result(true,
			"The server stopped while the sub-agent ran. "
			"A notification follows."));
	if (executor_is(key))
		executor_report(req, key, event);
	else
		report_notify(req, &c, event, quiet);
	if (interrupted)
		return;
	workers_review(req, c.parent);
	inbox_advance(req, c.parent);
}
