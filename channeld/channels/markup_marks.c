/* The platforms' marks, which markup.h declares. */
#include "channeld/channels/markup.h"

static const char *
escape_html(char c)
{
	return c == '<' ? "&lt;" :
	    c == '>'	? "&gt;" :
	    c == '&'	? "&amp;" :
			  NULL;
}

const struct markup markup_telegram_html = {
	.marks = {
		[STYLE_QUOTE] = { .open = "<blockquote>", .close = "</blockquote>" },
		[STYLE_BLOCK] = { "<pre>", "</pre>",
		    "<pre><code class=\"language-", "\">", "</code></pre>" },
		[STYLE_BOLD] = { .open = "<b>", .close = "</b>" },
		[STYLE_ITALIC] = { .open = "<i>", .close = "</i>" },
		[STYLE_STRIKE] = { .open = "<s>", .close = "</s>" },
		[STYLE_LINK] = { "<a>", "</a>", "<a href=\"", "\">", "</a>" },
		[STYLE_CODE] = { .open = "<code>", .close = "</code>" },
	},
	.escape = escape_html,
	.entities_max = 100,
	/* With 4096 escapes, still under the 32 KiB that the API will parse. */
	.mark_bytes_max = 8192,
};

const struct markup markup_whatsapp = {
	.marks = {
		[STYLE_BLOCK] = { .open = "```", .close = "```" },
		[STYLE_BOLD] = { .open = "*", .close = "*" },
		[STYLE_ITALIC] = { .open = "_", .close = "_" },
		[STYLE_STRIKE] = { .open = "~", .close = "~" },
		[STYLE_CODE] = { .open = "`", .close = "`" },
	},
	.quote_line = "> ",
	.typed = true,
};
