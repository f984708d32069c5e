#include "journald/import/channels.h"
#include "journald/channels/chats.h"
#include "journald/channels/registry.h"

static int
run_take(struct request *req, method_fn *run, json_t *params, struct error *err)
{
	json_auto_t *owned = params;
	struct request inner = *req;

	inner.params = owned;
	return run(&inner, err);
}

int
import_channel(struct request *req, struct error *err)
{
	json_t *channel, *chats, *conversation;
	const char *chat;

	if (json_read(req->params, err, "{s:o,s:o!}", "channel", &channel,
		"chats", &chats) < 0 ||
	    run_take(req, channel_create, json_pack("{s:O}", "body", channel),
		err) < 0)
		return -1;
	json_object_foreach (chats, chat, conversation)
		if (run_take(req, chat_bind,
			json_pack("{s:O,s:s,s:{s:O}}", "channel",
			    json_object_get(channel, "name"), "chat", chat,
			    "body", "conversationId", conversation),
			err) < 0)
			return -1;
	return 0;
}
