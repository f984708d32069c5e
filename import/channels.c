#include <string.h>

#include "common/alloc.h"
#include "import/channels.h"
#include "import/home.h"
#include "import/records.h"

json_t *
channels_read(void)
{
	error_auto err = { 0 };
	json_auto_t *entries = home_json("channels.json", JSON_ARRAY, &err);

	if (entries == NULL && err.code != ERR_NOT_FOUND) {
		emit_failure("file", "channels.json", &err);
		return NULL;
	}

	json_t *channels = json_object(), *entry;
	size_t i;
	json_array_foreach (entries, i, entry) {
		const char *name = json_get_string(entry, "name");
		char_auto *place = xasprintf("%zu of channels.json", i + 1);

		if (name == NULL) {
			emit_failure("channel", place,
			    &(struct error){ ERR_INVALID, "it has no name" });
			continue;
		}
		json_object_set_new(entry, "chats", json_object());
		json_object_set(channels, name, entry);
	}
	return channels;
}

/* A channel's name may hold a colon, and so may the id of a WhatsApp chat. */
json_t *
channel_of_chat(json_t *channels, const char *id)
{
	json_t *found = NULL;

	for (const char *end = id; (end = strchr(end, ':')) != NULL; end++)
		found = json_object_getn(channels, id, (size_t)(end - id)) ?:
		    found;
	return found;
}

bool
channel_is_supported(const json_t *channel)
{
	return json_get_equals(channel, "adapter", "telegram");
}

void
channel_add_chat(
    json_t *channel, const char *id, const char *conversation, int64_t at)
{
	const char *chat = id + strlen(json_get_string(channel, "name")) + 1;
	json_t *chats = json_object_get(channel, "chats");

	if (at >= json_get_integer(json_object_get(chats, chat), "at"))
		json_object_set_new(chats, chat,
		    json_pack(
			"{s:s,s:I}", "conversationId", conversation, "at", at));
}

/* Whether Dash answered someone whom no list names. */
static bool
is_open(const json_t *channel)
{
	const json_t *rule;
	size_t i;

	if (json_array_size(json_object_get(channel, "allowedUsers")) > 0)
		return false;
	json_array_foreach (json_object_get(channel, "routing"), i, rule)
		if (json_array_size(json_object_get(rule, "allowList")) == 0 &&
		    !json_get_equals(
			json_object_get(rule, "condition"), "type", "sender"))
			return true;
	return false;
}

static void
emit_channel(const char *name, json_t *channel)
{
	static const char *const members[] = { "name", "adapter", "routing",
		"globalDenyList", "allowedUsers", "apiBaseUrl" };
	json_t *body = json_pack("{s:b}", "public", is_open(channel));

	for (size_t i = 0; i < nitems(members); i++)
		if (!json_is_null(json_object_get(channel, members[i])))
			json_object_set(body, members[i],
			    json_object_get(channel, members[i]));
	emit_take(json_pack("{s:s,s:s,s:o,s:O}", "type", "channel", "name",
	    name, "body", body, "chats", json_object_get(channel, "chats")));
}

void
channels_emit(json_t *channels, const json_t *credentials)
{
	const char *name;
	json_t *channel;

	json_object_foreach (channels, name, channel) {
		char_auto *token = xasprintf("channel:%s:token", name);

		if (json_get_equals(channel, "adapter", "whatsapp"))
			emit_omission("channel", name,
			    "it is a linked WhatsApp account, and Muster uses "
			    "the Cloud API; see muster-channels(7)");
		else if (!channel_is_supported(channel))
			emit_omission(
			    "channel", name, "Muster has no such adapter");
		else if (!json_lists(credentials, token))
			emit_omission("channel", name,
			    "its token is not among the credentials; make it "
			    "anew with `muster channel add`");
		else
			emit_channel(name, channel);
	}
}
