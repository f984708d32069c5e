#include <string.h>

#include "common/alloc.h"
#include "common/embed.h"
#include "common/sql.h"
#include "common/text.h"
#include "common/workspace.h"
#include "journald/children/checkouts.h"
#include "journald/children/record.h"
#include "journald/children/report.h"
#include "journald/conversations.h"
#include "journald/errands.h"
#include "journald/leases.h"
#include "journald/projects/worktrees.h"
#include "journald/server.h"
#include "journald/turns.h"

#define REMARK_CHARACTERS 1000

/* checkout.sh says this last if it has removed the checkout. */
#define REMOVED "(removed)"

EMBED(checkout_script, "journald/children/checkout.sh");

/*
 * A row's state is wanted, opening, present, closing or kept. It has an errand
 * while it is opening or closing, and may still have one when wanted again.
 */

static bool
is_isolated(int64_t child)
{
	return sql_number("SELECT brief ->> 'isolation' NOT NULL FROM child"
			  " WHERE conversation = ?",
	    "i", child);
}

/* Relative to the data directory. */
static char *
place_of(int64_t child)
{
	stmt_auto *q = sql_bind(
	    "SELECT agent_name, id FROM conversation WHERE key = ?", "i",
	    child);

	if (!sql_row(q))
		return xstrdup(WORKTREES);

	char_auto *folder = agent_folder(sql_text(q, 0));
	return xasprintf(WORKTREES "/%s/%s", folder, sql_text(q, 1));
}

static void
add_mount(json_t *config, const char *path, bool read_only)
{
	json_t *mounts = json_array();

	json_array_extend(mounts, json_object_get(config, "mounts"));
	json_array_append_new(
	    mounts, json_sprintf("%s%s", path, read_only ? ":ro" : ""));
	json_object_set_new(config, "mounts", mounts);
}

/* The checkout borrows the objects of the parent's repository. */
void
checkout_configure(int64_t child, json_t *config)
{
	if (!is_isolated(child))
		return;

	char_auto *source = data_path(json_get_string(config, "workspace"));
	char_auto *place = place_of(child);
	worktree_restrict(config);
	add_mount(config, source, true);
	json_object_set_new(config, "workspace", json_string(place));
}

void
checkout_want(struct request *req, int64_t child, const json_t *parent)
{
	if (!is_isolated(child))
		return;

	char_auto *place = place_of(child);
	char_auto *config = json_text(parent);
	sql_run("INSERT INTO checkout SELECT key, agent, ?, 'wanted', NULL, ?"
		" FROM conversation WHERE key = ? ON CONFLICT DO UPDATE"
		" SET state = 'wanted', parent_config = excluded.parent_config",
	    "ssi", place, config, child);
	checkouts_review(req);
}

bool
checkout_is_open(int64_t child)
{
	return sql_number(
	    "SELECT state != 'kept' FROM checkout WHERE child = ?", "i", child);
}

int
checkout_require(int64_t child, struct error *err)
{
	if (is_isolated(child) &&
	    !sql_number("SELECT state IN ('present', 'kept') FROM checkout"
			" WHERE child = ?",
		"i", child))
		return fail(err, ERR_CONFLICT,
		    "its parent's checkout has been removed; resume the parent "
		    "first");
	return 0;
}

/* Children of its own may work in it, or borrow its objects. */
static bool
is_in_use(const char *place)
{
	return sql_number(
	    "SELECT 1 FROM child WHERE ended_at IS NULL"
	    " AND config ->> 'workspace' = ?1 UNION ALL SELECT 1"
	    " FROM checkout WHERE parent_config ->> 'workspace' = ?1",
	    "s", place);
}

static void
add_task(json_t *variables, int64_t child)
{
	stmt_auto *q = sql_bind("SELECT base, status = 'done', ended_at / 1000"
				" FROM delegation WHERE conversation = ?",
	    "i", child);

	if (!sql_row(q))
		return;
	json_array_append_new(
	    variables, json_sprintf("base=%s", sql_text(q, 0)));
	if (sqlite3_column_int(q, 1))
		json_array_append_new(
		    variables, json_sprintf("finished=%s", sql_text(q, 2)));
}

/* Its toolbox has the parent's mounts and workspace, and the agent's checkouts.
 */
static int64_t
send_errand(struct request *req, int64_t child, bool opens, struct error *err)
{
	stmt_auto *q = sql_bind(
	    "SELECT agent, place, parent_config FROM checkout WHERE child = ?",
	    "i", child);

	if (!sql_row(q))
		return fail(err, ERR_NOT_FOUND, "it has no checkout");

	const char *place = sql_text(q, 1), *id = strrchr(place, '/') + 1;
	json_auto_t *parent = sql_json(q, 2);
	char_auto *source = data_path(json_get_string(parent, "workspace"));
	char_auto *path = data_path(place);
	json_auto_t *config = json_pack("{s:s%,s:O*,s:[oooo]}", "workspace",
	    place, (size_t)(id - 1 - place), "mounts",
	    json_object_get(parent, "mounts"), "env",
	    json_sprintf("source=%s", source),
	    json_sprintf("checkout=%s", path),
	    json_sprintf("branch=muster/%s", id),
	    json_sprintf("step=%s",
		opens		     ? "open" :
		    is_in_use(place) ? "collect" :
				       "close"));
	add_task(json_object_get(config, "env"), child);
	add_mount(
	    config, source, opens || json_get_equals(parent, "tier", "plan"));
	return errand_start(req, sql_text(q, 0), config, checkout_script, err);
}

static void
opened(struct request *req, int64_t child, const char *failure)
{
	int64_t turn = conversation_live_turn(child);
	char_auto *why = xasprintf(
	    "its checkout cannot be made: %s", failure ?: "");

	sql_run("UPDATE checkout SET state = 'present' WHERE child = ?", "i",
	    child);
	if (turn != 0 && failure != NULL)
		turn_end(req, turn, OUTCOME_FAILED, why);
	else if (turn != 0)
		lease_wake(req, turn);
}

static void
closed(struct request *req, int64_t child, char *said, bool failed)
{
	char *removed = failed ? NULL : strstr(said, REMOVED);
	char_auto *place = sql_string("UPDATE checkout SET state = 'kept' "
				      "WHERE child = ? RETURNING place",
	    "i", child);
	char_auto *path = data_path(place ?: "");

	if (removed != NULL) {
		*removed = '\0';
		sql_run("DELETE FROM checkout WHERE child = ?", "i", child);
	}

	char_auto *remark = failed ?
	    xasprintf(
		"Its checkout stays at %s, as it could not be looked at: %s",
		path, said) :
	    text_trim(said);
	if (*remark != '\0')
		report_append(req, child, remark);
	report_send(req, child);
}

static void
step(struct request *req, int64_t child)
{
	error_auto err = { 0 };
	struct child c;
	bool opens = child_load(child, &c) && c.live;
	int64_t errand = send_errand(req, child, opens, &err);

	if (errand > 0)
		sql_run(
		    "UPDATE checkout SET errand = ?, state = ? WHERE child = ?",
		    "isi", errand, opens ? "opening" : "closing", child);
	else if (opens)
		opened(req, child, err.msg);
	else
		report_send(req, child);
}

/* One is not closed while a checkout that was made from it is being closed. */
void
checkouts_review(struct request *req)
{
	for (int64_t child = INT64_MAX;
	     (child = sql_number(
		  "SELECT max(child) FROM checkout k WHERE child < ?"
		  " AND errand IS NULL AND state != 'kept'"
		  " AND iif(child IN (SELECT conversation FROM child"
		  "  WHERE ended_at IS NULL), state = 'wanted', NOT EXISTS"
		  "  (SELECT 1 FROM checkout WHERE errand"
		  "  AND parent_config ->> 'workspace' = k.place))",
		  "i", child)) != 0;)
		step(req, child);
}

void
checkouts_reconsider(struct request *req)
{
	sql_run(
	    "UPDATE checkout SET state = 'present' WHERE state = 'kept'", "");
	checkouts_review(req);
}

void
checkouts_turn_ended(struct request *req, int64_t conversation)
{
	int64_t child = sql_number("UPDATE checkout SET errand = NULL WHERE "
				   "errand = ? RETURNING child",
	    "i", conversation);

	if (child == 0)
		return;

	char_auto *state = sql_string(
	    "SELECT state FROM checkout WHERE child = ?", "i", child);
	bool failed;
	char_auto *output = errand_finish(req, conversation, &failed);
	char_auto *said = text_preview(output, REMARK_CHARACTERS);
	if (state != NULL && strcmp(state, "opening") == 0)
		opened(req, child, failed ? said : NULL);
	else if (state != NULL && strcmp(state, "closing") == 0)
		closed(req, child, said, failed);
	checkouts_review(req);
}
