#include <ctype.h>
#include <string.h>

#include "common/agent_type.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/id.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/calls.h"
#include "journald/children/caps.h"
#include "journald/children/life.h"
#include "journald/children/messages.h"
#include "journald/children/spawn.h"
#include "journald/children/toolset.h"
#include "journald/teams/executors.h"

#define NAME_BYTES_MAX 64
#define DESCRIPTION_CHARACTERS 200

static bool
is_name(const char *name)
{
	for (const char *c = name; *c != '\0'; c++)
		if (!isalnum((unsigned char)*c) &&
		    (c == name || (*c != '-' && *c != '_')))
			return false;
	return strlen(name) <= NAME_BYTES_MAX;
}

static int
check_order(const struct tool_use *use, const struct order *o,
    const json_t *config, struct error *err)
{
	long long spawned = sql_number(
	    "SELECT count(*) FROM child WHERE run = ? AND NOT " IS_EXECUTOR,
	    "i", use->lease.turn);

	if (text_blank(o->prompt) || text_blank(o->description))
		return fail(err, ERR_INVALID,
		    "the task and its description must not be blank");
	if (o->name != NULL && !is_name(o->name))
		return fail(err, ERR_INVALID,
		    "a name is up to %d letters, digits, dashes and "
		    "underscores, "
		    "and starts with a letter or digit",
		    NAME_BYTES_MAX);
	if (spawned >= child_cap(config, CAP_PER_TURN))
		return fail(err, ERR_CONFLICT,
		    "this turn has started its limit of %lld sub-agents "
		    "(maxPerTurn)",
		    spawned);
	return 0;
}

static json_t *
system_prompt(const json_t *type)
{
	const json_t *skills = json_object_get(type, "skills");
	buffer_auto *text = evbuffer_new();

	buffer_add_string(text, json_get_string(type, "prompt") ?: "");
	for (size_t i = 0; i < json_array_size(skills); i++)
		evbuffer_add_printf(text, "%s%s",
		    i > 0 ? ", " : "\n\nBegin by loading these skills: ",
		    json_string_value(json_array_get(skills, i)));
	return json_clean_string(buffer_bytes(text), evbuffer_get_length(text));
}

static char *
wish_of(const struct request *req, const struct order *o, const json_t *type)
{
	json_auto_t *listed = json_pack("{s:O*}", "tools", o->tools);
	json_auto_t *wish = json_pack("{s:o,s:o,s:s*,s:I,s:o*}", "tools",
	    toolset_choose(o->tools != NULL ? listed : type,
		json_object_get(req->params, "offered")),
	    "systemPrompt", system_prompt(type), "model",
	    o->model ?: json_get_string(type, "model"), "maxCalls",
	    json_get_integer(type, "maxTurns"), "types", toolset_types(type));

	return json_text(wish);
}

static int64_t
create(struct request *req, const struct tool_use *use, const struct order *o,
    const json_t *type)
{
	char_auto *title = text_preview(o->description, DESCRIPTION_CHARACTERS);
	char_auto *id = xasprintf("sub_%s", ulid_new(req->now).text);
	json_auto_t *info = json_pack("{s:O,s:s,s:s,s:b,s:b,s:s*}", "type",
	    json_object_get(type, "name"), "description", title, "prompt",
	    o->prompt, "background", o->background, "oneShot",
	    json_get_bool(type, "oneShot"), "isolation",
	    o->isolated ? "worktree" : NULL);
	char_auto *brief = json_text(info);
	char_auto *wish = wish_of(req, o, type);
	int64_t key = sql_number(
	    "INSERT INTO conversation (id, kind, agent, agent_name, title,"
	    " created_at, updated_at, place, settings)"
	    " SELECT ?1, 'subagent', a.id, name, ?2, ?3, ?3, place, settings"
	    " FROM conversation JOIN agent a ON a.id = agent WHERE key = ?4"
	    " RETURNING key",
	    "ssii", id, title, req->now, use->lease.conversation);

	sql_run(
	    "INSERT INTO child (conversation, parent, root, depth, run, name,"
	    " ended_at, brief, wish) SELECT ?1, ?2, coalesce(max(root), ?2),"
	    " coalesce(max(depth), 0) + 1, ?3, ?4, ?5, ?6, ?7 FROM child"
	    " WHERE conversation = ?2",
	    "iiisiss", key, use->lease.conversation, use->lease.turn, o->name,
	    req->now, brief, wish);
	return key;
}

int64_t
child_spawn(struct request *req, const struct tool_use *use, struct order *o,
    struct error *err)
{
	json_auto_t *config = lease_config(use->lease.turn);
	const json_t *type = json_object_get(req->params, "definition");
	const char *name = json_get_string(type, "name");

	if (check_order(use, o, config, err) < 0)
		return -1;
	if (name == NULL || !agent_type_allowed(config, name))
		return fail(err, ERR_NOT_FOUND,
		    "there is no type %.128s among those that the description "
		    "of agent lists",
		    o->type ?: AGENT_TYPE_DEFAULT);
	o->background |= json_get_bool(type, "background");
	o->isolated |= json_get_equals(type, "isolation", "worktree");

	int64_t key = create(req, use, o, type);
	if (child_begin(req, key, o->background ? NULL : use->id, err) < 0 ||
	    message_post(req, key, o->prompt, NULL, NULL, err) < 0)
		return -1;
	return key;
}

json_t *
spawn_agent(struct request *req, const struct tool_use *use, struct error *err)
{
	const char *isolation = NULL;
	struct order o = { 0 };
	int background = false;
	int64_t key;

	if (json_read(tool_input(use), err, "{s:s,s:s,s?s,s?s,s?s,s?b,s?s}",
		"prompt", &o.prompt, "description", &o.description,
		"subagent_type", &o.type, "model", &o.model, "name", &o.name,
		"run_in_background", &background, "isolation", &isolation) < 0)
		return NULL;
	if (isolation != NULL && strcmp(isolation, "worktree") != 0) {
		fail(err, ERR_INVALID, "isolation can only be worktree");
		return NULL;
	}
	o.background = background;
	o.isolated = isolation != NULL;
	if ((key = child_spawn(req, use, &o, err)) < 0 || !o.background)
		return NULL;

	json_t *details = CHILD_DESCRIBE(
	    key, req->now, "subagentId", "name", "status");
	json_t *result = call_result(false,
	    "Sub-agent %s runs in the background. Its report will come as a "
	    "notification after your turn ends, so do not poll for it.",
	    json_get_string(details, "subagentId"));
	json_object_set_new(result, "details", details);
	return result;
}
