#include <stdlib.h>
#include <string.h>

#include "cli/client.h"
#include "cli/import/agents.h"
#include "cli/import/report.h"
#include "cli/reach.h"
#include "cli/server.h"
#include "common/alloc.h"
#include "common/workspace.h"

static int
bring_credential(struct job *j, json_t *record, struct error *err)
{
	json_auto_t *names = client_get(err, "/credentials");
	json_auto_t *body = json_pack("{s:O,s:O}", "key",
	    json_object_get(record, "name"), "value",
	    json_object_get(record, "value"));

	if (names == NULL)
		return -1;
	if (json_lists(names, json_get_string(record, "name")))
		return fail(err, ERR_CONFLICT,
		    "Muster has one of that name, and keeps it");
	return j->dry_run ?
	    0 :
	    job_sent_take(client_post(err, body, "/credentials"));
}

int
take_credential(struct job *j, json_t *record, struct error *err)
{
	const char *name = json_get_string(record, "name");
	int came = job_once(j, record, name, bring_credential, err);

	if (came > 0)
		job_add_present(j, "credential", name);
	return came;
}

static const json_t *
find_by(const json_t *list, const char *key, const char *value)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_get_equals(json_array_get(list, i), key, value))
			return json_array_get(list, i);
	return NULL;
}

/* Dash let an agent work anywhere, even above the server's own state. */
static int
check_workspace(const char *path, struct error *err)
{
	char_auto *data_dir = realpath(server_directory(), NULL);
	char_auto *allowed = workspace_check(
	    path, data_dir ?: server_directory(), err);

	return allowed != NULL ? 0 : -1;
}

static void
drop_refused_workspace(struct job *j, json_t *config)
{
	const char *given = json_get_string(config, "workspace");
	error_auto err = { 0 };

	if (given == NULL || check_workspace(given, &err) == 0)
		return;
	report_leave_out(j->report, "workspace",
	    json_get_string(config, "name"), err.msg, false);
	json_object_del(config, "workspace");
}

static void
advise(struct job *j, const json_t *config)
{
	const char *model = json_get_string(config, "model");
	char_auto *provider = xstrndup(model, strcspn(model, "/"));
	error_auto ignored = { 0 };
	json_auto_t *providers = client_get(&ignored, "/api/v1/providers");
	json_auto_t *advice = reach_review(config, NULL, &ignored);
	const json_t *item, *command;
	size_t i, k;

	if (providers != NULL && find_by(providers, "name", provider) == NULL)
		report_note(j->report,
		    "Muster has no provider %s; add it with `muster provider "
		    "add`.",
		    provider);
	json_array_foreach (advice, i, item) {
		report_note(j->report, "Agent %s: %s.",
		    json_get_string(config, "name"),
		    json_get_string(item, "cause"));
		json_array_foreach (
		    json_object_get(item, "commands"), k, command)
			json_array_append_new(
			    json_object_get(j->report, "notes"),
			    json_sprintf("    %s", json_string_value(command)));
	}
}

static int
bring_agent(struct job *j, json_t *record, struct error *err)
{
	json_t *body = json_object_get(record, "body");
	json_t *config = json_object_get(body, "config");
	json_auto_t *agents = client_get(err, "/agents");

	if (agents == NULL)
		return -1;
	if (find_by(agents, "id", json_get_string(body, "id")) != NULL ||
	    find_by(agents, "name", json_get_string(record, "name")) != NULL)
		return fail(err, ERR_CONFLICT,
		    "Muster has another agent of that name or id; delete that "
		    "one, and import again");
	drop_refused_workspace(j, config);
	if (job_sent_take(j->dry_run ?
		    client_post(err, body, "/api/v1/import/agents/check") :
		    client_post(err, body, "/api/v1/import/agents")) < 0)
		return -1;
	job_add_present(j, "agent", json_get_string(body, "id"));
	advise(j, config);
	return 0;
}

int
take_agent(struct job *j, json_t *record, struct error *err)
{
	const char *id = json_get_string(json_object_get(record, "body"), "id");
	int came = job_once(j, record, id, bring_agent, err);

	if (came <= 0 || job_has(j, "agent", id))
		return came;
	if (job_sent_take(client_get(err, "/agents/%s", id)) < 0)
		return err->code == ERR_NOT_FOUND ? 0 : -1;
	job_add_present(j, "agent", id);
	return 0;
}

int
require_agent(const struct job *j, const char *id, struct error *err)
{
	if (job_has(j, "agent", id))
		return 0;
	return fail(
	    err, ERR_GONE, "its agent was left out, or has been deleted");
}

static int
bring_own_keys(struct job *j, json_t *record, struct error *err)
{
	const char *agent = json_get_string(record, "agentId");
	json_auto_t *body = json_pack(
	    "{s:O}", "providerApiKeys", json_object_get(record, "keys"));

	if (require_agent(j, agent, err) < 0)
		return -1;
	return j->dry_run ?
	    0 :
	    job_sent_take(client_put(err, body, "/agents/%s", agent));
}

int
take_own_keys(struct job *j, json_t *record, struct error *err)
{
	return job_once(
	    j, record, json_get_string(record, "agentId"), bring_own_keys, err);
}

static int
bring_workspace(struct job *j, json_t *record, struct error *err)
{
	const char *agent = json_get_string(record, "agentId");
	const char *folder = json_get_string(record, "folder");

	if (require_agent(j, agent, err) < 0 ||
	    check_workspace(folder, err) < 0)
		return -1;
	if (job_install(j, "workspace", folder, agent, err) == 0)
		return 0;
	if (err->code == ERR_CONFLICT)
		fail(err, ERR_CONFLICT,
		    "the agent has files in Muster already; copy what you need "
		    "from %s",
		    folder);
	return -1;
}

int
take_workspace(struct job *j, json_t *record, struct error *err)
{
	return job_once(j, record, json_get_string(record, "agentId"),
	    bring_workspace, err);
}

static char *
definition_path(const json_t *record)
{
	return client_path("/agents/%s/subagent-definitions/%s",
	    json_get_string(record, "agentId"),
	    json_get_string(record, "subagentType"));
}

static int
bring_definition(struct job *j, json_t *record, struct error *err)
{
	const char *agent = json_get_string(record, "agentId");
	json_auto_t *body = json_pack(
	    "{s:O}", "raw", json_object_get(record, "raw"));
	char_auto *path = definition_path(record);

	if (require_agent(j, agent, err) < 0)
		return -1;
	if (job_sent_take(client_get_path(err, path)) == 0)
		return fail(err, ERR_CONFLICT,
		    "Muster has one of that name, and keeps it");
	if (err->code != ERR_NOT_FOUND)
		return -1;
	return j->dry_run ? 0 :
			    job_sent_take(client_put(err, body,
				"/agents/%s/subagent-definitions/%s", agent,
				json_get_string(record, "subagentType")));
}

int
take_definition(struct job *j, json_t *record, struct error *err)
{
	char_auto *id = xasprintf("%s/%s", json_get_string(record, "agentId"),
	    json_get_string(record, "subagentType"));

	return job_once(j, record, id, bring_definition, err);
}
