#include "journald/import/lineage.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/conversations.h"
#include "journald/import/fields.h"

/* Trees of children are walked by recursion. */
#define DEPTH_MAX 64

static bool
are_names(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!json_is_string(json_array_get(list, i)))
			return false;
	return json_is_array(list);
}

static char *
read_wish(json_t *given, struct error *err)
{
	const char *prompt, *model = NULL;
	json_t *tools, *types = NULL;
	json_int_t calls = 0;

	if (json_read(given, err, "{s:o,s:s,s?s,s?I,s?o!}", "tools", &tools,
		"systemPrompt", &prompt, "model", &model, "maxCalls", &calls,
		"types", &types) < 0 ||
	    field_count("maxCalls", calls, err) < 0)
		return NULL;
	if (are_names(tools) && (types == NULL || are_names(types)))
		return json_text(given);
	fail(err, ERR_INVALID, "tools and types must be arrays of strings");
	return NULL;
}

static char *
read_brief(json_t *given, struct error *err)
{
	const char *type, *description, *prompt, *isolation = "worktree";
	int background, one_shot;

	if (json_read(given, err, "{s:s,s:s,s:s,s:b,s:b,s?s!}", "type", &type,
		"description", &description, "prompt", &prompt, "background",
		&background, "oneShot", &one_shot, "isolation",
		&isolation) < 0 ||
	    field_choice("isolation", isolation, "worktree", err) < 0)
		return NULL;
	return json_text(given);
}

static int
record_run(int64_t key, json_t *run, struct error *err)
{
	json_int_t started, ended, calls, input, output;
	const char *status, *model, *report;

	if (json_read(run, err, "{s:s,s:s,s:s,s:I,s:I,s:I,s:I,s:I!}", "status",
		&status, "model", &model, "report", &report, "startedAt",
		&started, "endedAt", &ended, "toolCallCount", &calls,
		"inputTokens", &input, "outputTokens", &output) < 0 ||
	    field_choice("status", status,
		"done failed cancelled interrupted max_turns", err) < 0 ||
	    field_time("startedAt", started, err) < 0 ||
	    field_time("endedAt", ended, err) < 0 ||
	    field_count("toolCallCount", calls, err) < 0 ||
	    field_count("inputTokens", input, err) < 0 ||
	    field_count("outputTokens", output, err) < 0)
		return -1;
	sql_run("UPDATE child SET status = ?, config = json_object('model', ?),"
		" report = ?, started_at = ?, ended_at = ?, tool_calls = ?,"
		" input_tokens = ?, output_tokens = ? WHERE conversation = ?",
	    "sssiiiiii", status, model, report, started, ended, calls, input,
	    output, key);
	return 0;
}

int
lineage_import(int64_t key, json_t *child, struct error *err)
{
	const char *parent_id, *turn_id, *name = NULL;
	json_t *given_brief, *given_wish, *run;
	struct conversation parent;

	if (json_read(child, err, "{s:s,s:s,s?s,s:o,s:o,s:o!}",
		"parentConversationId", &parent_id, "parentTurnId", &turn_id,
		"name", &name, "brief", &given_brief, "wish", &given_wish,
		"run", &run) < 0 ||
	    conversation_find_live(parent_id, &parent, err) < 0)
		return -1;

	int64_t turn = sql_number(
	    "SELECT key FROM turn WHERE conversation = ? AND id = ?", "is",
	    parent.key, turn_id);
	/* Being older, a parent cannot be its own descendant. */
	if (turn == 0 || parent.key >= key)
		return fail(err, ERR_CONFLICT,
		    "the turn that started this sub-agent is not here");

	char_auto *brief = read_brief(given_brief, err);
	char_auto *wish = brief != NULL ? read_wish(given_wish, err) : NULL;
	if (wish == NULL)
		return -1;
	if (sql_number("INSERT INTO child (conversation, parent, root, depth,"
		       " run, name, brief, wish) SELECT ?1, ?2,"
		       " coalesce(max(root), ?2), coalesce(max(depth), 0) + 1,"
		       " ?3, ?4, ?5, ?6 FROM child WHERE conversation = ?2"
		       " RETURNING depth",
		"iiisss", key, parent.key, turn, name, brief, wish) > DEPTH_MAX)
		return fail(err, ERR_INVALID,
		    "a sub-agent is at most %d levels deep", DEPTH_MAX);
	return record_run(key, run, err);
}
