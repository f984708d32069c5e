#include <string.h>

#include "common/alloc.h"
#include "common/sql.h"
#include "journald/import/marks.h"

#define NAME_BYTES 1024

int
import_mark(struct request *req, struct error *err)
{
	json_auto_t *states = json_pack("[s,s,s]", "none", "begun", "done");
	const char *name, *state = NULL;

	if (json_read(req->params, err, "{s:s,s?s!}", "name", &name, "state",
		&state) < 0)
		return -1;
	if (*name == '\0' || strlen(name) > NAME_BYTES)
		return fail(err, ERR_INVALID, "name must have 1 to %d bytes",
		    NAME_BYTES);
	if (state != NULL && !json_lists(states, state))
		return fail(
		    err, ERR_INVALID, "state must be none, begun or done");

	char_auto *old = sql_string(
	    "SELECT state FROM import_mark WHERE name = ?", "s", name);
	if (state != NULL)
		sql_run("REPLACE INTO import_mark VALUES (?, ?)", "ss", name,
		    state);
	return reply_take(req, json_pack("{s:s}", "state", old ?: "none"));
}
