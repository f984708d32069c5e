#include "journald/errands.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/context.h"
#include "journald/turns.h"

#define TIMEOUT_SECONDS 600

/* The context begins as if a model had made the call, in its one round. */
int64_t
errand_start(struct request *req, const char *agent, json_t *config,
    const char *command, struct error *err)
{
	if (sql_number("SELECT 1 FROM stopped_agent WHERE id = ?", "s", agent))
		return fail(
		    err, ERR_STOPPED, "the agent is disabled or deleted");

	int64_t conversation = oneoff_create(req, agent, 0, err);
	if (conversation < 0)
		return -1;
	context_append_take(conversation,
	    json_pack(
		"{s:s,s:[{s:s}]}", "type", "setup", "tools", "name", "bash"));
	context_append_take(conversation,
	    json_pack("{s:s,s:[{s:s,s:s,s:s,s:{s:s,s:i}}]}", "type",
		"assistant", "blocks", "type", "tool_call", "id", "errand",
		"name", "bash", "input", "command", command, "timeout",
		TIMEOUT_SECONDS));
	json_object_set_new(config, "maxRounds", json_integer(1));
	json_object_del(config, "engine");
	turn_begin_oneoff(req, conversation, config);
	sql_run("INSERT INTO open_call (turn, id, name) SELECT turn, 'errand', "
		"'bash'"
		" FROM lease WHERE conversation = ?",
	    "i", conversation);
	return conversation;
}

char *
errand_finish(struct request *req, int64_t conversation, bool *failed)
{
	char_auto *text = sql_string(
	    "SELECT body FROM context WHERE conversation = ?"
	    " AND CAST(body AS TEXT) ->> 'type' = 'tool_result'",
	    "i", conversation);
	json_auto_t *result = json_loads(text ?: "{}", 0, NULL);
	const char *output = json_get_string(result, "content");

	*failed = output == NULL || json_get_bool(result, "isError");
	oneoff_erase(req, conversation);
	return xstrdup(output ?: "it gave no result");
}
