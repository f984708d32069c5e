#include "journald/surface/sites.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/conversations.h"
#include "journald/projects/records.h"
#include "journald/projects/settings.h"

/* ?1 is the directory, and ?2 the same as it is stored. */
#define WORKS_THERE                                                            \
	"SELECT 1 FROM conversation c JOIN agent a ON a.id = c.agent"          \
	" LEFT JOIN child ON child.conversation = c.key"                       \
	" WHERE kind IN ('user', 'subagent')"                                  \
	" AND c.status NOT IN ('archived', 'deleted') AND NOT EXISTS (SELECT " \
	"1"                                                                    \
	" FROM conversation WHERE key = root AND status = 'archived')"         \
	" AND coalesce(child.config ->> 'workspace',"                          \
	" settings ->> 'workspace', a.config ->> 'workspace') IN (?1, ?2)"

static int
find_project(const char *name, struct site *s, struct error *err)
{
	if ((s->project = project_find(name, err)) < 0)
		return -1;

	char_auto *stored = sql_string(
	    "SELECT json_object('workspace', cwd, 'projectDir', cwd)"
	    " FROM project WHERE key = ?",
	    "i", s->project);
	s->config = agent_config_load(stored ?: "{}");
	return 0;
}

static int
find_conversation(const char *id, struct site *s, struct error *err)
{
	struct conversation c;

	if (conversation_find_live(id, &c, err) < 0)
		return -1;

	char_auto *stored =
	    sql_string("SELECT config FROM child WHERE conversation = ?", "i", c.key) ?:
	    settings_config(c.key);
	if (stored == NULL)
		return fail(err, ERR_GONE,
		    "the conversation's agent has been deleted, and with it "
		    "the "
		    "record of its directory");
	s->conversation = c.key;
	s->archived = c.archived;
	s->config = agent_config_load(stored);
	return 0;
}

int
site_find(const json_t *names, struct site *s, struct error *err)
{
	const char *project = json_get_string(names, "projectId");
	const char *conversation = json_get_string(names, "conversationId");

	if ((project == NULL) == (conversation == NULL))
		return fail(err, ERR_INVALID,
		    "give either projectId or conversationId");
	if ((project != NULL ? find_project(project, s, err) :
			       find_conversation(conversation, s, err)) < 0)
		return -1;
	s->directory = json_get_string(s->config, "workspace");
	if (s->directory == NULL)
		return fail(err, ERR_NOT_FOUND, "it has no directory");
	return 0;
}

void
site_clear(struct site *s)
{
	json_decref(s->config);
}

bool
site_is_used(const char *directory, int64_t hint)
{
	const char *stored = project_stored_path(directory);

	return sql_number(WORKS_THERE " AND key = ?3", "ssi", directory, stored,
		   hint) ||
	    sql_number("SELECT 1 FROM project WHERE cwd IN (?, ?)"
		       " AND " PROJECT_IS_LIVE,
		"ss", directory, stored) ||
	    sql_number(WORKS_THERE, "ss", directory, stored);
}
