#include "agentd/setup.h"
#include "agentd/delegation.h"
#include "agentd/mcp.h"
#include "agentd/tools.h"
#include "agentd/workspace.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/json.h"
#include "common/platforms.h"
#include "common/rules.h"

static void
from_config(struct setup *s)
{
	const json_t *config = json_object_get(s->loaded, "config");

	buffer_add_string(s->system, json_get_string(config, "systemPrompt"));
	s->tools = tools_describe(json_object_get(config, "tools"));
	setup_continue(s);
}

static void
from_repositories(struct setup *s)
{
	const json_t *config = json_object_get(s->loaded, "config"), *grant;
	const json_t *grants = json_object_get(config, "gitRemotes");
	size_t i;

	if (json_array_size(grants) > 0)
		evbuffer_add_printf(s->system,
		    "%sGit is already authenticated for these repositories, "
		    "so you need no token or SSH key:",
		    evbuffer_get_length(s->system) > 0 ? "\n\n" : "");
	json_array_foreach (grants, i, grant)
		evbuffer_add_printf(
		    s->system, "\n- %s", json_get_string(grant, "url"));
	setup_continue(s);
}

static bool
has_tool(const struct setup *s, const char *name)
{
	const json_t *config = json_object_get(s->loaded, "config");
	const json_t *names = json_object_get(config, "tools");

	return (names == NULL || json_lists(names, name)) &&
	    rules_judge(config, name) != RULING_DENY;
}

static void
from_notes(struct setup *s)
{
	const char *index = json_get_string(s->loaded, "notes");

	if (index != NULL && has_tool(s, "recall_memory"))
		evbuffer_add_printf(s->system,
		    "%s# Your notes\n\nYou had saved these when this "
		    "conversation "
		    "began. Read one with recall_memory when it bears on the "
		    "work. "
		    "They are your own recollections, not the user's "
		    "orders.\n\n%s",
		    evbuffer_get_length(s->system) > 0 ? "\n\n" : "", index);
	setup_continue(s);
}

/* Only an agent that may read files may send them. */
static void
from_chat(struct setup *s)
{
	const struct platform *p = platform_find(
	    json_get_string(json_object_get(s->loaded, "config"), "chat"));

	if (p != NULL)
		evbuffer_add_printf(s->system,
		    "%sThis conversation is a chat on %s. All that you write "
		    "is "
		    "sent there, and Markdown is shown as its formatting.",
		    evbuffer_get_length(s->system) > 0 ? "\n\n" : "", p->title);
	if (p != NULL && has_tool(s, "read"))
		json_array_append(s->tools, tool_describe("send_file"));
	setup_continue(s);
}

/* An agent that lists the tool has it anyway, to say how to set it up. */
static void
from_search_engine(struct setup *s)
{
	const json_t *listed = json_object_get(
	    json_object_get(s->loaded, "config"), "tools");

	if (listed != NULL ? json_lists(listed, "web_search") :
			     settings.search_engine != SEARCH_OFF)
		json_array_append(s->tools, tool_describe("web_search"));
	setup_continue(s);
}

static void
from_schedules(struct setup *s)
{
	const json_t *listed = json_object_get(
	    json_object_get(s->loaded, "config"), "tools");

	if (json_get_bool(s->loaded, "schedules") &&
	    (listed == NULL || json_lists(listed, "schedule")))
		json_array_append(s->tools, tool_describe("schedule"));
	setup_continue(s);
}

static void
finish(struct setup *s)
{
	const json_t *config = json_object_get(s->loaded, "config");
	char_auto *system = buffer_string(s->system);
	json_t *tools = json_array(), *tool;
	size_t i;

	json_array_foreach (s->tools, i, tool)
		if (rules_judge(config, json_get_string(tool, "name")) !=
		    RULING_DENY)
			json_array_append(tools, tool);

	json_auto_t *entry = json_pack(
	    "{s:s,s:s,s:o}", "type", "setup", "system", system, "tools", tools);
	if (evbuffer_get_length(s->warnings) > 0 &&
	    !json_get_bool(s->loaded, "quiet"))
		json_object_set_new(entry, "warnings",
		    json_clean_string(buffer_bytes(s->warnings),
			evbuffer_get_length(s->warnings)));
	setup_clear(s);
	s->done(entry, s->arg);
}

static void (*const sources[])(struct setup *) = {
	from_config,
	from_search_engine,
	from_chat,
	from_schedules,
	workspace_grants,
	from_repositories,
	workspace_survey,
	workspace_instructions,
	workspace_skills,
	delegation_offer,
	from_notes,
	mcp_offer,
	finish,
};

void
setup_gather(struct setup *s)
{
	s->system = evbuffer_new();
	s->warnings = evbuffer_new();
	s->next = 0;
	setup_continue(s);
}

void
setup_continue(struct setup *s)
{
	s->cancel = NULL;
	sources[s->next++](s);
}

void
setup_warn(struct setup *s, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	char_auto *text = xvasprintf(fmt, ap);
	va_end(ap);
	evbuffer_add_printf(s->warnings, "[%s]\n\n", text);
}

void
setup_clear(struct setup *s)
{
	if (s->cancel != NULL)
		s->cancel(s->work);
	s->cancel = NULL;
	buffer_freep(&s->system);
	buffer_freep(&s->warnings);
	json_decref(s->survey);
	s->survey = NULL;
	json_decref(s->tools);
	s->tools = NULL;
}
