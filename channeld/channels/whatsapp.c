/* WhatsApp's Cloud API, which delivers by a signed webhook. */
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "channeld/channels/adapter.h"
#include "common/alloc.h"
#include "common/platforms.h"

#define SIGNATURE_PREFIX "sha256="
#define BUTTONS_MAX 3
#define OFFICE "application/vnd.openxmlformats-officedocument."

/* The codes of its errors. */
#define TOO_MANY_TO_ONE 131056
#define WINDOW_CLOSED 131047
#define BAD_MEDIA 131053
#define BAD_TOKEN 190

#define TOO_MANY_TO_ONE_MS 6000
#define BAD_TOKEN_MS 60000

static bool
claim(const json_t *query, const char *signature, struct claim *c)
{
	if (signature == NULL) {
		*c = (struct claim){ "verify-token",
			json_get_string(query, "hub.verify_token"),
			json_get_string(query, "hub.challenge") };
		return json_get_equals(query, "hub.mode", "subscribe") &&
		    c->proof != NULL && c->challenge != NULL;
	}
	if (strncmp(signature, SIGNATURE_PREFIX, strlen(SIGNATURE_PREFIX)) != 0)
		return false;
	*c = (struct claim){ "app-secret", signature + strlen(SIGNATURE_PREFIX),
		NULL };
	return true;
}

static json_t *
explain(const json_t *error)
{
	json_int_t code = json_get_integer(error, "code");

	return json_sprintf("WhatsApp answered %lld: %s%s", code,
	    json_get_string(json_object_get(error, "error_data"), "details") ?:
		json_get_string(error, "message")			     ?:
		json_get_string(error, "title")				     ?:
		"no reason",
	    code == WINDOW_CLOSED ? "; it takes no message later than a day "
				    "after the person's last" :
		code == BAD_TOKEN ? "; check the channel's token" :
				    "");
}

static const json_t *
contact_of(const json_t *value, const char *sender)
{
	const json_t *contact;
	size_t i;

	json_array_foreach (json_object_get(value, "contacts"), i, contact)
		if (json_get_equals(contact, "wa_id", sender) ||
		    json_get_equals(contact, "user_id", sender))
			return json_object_get(contact, "profile");
	return NULL;
}

static json_t *
read_media(const char *type, const json_t *media)
{
	const char *given = json_get_string(media, "mime_type") ?: "";
	const char *ending = strchr(given, '/') ? strchr(given, '/') + 1 :
						  "bin";
	char_auto *name = xasprintf(
	    "%s.%.*s", type, (int)strcspn(ending, "; "), ending);

	return json_pack("{s:s,s:{s:s,s:s}}", "text",
	    json_get_string(media, "caption") ?: "", "attachment", "id",
	    json_get_string(media, "id"), "name",
	    json_get_string(media, "filename") ?: name);
}

/* The members of an arrival that its type decides; NULL to pass it over. */
static json_t *
read_content(const char *type, const json_t *content)
{
	const json_t *choice = json_object_get(content, "button_reply") ?:
	    json_object_get(content, "list_reply");

	if (strcmp(type, "reaction") == 0 || strcmp(type, "system") == 0)
		return NULL;
	if (strcmp(type, "text") == 0)
		return json_pack(
		    "{s:s}", "text", json_get_string(content, "body"));
	if (choice != NULL)
		return json_pack("{s:{s:s}}", "press", "data",
		    json_get_string(choice, "id"));
	if (json_get_string(content, "mime_type") != NULL)
		return read_media(type, content);
	if (strcmp(type, "location") == 0)
		return json_pack("{s:o}", "text",
		    json_sprintf("[A location: %.5f, %.5f]",
			json_number_value(json_object_get(content, "latitude")),
			json_number_value(
			    json_object_get(content, "longitude"))));
	return json_pack("{s:o}", "text",
	    json_sprintf(
		"[A message of type %s, which cannot be read here]", type));
}

/* A person with a username may show no number. */
static json_t *
read_message(const json_t *value, const json_t *message)
{
	const char *sender = json_get_string(message, "from") ?:
	    json_get_string(message, "from_user_id");
	const char *type = json_get_string(message, "type") ?: "unknown";
	const char *name = json_get_string(
	    contact_of(value, sender ?: ""), "name");
	long long seconds = strtoll(
	    json_get_string(message, "timestamp") ?: "", NULL, 10);
	json_auto_t *arrival = json_pack("{s:s,s:I,s:s,s:s,s:s*,s:s*}", "id",
	    json_get_string(message, "id"), "at",
	    seconds > 0 && seconds < TIME_MAX ? seconds * 1000 : 0, "chat",
	    sender, "sender", sender, "title", name, "senderName", name);

	if (json_object_update_new(arrival,
		read_content(type, json_object_get(message, type))) < 0)
		return NULL;
	return json_incref(arrival);
}

/* A message that was taken with 200 can still fail. */
static json_t *
read_status(const json_t *status)
{
	if (!json_get_equals(status, "status", "failed"))
		return NULL;
	return json_pack("{s:s+,s:s,s:o}", "id",
	    "failed:", json_get_string(status, "id") ?: "", "chat",
	    json_get_string(status, "recipient_id")	     ?:
		json_get_string(status, "recipient_user_id") ?:
							       "",
	    "failure",
	    explain(json_array_get(json_object_get(status, "errors"), 0)));
}

/* One app's webhook carries all of its numbers. */
static void
read_change(const json_t *connection, const json_t *value, json_t *arrivals)
{
	const json_t *item;
	size_t i;

	if (!json_get_equals(json_object_get(value, "metadata"),
		"phone_number_id",
		json_get_string(connection, "phoneNumberId")))
		return;
	json_array_foreach (json_object_get(value, "messages"), i, item)
		json_array_append_new(arrivals, read_message(value, item));
	json_array_foreach (json_object_get(value, "statuses"), i, item)
		json_array_append_new(arrivals, read_status(item));
}

static json_t *
read_webhook(const json_t *connection, const json_t *body)
{
	json_t *arrivals = json_array();
	const json_t *entry, *change;
	size_t i, j;

	json_array_foreach (json_object_get(body, "entry"), i, entry)
		json_array_foreach (
		    json_object_get(entry, "changes"), j, change)
			read_change(connection,
			    json_object_get(change, "value"), arrivals);
	return arrivals;
}

static json_t *
judge(int status, const json_t *body)
{
	const json_t *error = json_object_get(body, "error");
	json_int_t code = json_get_integer(error, "code");
	bool bad_token = code == BAD_TOKEN || status == 401;
	json_t *report = json_pack("{s:o}", "problem",
	    error != NULL ? explain(error) :
			    json_sprintf("WhatsApp answered HTTP %d", status));

	if (code == TOO_MANY_TO_ONE)
		json_object_update_new(report,
		    json_pack("{s:s,s:i}", "hold", "chat", "waitMs",
			TOO_MANY_TO_ONE_MS));
	else if (code == 4 || code == 80007 || code == 130429 ||
	    status == 429 || bad_token)
		json_object_update_new(report,
		    json_pack("{s:s,s:i}", "hold", "channel", "waitMs",
			bad_token ? BAD_TOKEN_MS : 0));
	else if (code != 1 && code != 2 && code != 131000 && code != 131016)
		json_object_update_new(report,
		    json_pack("{s:b,s:b}", "final", true, "markup",
			code == BAD_MEDIA));
	return report;
}

static char *
path_of(const char *id, const char *edge)
{
	char_auto *encoded = evhttp_uriencode(id, -1, false);

	return xasprintf(WHATSAPP_VERSION "%s%s", encoded, edge);
}

static char *
own_path(const struct task *t, const char *edge)
{
	return path_of(json_get_string(t->connection, "phoneNumberId"), edge);
}

static void
report_account(struct task *t)
{
	task_listening(t, json_get_string(t->response, "display_phone_number"));
}

static void
check_account(struct task *t)
{
	char_auto *path = own_path(t, "");

	task_get(t, path, 0, report_account);
}

static void
post_take(struct task *t, json_t *body, unsigned flags)
{
	char_auto *path = own_path(t, "/messages");

	json_object_set_new(body, "messaging_product", json_string("whatsapp"));
	task_post_take(t, path, body, flags, NULL);
}

/* A user's id in "to" is taken with 200, and goes nowhere. */
static void
send_take(struct task *t, const char *type, json_t *content)
{
	const char *chat = json_get_string(t->job, "chat");
	bool phone = chat[strspn(chat, "0123456789")] == '\0';

	post_take(t,
	    json_pack("{s:s,s:s,s:o}", phone ? "to" : "recipient", chat, "type",
		type, type, content),
	    REQUEST_ONCE);
}

static json_t *
choices(const struct saying *s)
{
	bool few = json_array_size(s->buttons) <= BUTTONS_MAX;
	json_t *items = json_array();
	const json_t *button;
	size_t i;

	json_array_foreach (s->buttons, i, button) {
		json_t *item = json_pack("{s:s,s:s}", "id",
		    json_get_string(button, "data"), "title",
		    json_get_string(button, "label"));

		json_array_append_new(items,
		    few ?
			json_pack("{s:s,s:o}", "type", "reply", "reply", item) :
			item);
	}
	return json_pack("{s:s,s:{s:s},s:o}", "type", few ? "button" : "list",
	    "body", "text", s->text, "action",
	    few ? json_pack("{s:o}", "buttons", items) :
		  json_pack("{s:s,s:[{s:o}]}", "button", "Choose", "sections",
		      "rows", items));
}

static void
say(struct task *t, const struct saying *s)
{
	if (s->buttons != NULL)
		send_take(t, "interactive", choices(s));
	else
		send_take(t, "text", json_pack("{s:s}", "body", s->text));
}

static void
send_uploaded(struct task *t)
{
	json_t *media = json_object_get(t->state, "media");

	json_object_set(media, "id", json_object_get(t->response, "id"));
	send_take(t, json_object_get(media, "filename") ? "document" : "image",
	    json_incref(media));
}

/* It takes only these types. The name says what any other file is. */
static const char *
document_type(const char *name)
{
	static const struct {
		const char *ending, *type;
	} types[] = {
		{ ".pdf", "application/pdf" },
		{ ".doc", "application/msword" },
		{ ".xls", "application/vnd.ms-excel" },
		{ ".ppt", "application/vnd.ms-powerpoint" },
		{ ".docx", OFFICE "wordprocessingml.document" },
		{ ".xlsx", OFFICE "spreadsheetml.sheet" },
		{ ".pptx", OFFICE "presentationml.presentation" },
	};

	for (size_t i = 0; i < nitems(types); i++)
		if (strcasecmp(strrchr(name, '.') ?: "", types[i].ending) == 0)
			return types[i].type;
	return "text/plain";
}

static void
upload(struct task *t, const struct upload *u)
{
	const char *type = u->photo ?: document_type(u->name);
	char_auto *path = own_path(t, "/media");

	json_object_set_new(t->state, "media",
	    json_pack("{s:s*,s:s*}", "filename", u->photo ? NULL : u->name,
		"caption", *u->caption ? u->caption : NULL));
	task_post_form_take(t, path,
	    json_pack(
		"{s:s,s:s}", "messaging_product", "whatsapp", "type", type),
	    &(struct form_file){ "file", u->name, type, u->content }, 0,
	    send_uploaded);
}

/* It goes with marking a message as read, so there must be one. */
static void
show_typing(struct task *t)
{
	json_t *body = json_pack("{s:s,s:s,s:{s:s}}", "status", "read",
	    "message_id", json_get_string(t->job, "cause"), "typing_indicator",
	    "type", "text");

	if (body != NULL)
		post_take(t, body, 0);
	else
		task_end_take(t, json_object());
}

static void
download(struct task *t)
{
	task_get(
	    t, json_get_string(t->response, "url") ?: "", REQUEST_RAW, NULL);
}

static void
fetch(struct task *t)
{
	char_auto *path = path_of(
	    json_get_string(json_object_get(t->job, "attachment"), "id"), "");

	task_get(t, path, 0, download);
}

const struct adapter whatsapp_adapter = {
	.name = "whatsapp",
	.markup = &markup_whatsapp,
	.text_max = 4096,
	.buttons_text_max = 1024,
	.label_max = 20,
	.judge = judge,
	.listen = check_account,
	.claim = claim,
	.read_webhook = read_webhook,
	.signature_header = "X-Hub-Signature-256",
	.say = say,
	.upload = upload,
	.show_typing = show_typing,
	.fetch = fetch,
};
