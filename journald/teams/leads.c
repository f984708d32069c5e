#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/sql.h"
#include "journald/context.h"
#include "journald/teams/attachments.h"
#include "journald/teams/leads.h"
#include "journald/teams/reports.h"

#define RULES                                                                 \
	"# Leading your team\n\n"                                             \
	"muster_board shows your team's roles and types of task, and where "  \
	"each delegation stands. muster_delegate hands a task to a member, "  \
	"who sees nothing of this conversation. The task starts when your "   \
	"turn ends, so end your turn once you have delegated. Its report "    \
	"comes as a later message.\n\n"                                       \
	"- Take status from Muster, not from files.\n"                        \
	"- A report is a claim. Verify it before you rely on it.\n"           \
	"- Where a report names a branch, it is for you to merge that.\n"     \
	"- Restart work that the user has stopped only with their consent.\n" \
	"- Only the user can give a member a permission."

bool
lead_is(int64_t conversation)
{
	return sql_number(
	    "SELECT 1 FROM conversation JOIN team ON lead = agent WHERE key = ?"
	    " AND kind = 'user' AND settings ->> 'leadMode' IS NOT 0",
	    "i", conversation);
}

void
lead_instruct(json_t *config)
{
	const char *own = json_get_string(config, "systemPrompt") ?: "";

	json_object_set_new(config, "systemPrompt",
	    json_pack("s++", own, *own != '\0' ? "\n\n" : "", RULES));
}

/* Those under way, or else the latest. */
char *
lead_status(int64_t conversation)
{
	if (!lead_is(conversation))
		return NULL;

	buffer_auto *text = evbuffer_new();
	stmt_auto *q = sql_bind(
	    "SELECT id, agent_name, task, d.status, d.ended_at NOT NULL"
	    " FROM delegation d JOIN conversation ON key = conversation"
	    " WHERE lead = ? ORDER BY d.ended_at NOT NULL, accepted_at DESC",
	    "i", conversation);
	int shown = 0;

	buffer_add_string(text, "[Status from Muster, not from the user]\n");
	for (; sql_row(q) && (shown == 0 || !sqlite3_column_int(q, 4)); shown++)
		evbuffer_add_printf(text, "%s, %s, \"%s\": %s\n",
		    sql_text(q, 0), sql_text(q, 1), sql_text(q, 2),
		    sql_text(q, 3));
	evbuffer_add_printf(text, "%sReports waiting: %lld",
	    shown == 0 ? "Nothing has been delegated.\n" : "",
	    (long long)reports_waiting(conversation));
	return buffer_string(text);
}

char *
lead_hear(struct request *req, int64_t conversation, const char *origin,
    const struct part *entry)
{
	char_auto *status = lead_status(conversation);

	if (status == NULL)
		return NULL;
	if (strcmp(origin, "user") == 0) {
		sql_run("UPDATE conversation SET delegated = 0 WHERE key = ?",
		    "i", conversation);
		attachments_save_images(conversation, entry);
	}

	json_auto_t *note = json_pack(
	    "{s:s,s:s}", "type", "note", "text", status);
	context_append_take(conversation, json_incref(note));
	return json_text(note);
}
