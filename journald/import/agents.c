#include "journald/import/agents.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/import/fields.h"
#include "journald/notices.h"

struct agent {
	const char *id, *name, *status;
	json_int_t registered_at;
};

/* Returns the configuration to store. */
static char *
read_agent(struct request *req, struct agent *a, struct error *err)
{
	json_auto_t *config = json_object();
	json_t *given;

	if (json_read(req->params, err, "{s:s,s:s,s:I,s:o!}", "id", &a->id,
		"status", &a->status, "registeredAt", &a->registered_at,
		"config", &given) < 0 ||
	    field_agent_id(a->id, err) < 0 ||
	    field_choice(
		"status", a->status, "registered active disabled", err) < 0 ||
	    field_time("registeredAt", a->registered_at, err) < 0 ||
	    agent_config_apply(config, given, true, err) < 0)
		return NULL;
	a->name = json_get_string(given, "name");
	if (!sql_number("SELECT 1 FROM agent WHERE id = ? OR name = ?", "ss",
		a->id, a->name))
		return agent_config_store(config, a->id, err);
	fail(err, ERR_CONFLICT, "another agent has that id or name");
	return NULL;
}

int
import_check_agent(struct request *req, struct error *err)
{
	struct agent a;
	char_auto *config = read_agent(req, &a, err);

	return config != NULL ? 0 : -1;
}

int
import_agent(struct request *req, struct error *err)
{
	struct agent a;
	char_auto *config = read_agent(req, &a, err);

	if (config == NULL)
		return -1;
	sql_run("INSERT INTO agent (id, name, status, registered_at, config)"
		" VALUES (?, ?, ?, ?, ?)",
	    "sssis", a.id, a.name, a.status, a.registered_at, config);
	sql_run("DELETE FROM stopped_agent WHERE id = ?", "s", a.id);
	notice_take(req,
	    json_pack("{s:s,s:s,s:[s]}", "type", "agent:config-changed",
		"agent", a.name, "fields", "*"));
	return 0;
}
