#include "journald/surveys.h"
#include "common/alloc.h"
#include "common/places.h"
#include "common/sql.h"
#include "journald/agent_config.h"
#include "journald/agents.h"
#include "journald/blobs.h"
#include "journald/grants.h"
#include "journald/visitors.h"

#define WORKSPACES_KEPT 16

void
survey_prepare(struct request *req, const struct lease *l, const json_t *config)
{
	const json_t *tools = json_object_get(config, "tools");

	if (tools != NULL && json_array_size(tools) == 0)
		return;
	hint_take(req, HINT_SUPERVISOR,
	    json_pack("{s:s,s:o,s:O?,s:o,s:I,s:I}", "verb", "stamp",
		"definitions", grants_definition_folder(config), "workspace",
		json_object_get(config, "workspace"), "skills",
		grants_skill_folders(config), "holder", req->from->instance,
		"turn", l->turn));

	/* A program takes a one-off turn's text as the model's whole answer,
	 * and a child's parent has been warned. */
	reply_take(req,
	    json_pack("{s:b,s:b}", "stamped", true, "quiet",
		json_object_get(config, "child") != NULL ||
		    sql_number("SELECT 1 FROM oneoff WHERE conversation = ?",
			"i", l->conversation) != 0));
}

static json_t *
config_of_turn(struct request *req, struct lease *l, struct error *err)
{
	if (lease_check(req, req->from->instance, l, err) < 0)
		return NULL;
	return lease_config(l->turn);
}

static json_t *
config_of_agent(const char *id, struct error *err)
{
	if (agent_require(id, err) < 0)
		return NULL;

	char_auto *stored = sql_string(
	    "SELECT config FROM agent WHERE id = ?", "s", id);
	return agent_config_load(stored);
}

int
survey_stamp(struct request *req, struct error *err)
{
	struct lease l;
	json_auto_t *config = config_of_turn(req, &l, err);

	if (config == NULL)
		return -1;
	survey_prepare(req, &l, config);
	return 0;
}

/* What is found depends also on the grants, and on the program that looks. */
static char *
whole_stamp(const struct request *req, const json_t *description)
{
	const char *files = json_get_string(req->params, "stamp");
	char_auto *grants = grants_digest(description);

	return xasprintf(
	    "%.64s %s " MUSTER_VERSION, files ? files : "", grants);
}

static bool
reply_stored(struct request *req, const char *agent, const json_t *description)
{
	char_auto *stamp = whole_stamp(req, description);
	stmt_auto *q = sql_bind(
	    "SELECT body, NULL FROM survey WHERE agent = ? AND stamp = ?", "ss",
	    agent, stamp);

	if (!sql_row(q))
		return false;

	struct part body = sql_part(q, 0);
	reply_part(req, &body);
	return true;
}

int
survey_open(struct request *req, struct error *err)
{
	bool in_turn = req->from->role == ROLE_AGENTD;
	const char *agent = in_turn ? req->from->agent :
				      json_get_string(req->params, "agent");
	struct lease l;
	json_auto_t *config = in_turn ? config_of_turn(req, &l, err) :
					config_of_agent(agent, err);
	json_auto_t *message = config ? grants_for_survey(config, err) : NULL;

	if (message == NULL)
		return -1;
	if (in_turn && reply_stored(req, agent, message))
		return 0;
	visitor_admit_once_take(req, agent, json_incref(message));
	return 0;
}

int
survey_keep(struct request *req, struct error *err)
{
	struct lease l;
	json_auto_t *config = config_of_turn(req, &l, err);
	json_auto_t *description = config ? grants_for_survey(config, err) :
					    NULL;

	if (description == NULL)
		return -1;
	if (req->nparts != 1)
		return fail(err, ERR_INVALID, "a survey is one part");

	char_auto *body = blob_text(req, &req->parts[0], SURVEY_MAX, err);
	if (body == NULL)
		return -1;

	char_auto *stamp = whole_stamp(req, description);
	sql_run("REPLACE INTO survey (agent, workspace, stamp, body)"
		" VALUES (?, ?, ?, ?)",
	    "ssss", req->from->agent, json_get_string(config, "workspace"),
	    stamp, body);
	sql_run("DELETE FROM survey WHERE rowid IN (SELECT rowid FROM survey"
		" WHERE agent = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
	    "sb", req->from->agent, WORKSPACES_KEPT);
	return 0;
}
