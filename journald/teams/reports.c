#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/children/progress.h"
#include "journald/children/scan.h"
#include "journald/conversations.h"
#include "journald/notifications.h"
#include "journald/projects/references.h"
#include "journald/teams/board.h"
#include "journald/teams/reports.h"

static int64_t
lead_of(int64_t executor)
{
	return sql_number("SELECT lead FROM delegation WHERE conversation = ?",
	    "i", executor);
}

int64_t
reports_waiting(int64_t lead)
{
	return sql_number("SELECT count(*) FROM delegation d WHERE lead = ? "
			  "AND " REPORT_WAITS,
	    "i", lead);
}

static char *
summary_of(const json_t *d)
{
	return xasprintf("%s, %s, \"%s\": %s", json_get_string(d, "session"),
	    json_get_string(d, "role"), json_get_string(d, "task"),
	    json_get_string(d, "status"));
}

void
executor_note(struct request *req, int64_t executor, const char *fmt, ...)
{
	int64_t lead = lead_of(executor);
	va_list ap;

	if (lead == 0)
		return;
	va_start(ap, fmt);
	char_auto *news = xvasprintf(fmt, ap);
	va_end(ap);

	json_auto_t *d = board_entry(executor, req->now);
	char_auto *line = xasprintf("%s, \"%s\": %s",
	    json_get_string(d, "role"), json_get_string(d, "task"), news);
	char_auto *text = report_scan(line, NULL);
	json_auto_t *event = json_pack("{s:s,s:O,s:s}", "type",
	    "delegation_note", "session", json_object_get(d, "session"), "text",
	    line);
	progress_tell_parent(req, lead, event);
	notification_add(req,
	    &(struct notification){ lead, .preview = line, .text = text,
		.note = conversation_live_turn(lead) == 0 ? event : NULL,
		.quiet = true });
}

static char *
body_of(const json_t *d, const json_t *finished)
{
	char_auto *said = report_scan(
	    json_get_string(finished, "report"), NULL);
	char_auto *summary = summary_of(d);
	char_auto *line = report_scan(summary, NULL);

	return xasprintf("<delegation-report>\n<summary>%s%s</summary>\n"
			 "<result>\n%s\n</result>\n</delegation-report>",
	    line,
	    json_get_bool(d, "supplemental") ? ", after the user took it up" :
					       "",
	    said);
}

/* A reply that is too long for a reference is still in the report. */
static json_t *
reference_to_reply(struct request *req, int64_t executor, const json_t *d)
{
	error_auto err = { 0 };
	char_auto *id = json_get_equals(d, "status", "done") ?
	    reference_capture(req, executor, lead_of(executor), &err) :
	    NULL;

	return json_string(id);
}

void
executor_report(struct request *req, int64_t executor, json_t *finished)
{
	int64_t lead = lead_of(executor);

	if (!sql_run("UPDATE delegation SET owed = 0 WHERE conversation = ?"
		     " AND owed AND ended_at NOT NULL",
		"i", executor))
		return;
	if (sql_number("SELECT status IN ('archived', 'deleted')"
		       " FROM conversation WHERE key = ?",
		"i", lead)) {
		const char *text = "The report was dropped, as the lead's "
				   "conversation is archived.";
		json_auto_t *note = json_pack(
		    "{s:s,s:s}", "type", "delegation_note", "text", text);

		notification_add(req,
		    &(struct notification){ executor, .preview = text,
			.text = text, .note = note, .quiet = true });
		return;
	}

	json_auto_t *d = board_entry(executor, req->now);
	char_auto *summary = summary_of(d);
	char_auto *text = body_of(d, finished);
	json_auto_t *origin = json_pack("{s:s,s:O,s:s,s:O,s:o*}", "type",
	    "report", "session", json_object_get(d, "session"), "reportId",
	    uuid_new().text, "status", json_object_get(d, "status"),
	    "referenceId", reference_to_reply(req, executor, d));
	notification_add(req,
	    &(struct notification){
		lead, executor, summary, text, finished, .note = origin });
}
