#include <string.h>

#include "common/alloc.h"
#include "common/rules.h"
#include "common/sql.h"
#include "journald/calls.h"
#include "journald/children/messages.h"
#include "journald/children/spawn.h"
#include "journald/children/workers.h"
#include "journald/notes.h"
#include "journald/outputs.h"
#include "journald/requests.h"
#include "journald/schedules/tool.h"
#include "journald/search/query.h"
#include "journald/tasks.h"
#include "journald/teams/board.h"
#include "journald/teams/delegations.h"
#include "journald/tools.h"

/* agentd/tools/ describes them to models. */
static const struct {
	const char *name;
	tool_fn *run;
} tools[] = {
	{ "ask_user", request_ask_user },
	{ "read_output", output_show },
	{ "agent", spawn_agent },
	{ "send_message", message_send_tool },
	{ "ask_orchestrator", question_ask },
	{ "spawn_worker", workers_spawn },
	{ "wait_workers", workers_wait },
	{ "send_to_worker", workers_send },
	{ "check_workers", workers_check },
	{ "muster_board", board_tool },
	{ "muster_delegate", delegation_accept },
	{ "muster_interrupt", delegation_interrupt },
	{ "task", tasks_replace },
	{ "schedule", schedule_tool },
	{ "save_memory", note_save },
	{ "recall_memory", note_recall },
	{ "forget_memory", note_forget },
	{ "search_conversations", search_for_model },
};

json_t *
tool_run(struct request *req, const char *name, const struct tool_use *use)
{
	error_auto err = { 0 };
	json_auto_t *config = lease_config(use->lease.turn);
	size_t i = 0;

	while (i < nitems(tools) && strcmp(name, tools[i].name) != 0)
		i++;
	if (i == nitems(tools))
		return call_result(
		    true, "This server has no tool of that name.");
	if (rules_judge(config, name) == RULING_DENY)
		return call_result(true, "This agent is denied that tool.");
	sql_run("SAVEPOINT tool", "");

	json_t *result = tools[i].run(req, use, &err);
	if (err.code != ERR_NONE) {
		sql_run("ROLLBACK TO tool", "");
		result = result ?: call_result(true, "%s: %s", name, err.msg);
	}
	sql_run("RELEASE tool", "");
	return result;
}

/* Models fill in what they mean to leave out. */
json_t *
tool_input(const struct tool_use *use)
{
	const char *name;
	json_t *value;
	void *next;

	json_object_foreach_safe (use->input, next, name, value)
		if (json_is_null(value) ||
		    (json_is_string(value) && json_string_length(value) == 0))
			json_object_del(use->input, name);
	return use->input;
}
