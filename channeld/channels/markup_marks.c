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
		[STYLE_QUOTE] = { "<blockquote>", "</blockquote>" },
		[STYLE_BLOCK] = { "<pre>", "</pre>",
		    "<pre><code class=\"language-", "\">", "</code></pre>" },
		[STYLE_BOLD] = { "<b>", "</b>" },
		[STYLE_ITALIC] = { "<i>", "</i>" },
		[STYLE_STRIKE] = { "<s>", "</s>" },
		[STYLE_LINK] = { "<a>", "</a>", "<a href=\"", "\">", "</a>" },
		[STYLE_CODE] = { "<code>", "</code>" },
	},
	.escape = escape_html,
	.entities_max = 100,
	/* With 4096 escapes, still under the 32 KiB that the API will parse. */
	.mark_bytes_max = 8192,
};

const struct markup markup_whatsapp = {
	.marks = {
		[STYLE_BLOCK] = { "```", "```" },
		[STYLE_BOLD] = { "*", "*" },
		[STYLE_ITALIC] = { "_", "_" },
		[STYLE_STRIKE] = { "~", "~" },
		[STYLE_CODE] = { "`", "`" },
	},
	.quote_line = "> ",
	.typed = true,
};
