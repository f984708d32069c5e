#include "cli/talk.h"
#include "cli/client.h"
#include "cli/display.h"
#include "cli/lookup.h"
#include "cli/output.h"
#include "cli/queue.h"
#include "common/alloc.h"
#include "common/id.h"
#include "common/json.h"

const char *
talk_conversation_id(const struct chat *chat)
{
	return json_get_string(chat->cursor.conversation, "id");
}

/* The user message of the turn after the cursor; JSON's null if there is none.
 */
static json_t *
next_message(const struct chat *chat, struct error *err)
{
	char_auto *since = xasprintf("%lld", chat->cursor.seq);
	json_auto_t *replay = client_get(err,
	    "/agents/%s/conversations/%s/events?sinceSeq=%s",
	    json_get_string(chat->agent, "id"), talk_conversation_id(chat),
	    since);
	const char *turn = json_get_string(
	    json_array_get(json_object_get(replay, "entries"), 0), "msgId");

	if (turn == NULL)
		return replay != NULL ? json_null() : NULL;
	return lookup_turn(talk_conversation_id(chat), turn, err);
}

bool
talk_is_current(void *arg)
{
	struct chat *chat = arg;
	error_auto err = { 0 };
	json_auto_t *now = chat->cursor.delegated ?
	    lookup_conversation(talk_conversation_id(chat), &err) :
	    NULL;

	chat->may_go_on |= chat->cursor.seq > 0 &&
	    json_get_integer(now, "lastSeq") > chat->cursor.seq;
	return !chat->may_go_on;
}

enum turn_end
talk_follow_queue(struct chat *chat, enum turn_end end, struct error *err)
{
	while (chat->may_go_on && end != TURN_UNSEEN) {
		json_auto_t *message = next_message(chat, err);

		if (message == NULL)
			return TURN_UNSEEN;
		if (json_is_null(message))
			break;
		if (end != TURN_COMPLETED)
			output_note("%s", err->msg);
		if (!chat->cursor.command->json)
			putchar('\n');
		end = turn_follow(&chat->cursor, message, err);
	}
	chat->may_go_on = false;
	return end;
}

static enum turn_end
follow_latest(struct chat *chat, struct error *err)
{
	json_auto_t *messages = turn_seek_latest(&chat->cursor, err);

	if (messages == NULL)
		return TURN_UNSEEN;
	chat->may_go_on = true;
	return talk_follow_queue(chat,
	    turn_follow(&chat->cursor, json_array_get(messages, 0), err), err);
}

enum turn_end
talk_follow_running(struct chat *chat, struct error *err)
{
	return json_get_equals(chat->cursor.conversation, "status", "running") ?
	    follow_latest(chat, err) :
	    TURN_COMPLETED;
}

static json_t *
post(struct chat *chat, const char *text, const char *when_busy,
    struct error *err)
{
	json_t *placement = queue_post(chat->cursor.command,
	    talk_conversation_id(chat), text, &chat->attachments, when_busy,
	    err);

	if (placement != NULL)
		attach_clear(&chat->attachments);
	return placement;
}

static void
tell_placement(const struct chat *chat, const json_t *placement)
{
	char_auto *id = display_id(json_get_string(placement, "id") ?: "");

	if (chat->cursor.command->json)
		output_json_line(placement);
	else if (json_get_equals(placement, "mode", "steered"))
		output_line("The running turn gets it at its next step.");
	else if (json_get_equals(placement, "mode", "queued"))
		output_line("Queued as %s.", id);
}

static enum turn_end
say_by_post(struct chat *chat, const char *text, const char *when_busy,
    struct error *err)
{
	json_auto_t *before = lookup_conversation(
	    talk_conversation_id(chat), err);
	json_auto_t *placement = before != NULL ?
	    post(chat, text, when_busy, err) :
	    NULL;
	const char *id = json_get_string(placement, "id");

	if (id == NULL)
		return TURN_UNSEEN;
	if (json_get_equals(placement, "mode", "turn")) {
		chat->cursor.seq = json_get_integer(before, "lastSeq");
		return turn_watch(&chat->cursor, id, err);
	}
	tell_placement(chat, placement);
	return chat->cursor.editor != NULL ? follow_latest(chat, err) :
					     TURN_COMPLETED;
}

static json_t *
create(const struct chat *chat, struct error *err)
{
	json_auto_t *body = json_pack("{s:s,s:s}", "agentId",
	    json_get_string(chat->agent, "id"), "requestId", uuid_new().text);

	if (json_object_size(chat->choices) == 0)
		return client_post(err, body, "/conversations");
	json_object_update(body, chat->choices);
	return client_post(err, body, "/api/v1/conversations");
}

enum turn_end
talk_say(struct chat *chat, const char *text, const char *when_busy,
    struct error *err)
{
	if (chat->cursor.conversation == NULL)
		chat->cursor.conversation = create(chat, err);
	if (chat->cursor.conversation == NULL)
		return TURN_UNSEEN;
	if (when_busy == NULL && attach_count(&chat->attachments) == 0)
		return turn_send(&chat->cursor, text, err);
	return say_by_post(chat, text, when_busy ?: "refuse", err);
}

int
talk_interject(struct chat *chat, const char *text, const char *when_busy,
    struct error *err)
{
	json_auto_t *placement = post(chat, text, when_busy, err);

	chat->may_go_on = true;
	if (placement == NULL)
		return -1;
	tell_placement(chat, placement);
	return 0;
}
