#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "common/alloc.h"
#include "common/json.h"
#include "common/rules.h"
#include "common/text.h"
#include "journald/children/toolset.h"

#define MCP_PREFIX "mcp__"

/* Claude Code's names that differ in more than their case. */
static const struct {
	const char *theirs, *ours;
} spellings[] = {
	{ "Glob", "find" },
	{ "MultiEdit", "edit" },
	{ "WebFetch", "web_fetch" },
	{ "WebSearch", "web_search" },
	{ "TodoWrite", "task" },
	{ "Skill", "load_skill" },
	{ "Task", "agent" },
};

/* Each comes and goes with another. */
static const struct {
	const char *tool, *leader;
} followers[] = {
	{ "send_message", "agent" },
	{ "spawn_worker", "agent" },
	{ "wait_workers", "agent" },
	{ "send_to_worker", "agent" },
	{ "check_workers", "agent" },
	{ "job_*", "bash" },
};

/* These are between the user and the agent that the user talks to. */
static const char *const personal[] = { "ask_user", "*_memory",
	"search_conversations", "schedule", "ask_orchestrator" };

static bool
is_mcp(const char *tool)
{
	return strstr(tool, "__") != NULL;
}

static const char *
leader_of(const char *tool)
{
	for (size_t i = 0; !is_mcp(tool) && i < nitems(followers); i++)
		if (fnmatch(followers[i].tool, tool, 0) == 0)
			return followers[i].leader;
	return tool;
}

static bool
is_personal(const char *tool)
{
	for (size_t i = 0; !is_mcp(tool) && i < nitems(personal); i++)
		if (fnmatch(personal[i], tool, 0) == 0)
			return true;
	return false;
}

/* An entry without its arguments, as Muster spells it. */
static char *
entry_name(const char *entry)
{
	char_auto *head = xstrndup(entry, strcspn(entry, "("));
	char_auto *name = text_trim(head);

	/* Muster's own task is told from Claude Code's Task by its case. */
	if (strcmp(name, "task") == 0)
		return char_steal(&name);
	for (size_t i = 0; i < nitems(spellings); i++)
		if (strcasecmp(name, spellings[i].theirs) == 0)
			return xstrdup(spellings[i].ours);
	return char_steal(&name);
}

static bool
entry_names(const char *entry, const char *tool)
{
	char_auto *name = entry_name(entry);

	if (strncasecmp(name, MCP_PREFIX, strlen(MCP_PREFIX)) != 0)
		return strcmp(name, "*") == 0 || strcasecmp(name, tool) == 0 ||
		    strcasecmp(name, leader_of(tool)) == 0;

	const char *rest = name + strlen(MCP_PREFIX);
	char_auto *pattern = xasprintf("%s%s", rest, is_mcp(rest) ? "" : "__*");
	return fnmatch(pattern, tool, FNM_CASEFOLD) == 0;
}

static bool
any_names(const json_t *entries, const char *tool)
{
	for (size_t i = 0; i < json_array_size(entries); i++)
		if (entry_names(
			json_string_value(json_array_get(entries, i)), tool))
			return true;
	return false;
}

json_t *
toolset_choose(const json_t *definition, const json_t *offered)
{
	const json_t *wanted = json_object_get(definition, "tools");
	bool skilled = json_array_size(json_object_get(definition, "skills")) >
	    0;
	json_t *chosen = json_array(), *name;
	size_t i;

	json_array_foreach (offered, i, name) {
		const char *tool = json_string_value(name);

		if (tool != NULL && !is_personal(tool) &&
		    (wanted == NULL || any_names(wanted, tool) ||
			strcmp(tool, "read_output") == 0 ||
			(skilled && strcmp(tool, "load_skill") == 0)) &&
		    !any_names(
			json_object_get(definition, "disallowedTools"), tool))
			json_array_append(chosen, name);
	}
	return chosen;
}

json_t *
toolset_types(const json_t *definition)
{
	json_t *types = NULL, *entry;
	size_t i;

	json_array_foreach (json_object_get(definition, "tools"), i, entry) {
		const char *list = strchr(json_string_value(entry), '(');

		if (list == NULL ||
		    !entry_names(json_string_value(entry), "agent"))
			continue;
		types = types ?: json_array();
		while (*(list += strspn(list, "(), \t")) != '\0') {
			size_t length = strcspn(list, "(), \t");

			json_array_append_new(
			    types, json_stringn(list, length));
			list += length;
		}
	}
	return types;
}

bool
toolset_is_useful(const char *tool)
{
	return strcmp(tool, "task") != 0 && strcmp(tool, "load_skill") != 0 &&
	    strcmp(tool, "read_output") != 0;
}

bool
toolset_granted(const json_t *config, const char *tool)
{
	const json_t *listed = json_object_get(config, "tools");
	const char *leader = leader_of(tool);

	return rules_judge(config, tool) != RULING_DENY &&
	    (listed == NULL || json_lists(listed, leader) || is_mcp(tool) ||
		!toolset_is_useful(tool) || strcmp(leader, "agent") == 0);
}
