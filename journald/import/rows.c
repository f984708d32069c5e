#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/children/report.h"
#include "journald/context.h"
#include "journald/events.h"
#include "journald/import/drafts.h"
#include "journald/import/fields.h"
#include "journald/import/rows.h"
#include "journald/notifications.h"

struct row {
	struct request *req; /* its time is the row's */
	int64_t draft;
	json_t *fields;
	const struct part *body; /* or NULL */
};

static int
require_body(const struct row *r, struct error *err)
{
	return r->body != NULL ? 0 : fail(err, ERR_INVALID, "body is missing");
}

/* It is nearly always the latest, so the search is short. */
static int64_t
find_turn(const struct row *r, struct error *err)
{
	return sql_number("SELECT key FROM turn WHERE conversation = ?"
			  " AND id = ? ORDER BY key DESC LIMIT 1",
		   "is", r->draft, json_get_string(r->fields, "turnId")) ?:
	    fail(err, ERR_INVALID, "turnId must name an earlier turn row");
}

static int
add_turn(const struct row *r, struct error *err)
{
	const char *id, *origin;

	if (json_read(r->fields, err, "{s:s,s:s}", "id", &id, "origin",
		&origin) < 0 ||
	    field_choice("origin", origin, "user notification parent", err) < 0)
		return -1;
	sql_run("INSERT INTO turn (conversation, id, legacy, origin,"
		" first_position, first_seq, last_seq)"
		" VALUES (?, ?, 1, ?, 1, ?4 + 1, ?4)",
	    "issi", r->draft, id, origin, events_last_seq(r->draft));
	return 0;
}

static int
add_entry(const struct row *r, struct error *err)
{
	int64_t turn = find_turn(r, err);
	const char *kind;
	json_int_t seq;

	if (turn < 0 || require_body(r, err) < 0 ||
	    json_read(r->fields, err, "{s:s,s:I}", "kind", &kind, "seq", &seq) <
		0 ||
	    field_choice("kind", kind, "accepted event done error", err) < 0)
		return -1;
	if (events_append(r->req, r->draft, turn, kind, r->body) != seq)
		return fail(
		    err, ERR_INVALID, "seq must run from 1, with no gap");
	sql_run("UPDATE turn SET last_seq = ? WHERE key = ?", "ii", seq, turn);
	return 0;
}

static int
add_message(const struct row *r, struct error *err)
{
	int64_t turn = find_turn(r, err);
	const char *id, *role, *status;
	json_int_t ordinal, updated;

	if (turn < 0 ||
	    json_read(r->fields, err, "{s:s,s:s,s:s,s:I,s:I}", "id", &id,
		"role", &role, "status", &status, "ordinal", &ordinal,
		"updatedAt", &updated) < 0 ||
	    field_choice("role", role, "user assistant", err) < 0 ||
	    field_choice("status", status,
		"accepted completed cancelled failed interrupted", err) < 0 ||
	    field_count("ordinal", ordinal, err) < 0 ||
	    field_time("updatedAt", updated, err) < 0 ||
	    (strcmp(role, "user") == 0 && require_body(r, err) < 0))
		return -1;
	if (!sql_run("INSERT OR IGNORE INTO message"
		     " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		"iisissiip", r->draft, ordinal, id, turn, role, status,
		r->req->now, updated,
		r->body ?: &(struct part){ "", 0, false }))
		return fail(err, ERR_INVALID, "two messages have one ordinal");
	return 0;
}

static int
add_context(const struct row *r, struct error *err)
{
	int64_t before = context_length(r->draft);
	json_int_t through = 0;
	int searched = false;

	if (require_body(r, err) < 0 ||
	    json_read(r->fields, err, "{s?I,s?b}", "through", &through,
		"searched", &searched) < 0)
		return -1;
	if (through < 0 || through > before)
		return fail(
		    err, ERR_INVALID, "through must count earlier entries");
	context_append(r->draft, r->body);
	if (json_object_get(r->fields, "through") != NULL)
		sql_run("UPDATE conversation SET floor = ? WHERE key = ?", "ii",
		    through, r->draft);
	if (searched)
		sql_run("INSERT INTO unread_turn VALUES (NULL, ?, ?2, ?2, ?)",
		    "iii", r->draft, before + 1, r->req->now);
	return 0;
}

/* These two are quiet, as an import must set no agent to work. */
static int
add_report(const struct row *r, struct error *err)
{
	const char *id, *type, *description, *status, *report;
	json_t *event = json_object_get(r->fields, "event");

	if (json_read(event, err, "{s:s,s:s,s:s,s:s,s:s}", "subagentId", &id,
		"subagentType", &type, "description", &description, "status",
		&status, "report", &report) < 0)
		return -1;
	report_notify(
	    r->req, &(struct child){ .parent = r->draft }, event, true);
	return 0;
}

static int
add_remark(const struct row *r, struct error *err)
{
	const char *from, *text;

	if (json_read(
		r->fields, err, "{s:s,s:s}", "from", &from, "text", &text) < 0)
		return -1;
	if (strpbrk(from, "\"<>\n") != NULL)
		return fail(err, ERR_INVALID, "from must be a name or an id");
	report_remark(r->req, r->draft, from, text, "A sub-agent's message");
	return 0;
}

static int
add_row(struct request *req, int64_t draft, json_t *fields, struct error *err)
{
	static const struct {
		const char *type;
		int (*add)(const struct row *, struct error *);
	} types[] = {
		{ "entry", add_entry },
		{ "context", add_context },
		{ "message", add_message },
		{ "turn", add_turn },
		{ "report", add_report },
		{ "remark", add_remark },
	};
	struct request then = *req;
	json_int_t at, part = -1;

	if (json_read(fields, err, "{s:I,s?I}", "at", &at, "body", &part) < 0 ||
	    field_time("at", at, err) < 0)
		return -1;
	then.now = at;

	const struct row r = { &then, draft, fields,
		(size_t)part < req->nparts ? &req->parts[part] : NULL };
	for (size_t i = 0; i < nitems(types); i++)
		if (json_get_equals(fields, "type", types[i].type))
			return types[i].add(&r, err);
	return fail(err, ERR_INVALID, "its type is unknown");
}

int
import_rows(struct request *req, struct error *err)
{
	int64_t draft = draft_find(req, err);
	json_t *row;
	size_t i;

	if (draft < 0 || blobs_keep(req, draft, err) < 0)
		return -1;
	json_array_foreach (json_object_get(req->params, "rows"), i, row)
		if (add_row(req, draft, row, err) < 0)
			return fail(err, err->code, "row %zu: %s", i, err->msg);
	if (notifications_count(draft) > 2 * NOTIFICATIONS_MAX)
		return fail(err, ERR_INVALID,
		    "a conversation brings at most %d notifications",
		    2 * NOTIFICATIONS_MAX);
	hint_take(req, HINT_INDEX, NULL);
	return 0;
}
