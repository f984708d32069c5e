#include "cli/import/conversations.h"
#include "cli/client.h"
#include "cli/import/agents.h"
#include "cli/import/report.h"
#include "common/alloc.h"

static int
give_up(struct job *j, struct error *err)
{
	json_auto_t *record = j->conversation;

	j->conversation = NULL;
	return job_leave_out(
	    j, "conversation", json_get_string(record, "name"), err);
}

static int
require_wanted(const json_t *reply, struct error *err)
{
	if (json_get_equals(reply, "state", "diverged"))
		return fail(err, ERR_CONFLICT,
		    "it has changed in both Dash and Muster since it was "
		    "imported, and Muster's is kept");
	if (json_get_equals(reply, "state", "older"))
		return fail(err, ERR_CONFLICT,
		    "a later state of it was imported, and is kept");
	if (json_get_equals(reply, "state", "taken"))
		return fail(err, ERR_CONFLICT,
		    "Muster has another conversation of that id");
	return 0;
}

int
take_conversation(struct job *j, json_t *record, struct error *err)
{
	json_t *body = json_object_get(record, "body");
	const char *agent = json_get_string(body, "agentId");
	bool orphan = json_get_bool(record, "needsAgent") &&
	    !job_has(j, "agent", agent);
	json_auto_t *question = json_copy(body);

	json_decref(j->conversation);
	j->conversation = json_incref(record);
	json_object_set_new(
	    question, "dryRun", json_boolean(j->dry_run || orphan));

	json_auto_t *reply = client_post(
	    err, question, "/api/v1/import/drafts");
	if (reply == NULL)
		return give_up(j, err);
	json_object_update(record, reply);
	if (!json_get_equals(reply, "state", "new") &&
	    !json_get_equals(reply, "state", "taken"))
		job_add_present(j, "conversation", json_get_string(body, "id"));
	if (json_get_equals(reply, "state", "same")) {
		report_count(j->report, "unchanged", "conversation");
		json_decref(j->conversation);
		j->conversation = NULL;
		return 0;
	}
	if (require_wanted(reply, err) < 0 ||
	    (orphan && require_agent(j, agent, err) < 0))
		return give_up(j, err);
	return 0;
}

static int
send_to_draft(const struct job *j, const char *verb, const json_t *body,
    struct error *err)
{
	char_auto *draft = xasprintf(
	    "%lld", json_get_integer(j->conversation, "draft"));

	return j->dry_run ? 0 :
			    job_sent_take(client_post(err, body,
				"/api/v1/import/drafts/%s/%s", draft, verb));
}

int
take_rows(struct job *j, json_t *record, struct error *err)
{
	json_object_del(record, "type");
	if (j->conversation == NULL ||
	    send_to_draft(j, "rows", record, err) == 0)
		return 0;
	return give_up(j, err);
}

static int
require_parent(const struct job *j, const json_t *body, struct error *err)
{
	const char *parent = json_get_string(
	    json_object_get(body, "child"), "parentConversationId");

	if (parent == NULL || job_has(j, "conversation", parent))
		return 0;
	return fail(err, ERR_GONE, "its parent was left out");
}

/* Its time is known only once all of it has been read. */
static int
require_later(const struct job *j, json_t *body, struct error *err)
{
	if (!json_get_equals(j->conversation, "state", "newer"))
		return 0;

	json_auto_t *question = json_copy(
	    json_object_get(j->conversation, "body"));
	json_object_set(
	    question, "updatedAt", json_object_get(body, "updatedAt"));
	json_object_set_new(question, "dryRun", json_true());

	json_auto_t *reply = client_post(
	    err, question, "/api/v1/import/drafts");
	return reply != NULL ? require_wanted(reply, err) : -1;
}

int
take_finish(struct job *j, json_t *record, struct error *err)
{
	json_t *body = json_object_get(record, "body");
	json_int_t losses = json_get_integer(record, "losses");

	if (j->conversation == NULL)
		return 0;
	json_object_update(body, json_object_get(j->conversation, "body"));
	if (require_parent(j, body, err) < 0 ||
	    require_later(j, body, err) < 0 ||
	    send_to_draft(j, "finish", body, err) < 0)
		return give_up(j, err);
	job_add_present(j, "conversation", json_get_string(body, "id"));
	report_count(j->report,
	    json_get_equals(j->conversation, "state", "new") ? "imported" :
							       "updated",
	    "conversation");
	if (losses > 0) {
		char_auto *name = xasprintf("%s (%lld)",
		    json_get_string(j->conversation, "name"), losses);

		report_leave_out(j->report, "parts of conversation", name,
		    "they are damaged, too large, or of a later Dash", false);
	}
	return 0;
}
