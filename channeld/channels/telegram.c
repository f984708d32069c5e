/* Telegram's Bot API, by long polling. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "channeld/channels/adapter.h"
#include "channeld/channels/telegram.h"
#include "common/alloc.h"
#include "common/chat_commands.h"
#include "common/clock.h"
#include "common/platforms.h"
#include "common/text.h"

#define METHOD(name) "/bot" TOKEN_MARK "/" name
#define POLL_SECONDS 25
#define TRIAL_SECONDS 3
#define QUOTE_CHARACTERS 500
#define NAME_LETTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* For a server that answers a long poll at once. */
#define POLL_PAUSE_MS 250

/* A bad token may be replaced, and the replies wait for that. */
#define BAD_TOKEN_MS 60000

/* NULL if it is absent. */
static json_t *
id_text(const json_t *object, const char *key)
{
	const json_t *id = json_object_get(object, key);

	return json_is_integer(id) ?
	    json_sprintf("%lld", json_integer_value(id)) :
	    NULL;
}

static json_t *
full_name(const json_t *who)
{
	const char *first = json_get_string(who, "title") ?:
	    json_get_string(who, "first_name");
	const char *last = json_get_string(who, "last_name");

	return first == NULL ?
	    NULL :
	    json_sprintf("%s%s%s", first, last ? " " : "", last ?: "");
}

/* NULL if either is unknown. A plain reply has a thread too. */
static json_t *
place_and_sender(const json_t *message, const json_t *from)
{
	const json_t *chat = json_object_get(message, "chat");

	return json_pack("{s:o,s:o*,s:b,s:o*,s:o,s:o*,s:s*}", "chat",
	    id_text(chat, "id"), "topic",
	    json_get_bool(message, "is_topic_message") ?
		id_text(message, "message_thread_id") :
		NULL,
	    "group", !json_get_equals(chat, "type", "private"), "title",
	    full_name(chat), "sender", id_text(from, "id"), "senderName",
	    full_name(from), "username", json_get_string(from, "username"));
}

static json_t *
read_press(const json_t *query)
{
	const json_t *message = json_object_get(query, "message");
	const char *id = json_get_string(query, "id");
	json_auto_t *arrival = place_and_sender(
	    message, json_object_get(query, "from"));

	if (json_object_update_new(arrival,
		json_pack("{s:s+,s:{s:s,s:s,s:o}}", "id", "press:", id ?: "",
		    "press", "id", id, "data", json_get_string(query, "data"),
		    "message", id_text(message, "message_id"))) < 0)
		return NULL;
	return json_incref(arrival);
}

static json_t *
read_attachment(const json_t *message)
{
	static const struct {
		const char *key, *name;
	} kinds[] = {
		{ "document", "file" },
		{ "audio", "audio.mp3" },
		{ "voice", "voice.ogg" },
		{ "video", "video.mp4" },
		{ "video_note", "video.mp4" },
	};
	const json_t *sizes = json_object_get(message, "photo");
	const json_t *file = json_array_get(sizes, json_array_size(sizes) - 1);
	const char *name = "photo.jpg";

	for (size_t i = 0; file == NULL && i < nitems(kinds); i++) {
		file = json_object_get(message, kinds[i].key);
		name = kinds[i].name;
	}
	return json_pack("{s:s,s:s,s:I}", "id",
	    json_get_string(file, "file_id"), "name",
	    json_get_string(file, "file_name") ?: name, "size",
	    json_get_integer(file, "file_size"));
}

/* What has neither text nor a file; NULL for a notice of the service's. */
static char *
describe(const json_t *message)
{
	static const char *const others[] = { "contact", "poll", "dice",
		"story", "game" };
	const json_t *place = json_object_get(message, "location");
	const json_t *sticker = json_object_get(message, "sticker");

	if (sticker != NULL)
		return xasprintf(
		    "[A sticker: %s]", json_get_string(sticker, "emoji") ?: "");
	if (place != NULL)
		return xasprintf("[A location: %.5f, %.5f]",
		    json_number_value(json_object_get(place, "latitude")),
		    json_number_value(json_object_get(place, "longitude")));
	for (size_t i = 0; i < nitems(others); i++)
		if (json_object_get(message, others[i]) != NULL)
			return xasprintf(
			    "[A %s, which cannot be read here]", others[i]);
	return NULL;
}

static bool
starts_with_name(const char *text, const json_t *bot)
{
	const char *name = json_get_string(bot, "username") ?: "";
	size_t length = strspn(text, NAME_LETTERS);

	return length > 0 && length == strlen(name) &&
	    strncasecmp(text, name, length) == 0;
}

static bool
is_bot(const json_t *user, const json_t *bot)
{
	return user != NULL &&
	    json_get_integer(user, "id") == json_get_integer(bot, "id");
}

/* A topic's messages all reply to its first. */
static const json_t *
replied_to(const json_t *message)
{
	const json_t *earlier = json_object_get(message, "reply_to_message");

	return json_object_get(earlier, "forum_topic_created") ? NULL : earlier;
}

static bool
mentions(const json_t *message, const char *text, const json_t *bot)
{
	const json_t *entities = json_object_get(message, "entities") ?:
	    json_object_get(message, "caption_entities");

	for (size_t i = 0; i < json_array_size(entities); i++)
		if (is_bot(json_object_get(json_array_get(entities, i), "user"),
			bot))
			return true;
	for (const char *at = text; (at = strchr(at, '@')) != NULL; at++)
		if ((at == text || strchr(NAME_LETTERS, at[-1]) == NULL) &&
		    starts_with_name(at + 1, bot))
			return true;
	return is_bot(json_object_get(replied_to(message), "from"), bot);
}

static bool
is_command(const char *text)
{
	size_t length = *text == '/' ? strspn(text + 1, NAME_LETTERS) : 0;

	for (const struct chat_command *c = chat_commands; c->name != NULL; c++)
		if (length == strlen(c->name) &&
		    strncasecmp(text + 1, c->name, length) == 0)
			return true;
	return false;
}

static const char *
after_mention(const char *text, const json_t *bot)
{
	if (*text != '@' || !starts_with_name(text + 1, bot))
		return text;
	text += 1 + strspn(text + 1, NAME_LETTERS);
	return text + strspn(text, " ,:");
}

/* The text for the agent, or NULL if the message is not for it. */
static char *
read_text(
    const json_t *message, const char *text, bool group, const json_t *bot)
{
	const json_t *earlier = replied_to(message);
	const char *quoted = json_get_string(earlier, "text");
	size_t command = *text == '/' ? 1 + strspn(text + 1, NAME_LETTERS) : 0;

	if (command > 1 && text[command] == '@') {
		const char *name = text + command + 1;

		return !starts_with_name(name, bot) ?
		    NULL :
		    xasprintf("%.*s%s", (int)command, text,
			name + strspn(name, NAME_LETTERS));
	}
	if (is_command(after_mention(text, bot)))
		return xstrdup(after_mention(text, bot));
	if (group && !mentions(message, text, bot))
		return NULL;
	if (quoted == NULL || is_bot(json_object_get(earlier, "from"), bot))
		return xstrdup(text);

	char_auto *quote = text_preview(quoted, QUOTE_CHARACTERS);
	return xasprintf("%s\n\n[In reply to: %s]", text, quote);
}

/* A new bot numbers its messages from 1 again, so the date is part of the id.
 */
static json_t *
read_message(const json_t *message, const json_t *bot)
{
	const json_t *from = json_object_get(message, "sender_chat") ?:
	    json_object_get(message, "from");
	json_auto_t *arrival = place_and_sender(message, from);
	json_auto_t *attachment = read_attachment(message);
	json_int_t date = json_get_integer(message, "date");
	char_auto *described = describe(message);
	const char *given = json_get_string(message, "text") ?:
	    json_get_string(message, "caption")		     ?:
	    attachment != NULL				     ? "" :
							       described;

	if (arrival == NULL || json_get_bool(from, "is_bot"))
		return NULL;
	json_object_set_new(arrival, "id",
	    json_sprintf("%s:%lld:%lld", json_get_string(arrival, "chat"),
		json_get_integer(message, "message_id"), date));
	if (json_object_set_new(arrival, "movedTo",
		id_text(message, "migrate_to_chat_id")) == 0)
		return json_incref(arrival);

	char_auto *text = given == NULL ?
	    NULL :
	    read_text(message, given, json_get_bool(arrival, "group"), bot);
	if (text == NULL)
		return NULL;

	/* To reply to another's file is to ask about it. */
	if (attachment == NULL && *text != '/' &&
	    !is_bot(json_object_get(replied_to(message), "from"), bot) &&
	    json_get_bool(arrival, "group"))
		attachment = read_attachment(replied_to(message));
	json_object_update_new(arrival,
	    json_pack("{s:s,s:I,s:O*}", "text", text, "at",
		date > 0 && date < TIME_MAX ? date * 1000 : 0, "attachment",
		attachment));
	return json_incref(arrival);
}

json_t *
telegram_read_update(const json_t *bot, const json_t *update)
{
	const json_t *press = json_object_get(update, "callback_query");

	return press != NULL ?
	    read_press(press) :
	    read_message(json_object_get(update, "message"), bot);
}

static json_t *
judge(int status, const json_t *body)
{
	const char *why = json_get_string(body, "description") ?: "no reason";
	const json_t *more = json_object_get(body, "parameters");
	json_int_t seconds = json_get_integer(more, "retry_after");
	json_t *moved = id_text(more, "migrate_to_chat_id");
	bool bad_token = status == 401 || status == 404;
	bool lost = strstr(why, "message to edit not found") != NULL ||
	    strstr(why, "message can't be edited") != NULL;

	if (moved == NULL && strstr(why, "message is not modified") != NULL)
		return json_object();

	json_t *report = json_pack("{s:o,s:b,s:b,s:b}", "problem",
	    json_sprintf("Telegram answered %d: %s%s", status, why,
		bad_token ? "; check the channel's token" : ""),
	    "lost", lost, "markup",
	    strstr(why, "can't parse entities") || strstr(why, "ENTIT") ||
		strstr(why, "PHOTO_") || strstr(why, "IMAGE_"),
	    "final",
	    (status == 400 || status == 403 || status == 413) && !lost &&
		moved == NULL);
	json_object_set_new(report, "movedTo", moved);
	if (status == 429 || bad_token)
		json_object_update_new(report,
		    json_pack("{s:s,s:I}", "hold",
			bad_token ? "channel" : "chat", "waitMs",
			bad_token			      ? BAD_TOKEN_MS :
			    seconds > 0 && seconds < TIME_MAX ? seconds * 1000 :
								0));
	return report;
}

static json_t *
result_of(const struct task *t)
{
	return json_object_get(t->response, "result");
}

static void ask_for_updates(struct task *);

static void
pause_polling(struct task *t)
{
	task_wait(t,
	    MAX(json_get_integer(t->state, "earliest") - monotonic_ms(), 0),
	    ask_for_updates);
}

/* An offset is used once, as ids may begin again lower after a quiet week. */
static void
take_updates(struct task *t)
{
	const json_t *bot = json_object_get(t->state, "bot"), *update;
	json_int_t last = json_get_integer(t->state, "offset"), offset = 0;
	json_t *arrivals = json_array();
	size_t i;

	task_listening(t, json_get_string(t->state, "account"));
	json_array_foreach (result_of(t), i, update) {
		json_array_append_new(
		    arrivals, telegram_read_update(bot, update));
		offset = json_get_integer(update, "update_id") % TIME_MAX + 1;
	}
	json_object_set_new(t->state, "offset", json_integer(offset));
	task_store_take(
	    t, arrivals, offset != last ? ask_for_updates : pause_polling);
}

static void
poll_for(struct task *t, int seconds)
{
	json_int_t offset = json_get_integer(t->state, "offset");

	json_object_set_new(t->state, "earliest",
	    json_integer(seconds > 0 || offset != 0 ?
		    monotonic_ms() + POLL_PAUSE_MS :
		    0));
	task_post_take(t, METHOD("getUpdates"),
	    json_pack("{s:o*,s:i,s:[s,s]}", "offset",
		offset != 0 ? json_integer(offset) : NULL, "timeout", seconds,
		"allowed_updates", "message", "callback_query"),
	    REQUEST_IDLE, take_updates);
}

static void
ask_for_updates(struct task *t)
{
	poll_for(
	    t, json_get_integer(t->state, "offset") != 0 ? 0 : POLL_SECONDS);
}

/* It ends soon, to show that all is well, but gives a rival time to show. */
static void
poll_first(struct task *t)
{
	poll_for(t, t->failing ? TRIAL_SECONDS : 0);
}

static void
offer_commands(struct task *t)
{
	json_t *menu = json_array();

	for (const struct chat_command *c = chat_commands; c->name != NULL; c++)
		json_array_append_new(menu,
		    json_pack("{s:s,s:s}", "command", c->name, "description",
			c->help));
	task_post_take(t, METHOD("setMyCommands"),
	    json_pack("{s:o}", "commands", menu), REQUEST_OPTIONAL, poll_first);
}

static void
end_webhook(struct task *t)
{
	json_object_update_new(t->state,
	    json_pack("{s:O*,s:s+}", "bot", result_of(t), "account", "@",
		json_get_string(result_of(t), "username") ?: ""));
	task_post_take(t, METHOD("deleteWebhook"), json_object(),
	    REQUEST_OPTIONAL, offer_commands);
}

static void
listen_for_updates(struct task *t)
{
	task_post_take(t, METHOD("getMe"), json_object(), 0, end_webhook);
}

static json_t *
number(const char *text)
{
	return text != NULL && *text != '\0' ?
	    json_integer(strtoll(text, NULL, 10)) :
	    NULL;
}

/* Adds the job's chat and topic. */
static json_t *
addressed_take(const struct task *t, json_t *body)
{
	json_object_update_new(body,
	    json_pack("{s:o*,s:o*}", "chat_id",
		number(json_get_string(t->job, "chat")), "message_thread_id",
		number(json_get_string(t->job, "topic"))));
	return body;
}

static json_t *
keyboard_row(const char *label, const char *data)
{
	return json_pack("[{s:s,s:s}]", "text", label, "callback_data", data);
}

static json_t *
keyboard(const json_t *buttons)
{
	json_t *rows = json_array();
	const json_t *button;
	size_t i;

	json_array_foreach (buttons, i, button)
		json_array_append_new(rows,
		    keyboard_row(json_get_string(button, "label"),
			json_get_string(button, "data")));
	return json_pack("{s:o}", "inline_keyboard", rows);
}

static void
report_message(struct task *t)
{
	task_end_take(t,
	    json_pack(
		"{s:o*}", "message", id_text(result_of(t), "message_id")));
}

/* A preview would fetch any address that a model is made to write. */
static void
say(struct task *t, const struct saying *s)
{
	json_t *body = addressed_take(t,
	    json_pack("{s:s,s:s*,s:o*,s:o*,s:{s:b}}", "text", s->text,
		"parse_mode", s->plain ? NULL : "HTML", "message_id",
		number(s->replaces), "reply_markup",
		s->buttons != NULL ? keyboard(s->buttons) : NULL,
		"link_preview_options", "is_disabled", true));

	if (s->replaces == NULL) {
		task_post_take(t, METHOD("sendMessage"), body, REQUEST_ONCE,
		    report_message);
		return;
	}
	json_object_del(body, "message_thread_id");
	task_post_take(t, METHOD("editMessageText"), body, 0, NULL);
}

static void
upload(struct task *t, const struct upload *u)
{
	const char *topic = json_get_string(t->job, "topic");

	task_post_form_take(t,
	    u->photo != NULL ? METHOD("sendPhoto") : METHOD("sendDocument"),
	    json_pack("{s:s,s:s*,s:s*}", "chat_id",
		json_get_string(t->job, "chat"), "message_thread_id",
		*topic ? topic : NULL, "caption",
		*u->caption ? u->caption : NULL),
	    &(struct form_file){ u->photo != NULL ? "photo" : "document",
		u->name, u->photo ?: "application/octet-stream", u->content },
	    REQUEST_ONCE, NULL);
}

static void
show_typing(struct task *t)
{
	task_post_take(t, METHOD("sendChatAction"),
	    addressed_take(t, json_pack("{s:s}", "action", "typing")), 0, NULL);
}

static void
download(struct task *t)
{
	const char *file = json_get_string(result_of(t), "file_path") ?: "";
	char_auto *path = xasprintf("/file/bot" TOKEN_MARK "/%s", file);

	task_get(t, path, REQUEST_RAW, NULL);
}

static void
fetch(struct task *t)
{
	task_post_take(t, METHOD("getFile"),
	    json_pack("{s:s}", "file_id",
		json_get_string(json_object_get(t->job, "attachment"), "id")),
	    0, download);
}

/* The buttons give way to the one that was chosen. */
static void
show_choice(struct task *t)
{
	const json_t *press = json_object_get(t->job, "press");
	char_auto *label = xasprintf("✓ %s", json_get_string(t->job, "chosen"));

	task_post_take(t, METHOD("editMessageReplyMarkup"),
	    json_pack("{s:o*,s:o*,s:{s:[o]}}", "chat_id",
		number(json_get_string(t->job, "chat")), "message_id",
		number(json_get_string(press, "message")), "reply_markup",
		"inline_keyboard",
		keyboard_row(label, json_get_string(press, "data"))),
	    0, NULL);
}

static void
acknowledge(struct task *t, const char *text)
{
	task_post_take(t, METHOD("answerCallbackQuery"),
	    json_pack("{s:s,s:s*}", "callback_query_id",
		json_get_string(json_object_get(t->job, "press"), "id"), "text",
		*text ? text : NULL),
	    REQUEST_OPTIONAL,
	    json_get_string(t->job, "chosen") != NULL ? show_choice : NULL);
}

const struct adapter telegram_adapter = {
	.name = "telegram",
	.markup = &markup_telegram_html,
	.text_max = 4096,
	.buttons_text_max = 4096,
	.label_max = 48,
	.judge = judge,
	.listen = listen_for_updates,
	.say = say,
	.upload = upload,
	.show_typing = show_typing,
	.fetch = fetch,
	.acknowledge = acknowledge,
};
