#include "journald/projects/settings.h"
#include "common/alloc.h"
#include "common/json.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/projects/worktrees.h"

/* The agent's size of context is that of its own model. */
char *
settings_config(int64_t conversation)
{
	stmt_auto *q = sql_bind(
	    "SELECT iif(settings IS NULL, config, json_patch(iif(settings ->> "
	    "'model' != config ->> 'model', json_remove(config, "
	    "'$.contextTokens'), config), settings)), cwd, worktree"
	    " FROM conversation c JOIN agent a ON a.id = c.agent"
	    " LEFT JOIN project p ON p.key = place WHERE c.key = ?",
	    "i", conversation);

	if (!sql_row(q))
		return NULL;
	if (sql_text(q, 1) == NULL)
		return xstrdup(sql_text(q, 0));

	json_auto_t *config = sql_json(q, 0);
	json_auto_t *worktree = sql_text(q, 2) ? sql_json(q, 2) : NULL;
	json_object_set_new(config, "workspace", json_string(sql_text(q, 1)));
	json_object_set_new(config, "projectDir", json_string(sql_text(q, 1)));
	if (worktree != NULL)
		worktree_grant(config, worktree);
	return json_text(config);
}

int
settings_check(int64_t conversation, struct error *err)
{
	char_auto *text = settings_config(conversation);
	json_auto_t *config = agent_config_load(text ?: "{}");
	json_auto_t *own = json_pack("{s:O*,s:O*,s:O*}", "model",
	    json_object_get(config, "model"), "thinking",
	    json_object_get(config, "thinking"), "tier",
	    json_object_get(config, "tier"));

	if (agent_config_apply(config, own, true, err) < 0)
		return -1;

	char_auto *stored = agent_config_store(config, "", err);
	return stored != NULL ? 0 : -1;
}

void
settings_change(int64_t conversation, const json_t *changes)
{
	char_auto *text = json_text(changes);

	sql_run("UPDATE conversation SET settings ="
		" json_patch(coalesce(settings, '{}'), ?) WHERE key = ?",
	    "si", text, conversation);
}

void
settings_share_place(int64_t conversation, int64_t other)
{
	char_auto *text = settings_config(other);
	json_auto_t *config = json_loads(text ?: "{}", 0, NULL);
	json_auto_t *place = json_pack(
	    "{s:O*}", "workspace", json_object_get(config, "workspace"));

	settings_change(conversation, place);
	sql_run("UPDATE conversation SET place = (SELECT place"
		" FROM conversation WHERE key = ?) WHERE key = ?",
	    "ii", other, conversation);
}
