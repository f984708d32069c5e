#include "journald/projects/choices.h"
#include "common/alloc.h"
#include "common/sql.h"
#include "common/text.h"
#include "journald/agents.h"
#include "journald/conversations.h"
#include "journald/projects/archive.h"
#include "journald/projects/records.h"
#include "journald/projects/settings.h"
#include "journald/projects/views.h"

static int
set_title(int64_t key, const char *given, struct error *err)
{
	char_auto *title = text_trim(given);

	if (*title == '\0' || text_characters(title) > CONVERSATION_TEXT_MAX)
		return fail(err, ERR_INVALID,
		    "title must be text of 1 to %d characters",
		    CONVERSATION_TEXT_MAX);
	sql_run("UPDATE conversation SET title = ? WHERE key = ?", "si", title,
	    key);
	return 0;
}

static int
choose(int64_t key, json_t *body, struct error *err)
{
	json_t *model = NULL, *thinking = NULL, *tier = NULL, *leads = NULL;
	const char *title = NULL;

	if (json_read(body, err, "{s?s,s?o,s?o,s?o,s?o!}", "title", &title,
		"model", &model, "thinking", &thinking, "tier", &tier,
		"leadMode", &leads) < 0 ||
	    (title != NULL && set_title(key, title, err) < 0))
		return -1;
	if (leads != NULL && !json_is_boolean(leads) && !json_is_null(leads))
		return fail(err, ERR_INVALID, "leadMode must be true or false");

	json_auto_t *changes = json_pack("{s:O*,s:O*,s:O*,s:O*}", "model",
	    model, "thinking", thinking, "tier", tier, "leadMode",
	    json_is_true(leads) ? json_null() : leads);
	if (json_object_size(changes) > 0)
		settings_change(key, changes);
	return settings_check(key, err);
}

int
choices_create(struct request *req, struct error *err)
{
	json_auto_t *body = json_copy(json_object_get(req->params, "body"));
	const char *agent, *project = NULL, *request_id = NULL;
	int64_t place = 0;

	if (json_read(body, err, "{s:s,s?s,s?s}", "agentId", &agent, "project",
		&project, "requestId", &request_id) < 0)
		return -1;
	if (request_id != NULL &&
	    (*request_id == '\0' ||
		text_characters(request_id) > CONVERSATION_TEXT_MAX))
		return fail(err, ERR_INVALID,
		    "requestId must be text of 1 to %d characters",
		    CONVERSATION_TEXT_MAX);

	int64_t key = sql_number(
	    "SELECT key FROM conversation WHERE request_id = ?", "s",
	    request_id);
	if (key != 0)
		return reply_take(req, conversation_describe(key));
	if (agent_require(agent, err) < 0 ||
	    (project != NULL && (place = project_find(project, err)) < 0))
		return -1;
	key = conversation_open(req, agent, NULL);
	sql_run("UPDATE conversation SET place = nullif(?, 0), request_id = ?"
		" WHERE key = ?",
	    "isi", place, request_id, key);
	json_object_del(body, "agentId");
	json_object_del(body, "project");
	json_object_del(body, "requestId");
	if (choose(key, body, err) < 0)
		return -1;
	return reply_take(req, conversation_describe(key));
}

int
choices_change(struct request *req, struct error *err)
{
	json_t *body = json_object_get(req->params, "body");
	struct conversation c;

	if (json_object_size(body) == 0)
		return fail(err, ERR_INVALID,
		    "give title, model, thinking, tier or leadMode");
	if (conversation_find_live(
		json_get_string(req->params, "id") ?: "", &c, err) < 0 ||
	    archive_refuse(c.key, err) < 0)
		return -1;
	if (!sql_number("SELECT 1 FROM conversation c WHERE key = ? "
			"AND " CONVERSATION_IS_LISTED,
		"i", c.key))
		return fail(err, ERR_CONFLICT,
		    "a sub-agent takes its settings from its parent");

	json_auto_t *before = conversation_describe(c.key);
	if (choose(c.key, body, err) < 0)
		return -1;
	conversation_touch(req, c.key, NULL);
	reply_take(req, conversation_describe(c.key));
	/* A job that is left running must not keep the old tier. */
	if (c.live_turn == 0 &&
	    !json_equal(json_object_get(before, "tier"),
		json_object_get(req->result, "tier")))
		conversation_end_toolbox(req, c.key);
	return 0;
}
