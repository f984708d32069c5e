#include "cli/import/channels.h"
#include "cli/client.h"
#include "cli/import/agents.h"
#include "cli/import/report.h"
#include "common/alloc.h"

static int
check_needs(const struct job *j, const json_t *channel, struct error *err)
{
	char_auto *token = xasprintf(
	    "channel:%s:token", json_get_string(channel, "name"));
	const json_t *rule;
	size_t i;

	json_array_foreach (json_object_get(channel, "routing"), i, rule)
		if (require_agent(j, json_get_string(rule, "agentId"), err) < 0)
			return -1;
	/* Muster's own of that name may be another bot's. */
	if (!job_has(j, "credential", token))
		return fail(err, ERR_GONE, "its token was left out");
	return 0;
}

static int
bring_channel(struct job *j, json_t *record, struct error *err)
{
	const char *name = json_get_string(record, "name");
	const json_t *body = json_object_get(record, "body");

	if (job_sent_take(client_get(err, "/channels/%s", name)) == 0)
		return fail(err, ERR_CONFLICT,
		    "Muster has one of that name, and keeps it");
	if (err->code != ERR_NOT_FOUND || check_needs(j, body, err) < 0 ||
	    (!j->dry_run &&
		job_sent_take(client_post(err, body, "/channels")) < 0))
		return -1;
	if (json_get_bool(body, "public"))
		report_note(j->report,
		    "Channel %s is public: it answers strangers, as it did in "
		    "Dash. `muster channel edit` changes that.",
		    name);
	return 0;
}

int
take_channel(struct job *j, json_t *record, struct error *err)
{
	const char *name = json_get_string(record, "name");
	int came = job_once(j, record, name, bring_channel, err);

	if (came > 0)
		job_add_present(j, "channel", name);
	return came;
}

static int
bring_chat(struct job *j, json_t *record, struct error *err)
{
	const char *channel = json_get_string(record, "channel");
	const char *conversation = json_get_string(record, "conversationId");
	json_auto_t *body = json_pack("{s:s}", "conversationId", conversation);

	if (job_has(j, "channel", channel) &&
	    job_has(j, "conversation", conversation)) {
		if (j->dry_run ||
		    job_sent_take(
			client_put(err, body, "/api/v1/channels/%s/chats/%s",
			    channel, json_get_string(record, "chatId"))) == 0)
			return 0;
		if (err->code != ERR_NOT_FOUND)
			return -1;
	}
	return fail(err, ERR_GONE,
	    "its channel or its conversation was left out, or has been "
	    "deleted");
}

int
take_chat(struct job *j, json_t *record, struct error *err)
{
	return job_once(
	    j, record, json_get_string(record, "name"), bring_chat, err);
}
