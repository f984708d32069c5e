#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "api/chat.h"
#include "api/follower.h"
#include "api/frames.h"
#include "api/problem.h"
#include "api/subscriptions.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/journal.h"
#include "common/json.h"
#include "common/text.h"
#include "common/websocket.h"

#define INTERNAL_ERROR 1011
#define UNAUTHORIZED 4001
#define PREVIEW_CHARACTERS 120
#define ECHO_MAX 4096

/* Past these, a socket is not read until it has caught up. */
#define UNANSWERED_MAX 64
#define BACKLOG_MAX (4 * RECORD_MAX)

/* Past these, frames are refused. */
#define FOLLOWS_MAX 4096
#define JOURNAL_BACKLOG_MAX (8 * CHAT_MESSAGE_MAX)

struct chat;

/* A frame that waits for the journal. */
struct pending {
	LIST_ENTRY(pending) entry;
	struct chat *chat;
	json_t *echo; /* its id and conversationId */
	struct call *call;
	void (*answered)(struct pending *, const json_t *reply);
};

struct chat {
	LIST_ENTRY(chat) entry;
	json_int_t number;
	json_t *device; /* its pass; NULL for the chat token */
	struct evhttp_connection *connection;
	struct websocket *socket;
	struct follower *follower;
	struct subscriptions *subscriptions;
	LIST_HEAD(, pending) pending;
	size_t unanswered;
	bool legacy; /* it has sent a legacy message */
};

static LIST_HEAD(, chat) chats;

static int closing_code;

static void
send_take(struct chat *c, json_t *frame)
{
	char_auto *text = json_text(frame);

	json_decref(frame);
	websocket_send(c->socket, text, strlen(text));
}

static void
reject(struct chat *c, json_t *echo, const struct error *err, json_t *details)
{
	json_t *frame = json_pack("{s:s,s:s}", "type", "error", "id", "");

	json_object_update(frame, echo);
	json_object_update_new(frame, problem_json(err));
	json_object_update(frame, details);
	send_take(c, frame);
}

/* Runs after anything that may change how busy the socket is. */
static void
regulate(void *arg)
{
	struct chat *c = arg;

	if (closing_code != 0 && c->unanswered == 0 &&
	    follower_count(c->follower) == 0)
		websocket_close(
		    c->socket, closing_code, "Reconnect and resume");
	else
		websocket_pause(c->socket,
		    c->unanswered >= UNANSWERED_MAX ||
			websocket_backlog(c->socket) >= BACKLOG_MAX);
}

static void
pending_free(struct pending *p)
{
	LIST_REMOVE(p, entry);
	p->chat->unanswered--;
	call_free(&p->call);
	json_decref(p->echo);
	free(p);
}

static void
journal_answered(const struct record *reply, const struct error *err, void *arg)
{
	struct pending *p = arg;
	struct chat *c = p->chat;

	if (err != NULL)
		reject(
		    c, p->echo, err, json_object_get(reply->head, "details"));
	else if (p->answered != NULL)
		p->answered(p, reply->head);
	pending_free(p);
	regulate(c);
}

/* Copies the named members, a list ended by NULL, that are strings. */
static json_t *
pick(const json_t *frame, const char *const *names)
{
	json_t *picked = json_object();

	for (; *names != NULL; names++) {
		json_t *value = json_object_get(frame, *names);

		if (json_is_string(value) &&
		    json_string_length(value) <= ECHO_MAX)
			json_object_set(picked, *names, value);
	}
	return picked;
}

#define PICK(frame, ...) pick(frame, (const char *[]){ __VA_ARGS__, NULL })

static void
follow(struct pending *p, const json_t *reply)
{
	const char *id = json_get_string(p->echo, "conversationId");

	follower_add(p->chat->follower, reply, id);
	subscriptions_add(p->chat->subscriptions, reply, id);
}

/* A message that joined a running turn has nothing of its own to follow. */
static void
follow_legacy(struct pending *p, const json_t *reply)
{
	if (json_get_integer(reply, "turn") != 0)
		follower_add(p->chat->follower, reply, NULL);
}

static void
on_message_frame(struct pending *p, json_t *frame)
{
	json_auto_t *content = frame_content(frame);
	json_auto_t *note = frame_location_note(frame);
	char_auto *content_text = json_text(content);
	char_auto *note_text = note != NULL ? json_text(note) : NULL;
	struct part parts[] = { part_of_string(content_text),
		part_of_string(note != NULL ? note_text : "") };
	json_t *params = PICK(frame, "id", "agentId", "conversationId");
	bool resumable = json_get_bool(frame, "resumable");

	if (resumable) {
		char_auto *preview = text_preview(
		    json_get_string(frame, "text"), PREVIEW_CHARACTERS);

		json_object_set_new(params, "preview", json_string(preview));
	} else {
		p->chat->legacy = true;
		json_object_set_new(
		    params, "socket", json_integer(p->chat->number));
		json_object_set(params, "behavior",
		    json_object_get(frame, "streamingBehavior"));
	}
	p->answered = resumable ? follow : follow_legacy;
	p->call = journal_call_take(
	    resumable ? "turn.accept" : "turn.accept_legacy", params, parts,
	    note != NULL ? 2 : 1, journal_answered, p);
}

static void
ask_take(struct pending *p, const char *method, json_t *params, const char *key,
    json_int_t value)
{
	json_object_set_new(params, key, json_integer(value));
	p->call = journal_call_take(
	    method, params, NULL, 0, journal_answered, p);
}

static void
on_resume(struct pending *p, json_t *frame)
{
	p->answered = follow;
	ask_take(p, "history.resume",
	    PICK(frame, "id", "agentId", "conversationId"), "sinceSeq",
	    json_get_integer(frame, "sinceSeq"));
}

static void
follow_subscription(struct pending *p, const json_t *reply)
{
	json_int_t turn = json_get_integer(reply, "attach");

	if (turn != 0 && !follower_is_attached(p->chat->follower, turn))
		follow(p, reply);
	else
		subscriptions_add(p->chat->subscriptions, reply,
		    json_get_string(p->echo, "conversationId"));
}

static void
on_subscribe(struct pending *p, json_t *frame)
{
	p->answered = follow_subscription;
	p->call = journal_call_take("history.resume",
	    PICK(frame, "id", "agentId", "conversationId"), NULL, 0,
	    journal_answered, p);
}

static void
unsubscribe(struct pending *p, const json_t *reply)
{
	subscriptions_remove(p->chat->subscriptions,
	    json_get_string(p->echo, "conversationId") ?: "");
}

/* It goes by the journal, so that it cannot overtake the frame that subscribed.
 */
static void
on_unsubscribe(struct pending *p, json_t *frame)
{
	p->answered = unsubscribe;
	ask_take(p, "history.unasked", json_object(), "conversation", 0);
}

static void
on_answer(struct pending *p, json_t *frame)
{
	json_t *params = PICK(frame, "id", "questionId");
	const char *answer = json_get_string(frame, "answer");
	char_auto *actor = bearer_actor(BEARER_CHAT, p->chat->device);

	/* Cut, it is still too long for the journal, which says so. */
	json_object_set_new(params, "answer",
	    json_stringn(
		answer, text_fit(answer, strlen(answer), RECORD_MAX / 4)));
	json_object_set_new(params, "actor", json_string(actor));
	json_object_del(p->echo, "conversationId");
	ask_take(p, "turn.answer", params, "socket", p->chat->number);
}

static void
cancelled(struct pending *p, const json_t *reply)
{
	struct follower *follower = p->chat->follower;
	json_int_t turn = json_get_integer(reply, "turn");

	if (json_get_bool(reply, "legacy")) {
		send_take(p->chat,
		    json_pack("{s:s,s:O}", "type", "done", "id",
			json_object_get(p->echo, "id")));
		follower_detach(follower, turn);
	} else if (turn != 0 && !follower_is_attached(follower, turn))
		follower_add(
		    follower, reply, json_get_string(reply, "conversationId"));
}

static void
on_cancel(struct pending *p, json_t *frame)
{
	p->answered = cancelled;
	ask_take(
	    p, "turn.cancel", PICK(frame, "id"), "socket", p->chat->number);
}

static int
check_load(const struct chat *c, int type, struct error *err)
{
	if (type != FRAME_MESSAGE && type != FRAME_RESUME)
		return 0;
	if (follower_count(c->follower) >= FOLLOWS_MAX)
		return fail(err, ERR_UNAVAILABLE,
		    "one socket can follow %d turns at once", FOLLOWS_MAX);
	if (journal_backlog() > JOURNAL_BACKLOG_MAX)
		return fail(err, ERR_UNAVAILABLE,
		    "the server is behind with storing messages; try again");
	return 0;
}

static void
dispatch(struct chat *c, json_t *frame)
{
	static void (*const handlers[])(struct pending *, json_t *) = {
		[FRAME_MESSAGE] = on_message_frame,
		[FRAME_RESUME] = on_resume,
		[FRAME_ANSWER] = on_answer,
		[FRAME_CANCEL] = on_cancel,
		[FRAME_SUBSCRIBE] = on_subscribe,
		[FRAME_UNSUBSCRIBE] = on_unsubscribe,
	};
	json_auto_t *echo = PICK(frame, "id", "conversationId");
	error_auto err = { 0 };
	int type = frame_check(frame, &err);

	if (type < 0 || check_load(c, type, &err) < 0) {
		reject(c, echo, &err, NULL);
		return;
	}

	struct pending *p = xmalloc(sizeof(*p));
	*p = (struct pending){ .chat = c, .echo = json_incref(echo) };
	LIST_INSERT_HEAD(&c->pending, p, entry);
	c->unanswered++;
	handlers[type](p, frame);
}

static void
on_message(const char *data, size_t size, bool binary, void *arg)
{
	error_auto err = { 0 };
	json_auto_t *frame = binary ? NULL : json_parse(data, size, &err);

	if (frame != NULL)
		dispatch(arg, frame);
	else
		send_take(arg,
		    json_pack("{s:s,s:s,s:s}", "type", "error", "id", "",
			"error",
			binary ? "frames must be JSON text, not binary" :
				 err.msg));
	regulate(arg);
}

static void
on_drained(void *arg)
{
	struct chat *c = arg;

	follower_resume(c->follower);
	regulate(c);
}

static void
on_closed(int code, void *arg)
{
	struct chat *c = arg;

	if (c->legacy)
		journal_tell_take("turn.abandon",
		    json_pack("{s:I}", "socket", c->number), NULL, 0);
	for (struct pending *p = LIST_FIRST(&c->pending), *next; p; p = next) {
		next = LIST_NEXT(p, entry);
		pending_free(p);
	}
	subscriptions_free(c->subscriptions);
	follower_free(c->follower);
	websocket_free(&c->socket);
	evhttp_connection_free(c->connection);
	json_decref(c->device);
	LIST_REMOVE(c, entry);
	free(c);
}

static void
send_entry(const struct entry *e, const char *conversation_id, void *arg)
{
	static struct evbuffer *frame;
	struct chat *c = arg;

	if (frame == NULL)
		frame = evbuffer_new();
	buffer_add_string(frame, "{\"id\":");
	json_write(frame, e->turn_id);
	if (conversation_id != NULL)
		evbuffer_add_printf(
		    frame, ",\"conversationId\":%s", conversation_id);
	if (e->seq != 0)
		evbuffer_add_printf(frame, ",\"seq\":%lld", e->seq);
	buffer_add_string(frame, ",");
	if (conversation_id == NULL && strcmp(e->kind, "done") == 0)
		buffer_add_string(frame, "\"type\":\"done\"}");
	else
		entry_write_payload(frame, e);
	websocket_send(
	    c->socket, buffer_bytes(frame), evbuffer_get_length(frame));
	buffer_clear(frame);
}

static size_t
backlog(void *arg)
{
	struct chat *c = arg;

	return websocket_backlog(c->socket);
}

static void
follow_failed(void *arg)
{
	struct chat *c = arg;

	websocket_close(c->socket, INTERNAL_ERROR, "Cannot read the journal");
}

void
chat_open(
    struct evhttp_connection *connection, const struct chat_client *client)
{
	static const struct websocket_handlers handlers = { on_message,
		on_closed, on_drained, NULL };
	static const struct follower_sink sink = { backlog, send_entry,
		follow_failed, regulate };
	static json_int_t last_number;
	bool admitted = client->bearer != BEARER_NONE;
	struct chat *c = xmalloc(sizeof(*c));

	*c = (struct chat){ .number = ++last_number,
		.device = json_incref(client->device),
		.connection = connection };
	c->socket = websocket_open(
	    evhttp_connection_get_bufferevent(connection), WEBSOCKET_SERVER,
	    admitted ? CHAT_MESSAGE_MAX : ECHO_MAX, &handlers, c);
	if (client->bare_socket)
		websocket_write_directly(c->socket);
	c->follower = follower_new(&sink, c);
	c->subscriptions = subscriptions_new(c->follower);
	LIST_INSERT_HEAD(&chats, c, entry);
	if (!admitted)
		websocket_close(c->socket, UNAUTHORIZED, "Unauthorized");
}

void
chats_close(int code)
{
	struct chat *c;

	closing_code = code;
	LIST_FOREACH (c, &chats, entry)
		regulate(c);
}

void
chats_revoke(void)
{
	struct chat *c;

	LIST_FOREACH (c, &chats, entry)
		if (c->device == NULL)
			websocket_close(
			    c->socket, UNAUTHORIZED, "Unauthorized");
}

void
chats_keep_devices(const json_t *keys)
{
	struct chat *c;

	LIST_FOREACH (c, &chats, entry)
		if (pass_is_revoked(c->device, keys))
			websocket_close(
			    c->socket, UNAUTHORIZED, "Unauthorized");
}

bool
chats_remain(void)
{
	return !LIST_EMPTY(&chats);
}
