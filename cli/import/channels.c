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

/* One that was imported before may have been deleted since. */
static bool
can_go_on(const struct job *j, const char *conversation)
{
	error_auto ignored = { 0 };

	if (!job_has(j, "conversation", conversation))
		return false;

	json_auto_t *summary = client_get(
	    &ignored, "/conversations/%s", conversation);
	return !json_get_equals(summary, "status", "deleted");
}

static int
create(const struct job *j, json_t *record, struct error *err)
{
	json_auto_t *body = json_pack(
	    "{s:O,s:{}}", "channel", json_object_get(record, "body"), "chats");
	const json_t *chat;
	const char *id;

	json_object_foreach (json_object_get(record, "chats"), id, chat)
		if (can_go_on(j, json_get_string(chat, "conversationId")))
			json_object_set(json_object_get(body, "chats"), id,
			    json_object_get(chat, "conversationId"));
	return job_sent_take(client_post(err, body, "/api/v1/import/channels"));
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
	    (!j->dry_run && create(j, record, err) < 0))
		return -1;
	job_add_present(j, "new channel", name);
	if (json_get_bool(body, "public"))
		report_note(j->report,
		    "Channel %s is public: it answers strangers, as it did in "
		    "Dash. `muster channel edit --private` ends that.",
		    name);
	return 0;
}

/* For a chat that Dash began after its channel was imported. */
static int
bring_chat(struct job *j, json_t *record, struct error *err)
{
	const char *channel = json_get_string(record, "channel");
	const char *id = json_get_string(record, "chatId");
	const char *conversation = json_get_string(record, "conversationId");
	json_auto_t *body = json_pack("{s:s}", "conversationId", conversation);
	const json_t *chat;
	size_t i;

	if (!can_go_on(j, conversation))
		return fail(err, ERR_GONE,
		    "its conversation was left out, or has been deleted");
	if (job_has(j, "new channel", channel))
		return 0;

	json_auto_t *state = client_get(err, "/api/v1/channels/%s", channel);
	if (state == NULL)
		return err->code != ERR_NOT_FOUND ?
		    -1 :
		    fail(err, ERR_GONE, "its channel has been removed");
	json_array_foreach (json_object_get(state, "chats"), i, chat)
		if (json_get_equals(chat, "id", id))
			return json_get_equals(
				   chat, "conversationId", conversation) ?
			    0 :
			    fail(err, ERR_CONFLICT,
				"it has gone on in another conversation");
	return j->dry_run ? 0 :
			    job_sent_take(client_put(err, body,
				"/api/v1/channels/%s/chats/%s", channel, id));
}

int
take_channel(struct job *j, json_t *record, struct error *err)
{
	const char *name = json_get_string(record, "name"), *id;
	int came = job_once(j, record, name, bring_channel, err);
	const json_t *chat;

	if (came <= 0)
		return came;
	json_object_foreach (json_object_get(record, "chats"), id, chat) {
		json_auto_t *one = json_pack("{s:s,s:s++,s:s,s:s,s:O}", "type",
		    "chat", "name", name, ":", id, "channel", name, "chatId",
		    id, "conversationId",
		    json_object_get(chat, "conversationId"));

		if (job_once(j, one, json_get_string(one, "name"), bring_chat,
			err) < 0)
			return -1;
	}
	return 0;
}
