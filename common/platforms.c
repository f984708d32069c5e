#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/platforms.h"

const struct platform platforms[] = {
	{
	    .name = "telegram",
	    .title = "Telegram",
	    .base_url = "https://api.telegram.org",
	    .token_paths = { "/bot", "/file/bot" },
	    .secrets = { "token" },
	    .probe = "/bot" TOKEN_MARK "/getMe",
	    .usernames = true,
	    .edits = true,
	    .typing_ms = 4000,
	    .chat_gap_ms = 1000,
	    .group_gap_ms = 3000,
	    .gap_ms = 35,
	},
	{
	    .name = "whatsapp",
	    .title = "WhatsApp",
	    .base_url = "https://graph.facebook.com",
	    .media_url = "https://lookaside.fbsbx.com",
	    .secrets = { "token", "app-secret", "verify-token" },
	    .account_key = "phoneNumberId",
	    .probe = WHATSAPP_VERSION,
	    .unordered = true,
	    .typing_ms = 20000,
	    .chat_gap_ms = 1000,
	    .gap_ms = 15,
	},
	{ 0 },
};

const struct platform *
platform_find(const char *name)
{
	for (const struct platform *p = platforms; p->name != NULL; p++)
		if (name != NULL && strcmp(name, p->name) == 0)
			return p;
	return NULL;
}

char *
platform_names(void)
{
	buffer_auto *names = evbuffer_new();

	for (const struct platform *p = platforms; p->name != NULL; p++)
		evbuffer_add_printf(
		    names, "%s%s", p > platforms ? ", " : "", p->name);
	return buffer_string(names);
}

char *
platform_credential(const char *channel, const char *secret)
{
	return xasprintf("channel:%s:%s", channel, secret);
}
