#include "journald/surface/browsing.h"
#include "common/sql.h"
#include "journald/grants.h"
#include "journald/surface/sites.h"
#include "journald/visitors.h"

#define HOME "files"

/* Any agent that has worked in a project may have left its secrets there. */
static json_t *
secrets_of_project(int64_t project)
{
	stmt_auto *q = sql_bind(
	    "SELECT DISTINCT substr(s.value, instr(s.value, '=') + 1)"
	    " FROM agent a, json_each(a.config, '$.secrets') s WHERE a.id IN"
	    " (SELECT agent FROM conversation WHERE place = ?)",
	    "i", project);
	json_t *secrets = json_array();

	while (sql_row(q))
		json_array_append_new(secrets,
		    json_sprintf("SECRET%zu=%s", json_array_size(secrets),
			sql_text(q, 0)));
	return secrets;
}

/* It runs no command, and has the secrets only to redact them. */
int
browsing_visit(struct request *req, struct error *err)
{
	site_auto s = { 0 };

	if (site_find(req->params, &s, err) < 0)
		return -1;

	json_auto_t *config = json_pack("{s:s,s:O*,s:s,s:o*}", "workspace",
	    s.directory, "projectDir", json_object_get(s.config, "projectDir"),
	    "tier", "plan", "secrets",
	    s.project != 0 ? secrets_of_project(s.project) :
			     json_incref(json_object_get(s.config, "secrets")));
	json_t *description = grants_describe(config, err);
	if (description == NULL)
		return -1;
	visitor_admit_once_take(req, HOME, description);
	return 0;
}
