#include "journald/steps.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/children/life.h"
#include "journald/children/progress.h"
#include "journald/context.h"
#include "journald/engines/turns.h"
#include "journald/events.h"
#include "journald/inbox.h"
#include "journald/leases.h"
#include "journald/turns.h"

/* Far above an honest turn's, whose text is merged as it comes faster. */
#define TURN_EVENTS_MAX 2000000

/* Bodies are spliced into clients' frames unparsed, so they must be whole. */
static int
check_bodies(struct request *req, const struct lease *l, struct error *err)
{
	for (size_t i = 0; i < req->nparts; i++)
		if (!req->parts[i].blob &&
		    !sql_number(
			"SELECT json_valid(CAST(coalesce(?, ?) AS TEXT))", "p",
			&req->parts[i]))
			return fail(err, ERR_INVALID, "a body is not JSON");
	return blobs_keep(req, l->conversation, err);
}

static int
append_events(
    struct request *req, const struct lease *l, size_t first, struct error *err)
{
	for (size_t i = first; i < req->nparts; i++)
		if (events_append(req, l->conversation, l->turn, "event",
			&req->parts[i]) -
			l->first_seq >
		    TURN_EVENTS_MAX)
			return fail(err, ERR_INVALID,
			    "a turn is limited to %d events", TURN_EVENTS_MAX);
	return 0;
}

int
step_append(struct request *req, struct error *err)
{
	int64_t output = json_get_integer(req->params, "output");
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0 ||
	    check_bodies(req, &l, err) < 0 ||
	    append_events(req, &l, 0, err) < 0)
		return -1;
	engine_note_progress(req, l.turn);
	if (output > 0)
		sql_run("UPDATE open_call SET output = ? WHERE turn = ? AND "
			"started",
		    "ii", output, l.turn);
	return 0;
}

static int
track_calls(struct request *req, const struct lease *l, struct error *err)
{
	const char *starts = json_get_string(req->params, "starts");
	const char *closes = json_get_string(req->params, "closes");
	json_t *call;
	size_t i;

	json_array_foreach (json_object_get(req->params, "opens"), i, call)
		sql_run(
		    "INSERT INTO open_call (turn, id, name) VALUES (?, ?, ?)",
		    "iss", l->turn, json_get_string(call, "id"),
		    json_get_string(call, "name"));
	if (starts != NULL &&
	    !sql_run(
		"UPDATE open_call SET started = 1"
		" WHERE turn = ? AND id = ? AND NOT started AND NOT waiting",
		"is", l->turn, starts))
		return fail(err, ERR_CONFLICT, "that call cannot start");
	if (starts != NULL)
		progress_count_call(req, l->conversation, starts);
	if (closes != NULL &&
	    !sql_run("DELETE FROM open_call WHERE turn = ? AND id = ?", "is",
		l->turn, closes))
		return fail(err, ERR_CONFLICT, "that call is not open");
	return 0;
}

int
step_commit(struct request *req, struct error *err)
{
	size_t entries = (size_t)json_get_integer(req->params, "entries");
	int64_t floor = json_get_integer(req->params, "floor");
	struct lease l;

	if (entries > req->nparts)
		return fail(err, ERR_INVALID, "a step lacks its entries");
	if (lease_check(req, req->from->instance, &l, err) < 0 ||
	    check_bodies(req, &l, err) < 0 || track_calls(req, &l, err) < 0)
		return -1;
	for (size_t i = 0; i < entries; i++)
		context_append(l.conversation, &req->parts[i]);
	if (append_events(req, &l, entries, err) < 0)
		return -1;
	sql_run("UPDATE lease SET deaths = 0, calling = 0"
		" WHERE turn = ? AND (deaths OR calling)",
	    "i", l.turn);
	if (json_object_get(req->params, "child") != NULL)
		child_note_step(
		    l.conversation, json_object_get(req->params, "child"));
	if (floor > 0)
		sql_run("UPDATE conversation SET floor = ? WHERE key = ?", "ii",
		    floor, l.conversation);
	if (json_get_bool(req->params, "boundary"))
		inbox_take_steering(req, &l);
	return 0;
}

int
step_finish(struct request *req, struct error *err)
{
	const char *reason = json_get_string(req->params, "failure");
	struct lease l;

	if (lease_check(req, req->from->instance, &l, err) < 0)
		return -1;
	if (reason != NULL &&
	    sql_number(
		"SELECT 1 FROM input WHERE conversation = ? AND id IS NULL",
		"i", l.conversation)) {
		turn_fail_run(req, l.conversation, l.turn, reason);
		inbox_take_next(req, &l);
		return lease_release(req, err);
	}
	if (json_get_bool(req->params, "retryable"))
		sql_run(
		    "UPDATE turn SET retryable = 1 WHERE key = ?", "i", l.turn);
	if (reason != NULL)
		turn_end(req, l.turn, OUTCOME_FAILED, reason);
	else if (!inbox_take_next(req, &l))
		turn_end(req, l.turn, OUTCOME_COMPLETED, NULL);
	return 0;
}
