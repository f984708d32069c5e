#include "journald/projects/settings.h"
#include "common/alloc.h"
#include "common/json.h"
#include "journald/sql.h"

char *
settings_config(int64_t conversation)
{
	return sql_string("SELECT iif(settings IS NULL, config,"
			  " json_patch(config, settings)) FROM conversation c"
			  " JOIN agent a ON a.id = c.agent WHERE key = ?",
	    "i", conversation);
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
