#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/blobs.h"
#include "journald/channels/holders.h"
#include "journald/channels/outbox.h"
#include "journald/children/checkouts.h"
#include "journald/children/life.h"
#include "journald/inbox.h"
#include "journald/leases.h"
#include "journald/oneoffs.h"
#include "journald/processes.h"
#include "journald/recovery.h"
#include "journald/relay.h"
#include "journald/search/volumes.h"
#include "journald/server.h"
#include "journald/turns.h"

static void
forget(struct request *req, int64_t instance, const char *reason)
{
	leases_orphan(req, instance, reason);
	turns_cancel_where(req, NULL, instance);
	oneoffs_forget(req, instance);
	holders_forget(req, instance);
	relay_forget(req, instance);
	blobs_drop_unkept(instance);
	sql_run("DELETE FROM sender WHERE instance = ?", "i", instance);
}

static void
begin_boot(struct request *req)
{
	oneoffs_forget(req, 0);
	holders_forget(req, 0);
	relay_forget(req, 0);
	if (!sql_number("SELECT value IS ? FROM meta WHERE key = 'file'", "s",
		server.file))
		outbox_doubt_all();
	sql_run("REPLACE INTO meta VALUES ('file', ?)", "s", server.file);

	int64_t last = sql_number("SELECT max(turn) FROM lease", "");

	children_interrupt(req);
	for (int64_t turn;
	     (turn = sql_number(
		  "SELECT turn FROM lease WHERE turn <= ? AND NOT " LEASE_LASTS,
		  "i", last)) != 0;)
		turn_end(req, turn, OUTCOME_INTERRUPTED,
		    "the server stopped during this turn");
	sql_run("DELETE FROM stopped_agent", "");
	checkouts_reconsider(req);
	sql_run("UPDATE agent SET restarts = 0, retired = 0, hurried = 0 WHERE "
		"restarts",
	    "");
	sql_run("REPLACE INTO meta VALUES ('boot', ?)", "s", server.boot);
}

int
recover_start(struct request *req, struct error *err)
{
	bool cold = !sql_number(
	    "SELECT value = ? FROM meta WHERE key = 'boot'", "s", server.boot);

	if (cold)
		begin_boot(req);
	/* Whoever holds a lease or left a blob has sent a batch. */
	for (int64_t sender = 0;
	     (sender = sql_number("SELECT min(instance) FROM sender"
				  " WHERE instance > ?",
		  "i", sender)) != 0;)
		if (cold || process_find(sender) == NULL)
			forget(
			    req, sender, "it died while the journal was down");
	inbox_advance_all(req);
	if (volumes_are_behind())
		hint_take(req, HINT_INDEX, NULL);
	if (sql_number("SELECT 1 FROM purge", ""))
		hint_take(req, HINT_PURGE, NULL);
	hint_take(req, HINT_DUE, NULL);
	hint_take(req, HINT_PROCESSES, NULL);
	hint_take(req, HINT_SCHEDULE, NULL);
	return 0;
}

int
recover_exit(struct request *req, struct error *err)
{
	int64_t instance = json_get_integer(req->params, "instance");
	const char *name = json_get_string(req->params, "name");
	const char *reason = json_get_string(req->params, "reason");

	forget(req, instance, reason);
	if (name != NULL && reason != NULL) {
		char_auto *agent = xstrndup(name, strcspn(name, "."));

		sql_run("UPDATE agent SET restarts = restarts + 1 WHERE id = ?",
		    "s", agent);
		if (!json_get_bool(req->params, "served"))
			leases_start_failed(req, name, reason);
	}
	hint_take(req, HINT_SCHEDULE, NULL);
	return 0;
}

int
recover_close(struct request *req, struct error *err)
{
	children_interrupt(req);
	for (int64_t turn;
	     (turn = sql_number(
		  "SELECT turn FROM lease WHERE NOT " LEASE_LASTS, "")) != 0;)
		turn_end(req, turn, OUTCOME_CANCELLED, NULL);
	hint_take(req, HINT_SCHEDULE, NULL);
	return 0;
}
