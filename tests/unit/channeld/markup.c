#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "channeld/channels/markup.h"
#include "channeld/channels/markup_source.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"

/* Last, because it makes fail a macro. */
#include <cmocka.h>

#define TELEGRAM (&markup_telegram_html)
#define WHATSAPP (&markup_whatsapp)
#define LONG "a cell that is far too long for any phone to show in columns"
#define FAMILY "👩\u200d👩\u200d👧"

/* The pieces are expected with "¦" between them. */
static void
expect(const char *markdown, const struct markup *markup, size_t limit,
    const char *key, const char *expected)
{
	json_auto_t *pieces = markup_pieces(markdown, markup, limit);
	buffer_auto *joined = evbuffer_new();

	for (size_t i = 0; i < json_array_size(pieces); i++)
		evbuffer_add_printf(joined, "%s%s", i > 0 ? "¦" : "",
		    json_get_string(json_array_get(pieces, i), key));

	char_auto *got = buffer_string(joined);
	assert_string_equal(got, expected);
}

static char *
repeated(const char *start, const char *unit, size_t times, const char *end)
{
	buffer_auto *out = evbuffer_new();

	buffer_add_string(out, start);
	while (times-- > 0)
		buffer_add_string(out, unit);
	buffer_add_string(out, end);
	return buffer_string(out);
}

static size_t
count(const char *s, const char *part)
{
	size_t n = 0;

	for (; *s != '\0'; s++)
		n += *s == *part && strncmp(s, part, strlen(part)) == 0;
	return n;
}

static void
styles_become_marks(void **state)
{
	static const struct {
		const char *markdown, *telegram, *whatsapp, *plain;
	} cases[] = {
		{ "**a** *b* ~~c~~ `d`",
		    "<b>a</b> <i>b</i> <s>c</s> <code>d</code>",
		    "*a* _b_ ~c~ `d`", "a b c d" },
		{ "# A\nb", "<b>A</b>\n\nb", "*A*\n\nb", "A\n\nb" },
		{ "**a **b** c**", "<b>a b c</b>", "*a b c*", "a b c" },
		{ "***a** b*", "<b><i>a</i></b> <i>b</i>", "*_a_* _b_", "a b" },
		{ "**a `b` c**", "<b>a</b> <code>b</code> <b>c</b>",
		    "*a* `b` *c*", "a b c" },
		{ "**a\nb**", "<b>a</b>\n<b>b</b>", "*a*\n*b*", "a\nb" },
		{ "_www.x.org/a_b_.", "<i>www.x.org/a_b</i>.",
		    "_www.x.org/a_b_.", "www.x.org/a_b." },
		{ "a**b**c", "a<b>b</b>c", "abc", "abc" },
		{ "``a`b``", "<code>a`b</code>", "a`b", "a`b" },
		{ "<b>a</b> & c", "&lt;b&gt;a&lt;/b&gt; &amp; c",
		    "<b>a</b> & c", "<b>a</b> & c" },
		{ "&lt;&copy;&#x41;&#0;&nope;", "&lt;©A\ufffd&amp;nope;",
		    "<©A\ufffd&nope;", "<©A\ufffd&nope;" },
		{ "```c\n  a<b\n\nc\n```",
		    "<pre><code class=\"language-c\">  "
		    "a&lt;b\n\nc</code></pre>",
		    "```  a<b\n\nc```", "  a<b\n\nc" },
		{ "```\"><b>\na\n```", "<pre>a</pre>", "```a```", "a" },
		{ "~~~\n```a\n~~~", "<pre>```a</pre>", "```a", "```a" },
		{ "> a\n> > b\n\n> c",
		    "<blockquote>a\n\nb</blockquote>\n\n<blockquote>c</"
		    "blockquote>",
		    "> a\n> \n> b\n\n> c", "> a\n> \n> b\n\n> c" },
		{ "[a `b`](https://x.org/?c&d)",
		    "<a href=\"https://x.org/?c&amp;d\">a b</a>",
		    "a `b` (https://x.org/?c&d)", "a b (https://x.org/?c&d)" },
		{ "![a](http://x.org/p)",
		    "<a href=\"http://x.org/p\">🖼 a</a>",
		    "🖼 a (http://x.org/p)", "🖼 a (http://x.org/p)" },
		{ "a|b\n--:|:-:\n漢字|c\n1|def",
		    "<pre>   a   b\n----  ---\n漢字   c\n   1  def</pre>",
		    "```   a   b\n----  ---\n漢字   c\n   1  def```",
		    "   a   b\n----  ---\n漢字   c\n   1  def" },
		{ "a|b\n-|-\n`c`|" LONG "\nd|",
		    "<b>a</b>: <code>c</code>\n<b>b</b>: " LONG
		    "\n\n<b>a</b>: d",
		    "*a*: `c`\n*b*: " LONG "\n\n*a*: d",
		    "a: c\nb: " LONG "\n\na: d" },
		{ "```sh\nstill stream",
		    "<pre><code class=\"language-sh\">still "
		    "stream</code></pre>",
		    "```still stream```", "still stream" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		const char *markdown = cases[i].markdown;

		expect(markdown, TELEGRAM, 4096, "text", cases[i].telegram);
		expect(markdown, WHATSAPP, 4096, "text", cases[i].whatsapp);
		expect(markdown, TELEGRAM, 4096, "plain", cases[i].plain);
		expect(markdown, WHATSAPP, 4096, "plain", cases[i].plain);
	}
}

static void
the_rest_reads_as_text(void **state)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ " \n\t\u00a0\u200b", "" },
		{ "a\r\nb\r\n\r\n\r\nc", "a\nb\n\nc" },
		{ "a\xff\033b", "a\ufffd b" },
		{ "- a\n  b\n  - c\n- d", "• a\n    b\n    ◦ c\n• d" },
		{ "9. a\n\n   b\n1. c", "9. a\n\n    b\n\n10. c" },
		{ "- [ ] a\n- [x] b", "☐ a\n☑ b" },
		{ "a\n\n---\nb", "a\n\n──────────\n\nb" },
		{ "[a](javascript:b)", "a (javascript:b)" },
		{ "[a](tg://user?id=1)", "a (tg://user?id=1)" },
		{ "[a](http://localhost:80/b.c)",
		    "a (http://localhost:80/b.c)" },
		{ "[a](http://b.org@c.org)", "a (http://b.org@c.org)" },
		{ "[a](<http://b.org/\"c>)", "a (http://b.org/\"c)" },
		{ "[](b.md)", "b.md" },
		{ "http://x.org/~a/__b__.py?~", "http://x.org/~a/__b__.py?~" },
		{ "[a](ftp://x.org/b_c)", "a (ftp://x.org/b_c)" },
		{ "https://x.org/_a_ www.x.org a@x.org",
		    "https://x.org/_a_ www.x.org a@x.org" },
		{ "**a [b](http://x", "**a [b](http://x" },
		{ "[a]: http://x.org", "[a]: http://x.org" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		expect(cases[i][0], TELEGRAM, 4096, "text", cases[i][1]);
		expect(cases[i][0], WHATSAPP, 4096, "text", cases[i][1]);
	}
}

static void
tables_are_found_as_models_write_them(void **state)
{
	static const char *const cases[][2] = {
		{ "So:\n|a|b|\n|-|:-|\n|c|d|", "So:\n\na  b\n-  -\nc  d" },
		{ "So:\r|a|b|\r|-|-|\r", "So:\n\na  b\n-  -" },
		{ "|a|\n|-|\n|b|c|", "a\n-----\nb | c" },
		{ "|a|b|\n|-|-|\n|c|d|\n|-|-|", "a  b\n-  -\nc  d\n-  -" },
		{ "> |a|\n> |-|\n> |b|", "> a\n> -\n> b" },
		{ "```\nx\n|a|\n|-|\n```", "x\n|a|\n|-|" },
		{ "    |a|\n    |-|", "|a|\n|-|" },
	};

	for (size_t i = 0; i < nitems(cases); i++)
		expect(cases[i][0], TELEGRAM, 4096, "plain", cases[i][1]);
}

static void
pieces_end_at_the_best_boundary(void **state)
{
	static const struct {
		const struct markup *markup;
		const char *markdown, *pieces;
	} cases[] = {
		{ TELEGRAM, "1234567890123456", "1234567890123456" },
		{ TELEGRAM, "12345678901234567", "1234567890123456¦7" },
		{ TELEGRAM, "aaaaa\n\nbb\ncc dd eeee", "aaaaa¦bb\ncc dd eeee" },
		{ TELEGRAM, "aaaaa\nbb cc dd eeee", "aaaaa¦bb cc dd eeee" },
		{ TELEGRAM, "a\n\nbbbb cccc dddd", "a\n\nbbbb cccc¦dddd" },
		{ TELEGRAM, "a 1234567890123456", "a¦1234567890123456" },
		{ TELEGRAM, "aaaaa\n# bb\ncccc dddd",
		    "aaaaa¦<b>bb</b>\n\ncccc dddd" },
		{ TELEGRAM, "123456789012345😀", "123456789012345¦😀" },
		{ TELEGRAM, "123456789012345e\u0301",
		    "123456789012345¦e\u0301" },
		{ TELEGRAM, "1234567890" FAMILY, "1234567890¦" FAMILY },
		{ TELEGRAM, "ab🇩🇪🇫🇷🇮🇹🇪🇸", "ab🇩🇪🇫🇷🇮🇹¦🇪🇸" },
		{ TELEGRAM, "**1234567890 <<<<<**",
		    "<b>1234567890 &lt;&lt;&lt;&lt;&lt;</b>" },
		{ WHATSAPP, "**1234567890 <<<<<**", "*1234567890*¦*<<<<<*" },
		{ TELEGRAM, "> **aaaaaaaa bbbbbbbb**",
		    "<blockquote><b>aaaaaaaa</b></"
		    "blockquote>¦<blockquote><b>bbbbbbbb</b></blockquote>" },
		{ WHATSAPP, "> aaaaaaaa bbbbbbbb", "> aaaaaaaa¦> bbbbbbbb" },
		{ TELEGRAM, "```c\naaaaaaaa\n  bbbbbbbb",
		    "<pre><code "
		    "class=\"language-c\">aaaaaaaa</code></pre>¦<pre><code "
		    "class=\"language-c\">  bbbbbbbb</code></pre>" },
		{ WHATSAPP, "```c\naaaaaaaa\n  bbbbbbbb",
		    "```aaaaaaaa```¦```  bbbbbbbb```" },
		{ TELEGRAM, "```\n                    a", "<pre>a</pre>" },
		{ TELEGRAM, "[aaaaaaaa](http://x.org)",
		    "<a href=\"http://x.org\">aaaaaaaa</a>¦(http://x.org)" },
	};

	for (size_t i = 0; i < nitems(cases); i++)
		expect(cases[i].markdown, cases[i].markup, MARKUP_LIMIT_MIN,
		    "text", cases[i].pieces);
}

static void
a_message_has_at_most_100_entities(void **state)
{
	char_auto *markdown = repeated("", "`a` ", 101, "");
	char_auto *expected = repeated(
	    "", "<code>a</code> ", 99, "<code>a</code>¦<code>a</code>");

	expect(markdown, TELEGRAM, 4096, "text", expected);
}

static void
hostile_markdown_loses_no_text(void **state)
{
	static const struct {
		const char *start, *unit, *end;
		size_t letters; /* in each unit */
	} cases[] = {
		{ "", "> ", "q", 0 },
		{ "", "- ", "q", 0 },
		{ "", "*a **z ", "q** a*", 1 },
		{ "[x]: y\n\n", "[z", "q]", 1 },
		{ "[x]: " LONG "\n\n", "z[x]\n\n", "q", 1 },
		{ "", "www.z.org ", "q", 1 },
		{ LONG LONG "|b\n-|-\n", "z\n", "q", 1 },
	};
	const size_t times = 10000;

	for (size_t i = 0; i < nitems(cases); i++) {
		char_auto *markdown = repeated(
		    cases[i].start, cases[i].unit, times, cases[i].end);
		json_auto_t *pieces = markup_pieces(markdown, WHATSAPP, 4096);
		char_auto *all = json_text(pieces);

		assert_int_equal(count(all, "z"), 2 * times * cases[i].letters);
		assert_int_equal(count(all, "q"), 2);
		assert_true(strlen(all) < 16 * strlen(markdown));
	}
}

static void
only_slow_markdown_is_not_parsed(void **state)
{
	static const struct {
		const char *unit;
		size_t times;
		bool affordable;
	} cases[] = {
		{ "See [a](https://x.org).\n\n", 40000, true },
		{ "- [a](https://x.org)\n", 1000, true },
		{ "x[1] = y[2];\n", 2000, true },
		{ "[a]\n", 40000, false },
		{ "[a](b) ", 40000, false },
	};
	char_auto *deep = repeated("", "- ", 20000, "a");
	char_auto *then_blank = repeated(deep, "\n", 20000, "");

	for (size_t i = 0; i < nitems(cases); i++) {
		char_auto *s = repeated("", cases[i].unit, cases[i].times, "");

		assert_int_equal(source_is_affordable(s), cases[i].affordable);
	}
	assert_false(source_is_affordable(then_blank));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(styles_become_marks),
		cmocka_unit_test(the_rest_reads_as_text),
		cmocka_unit_test(tables_are_found_as_models_write_them),
		cmocka_unit_test(pieces_end_at_the_best_boundary),
		cmocka_unit_test(a_message_has_at_most_100_entities),
		cmocka_unit_test(hostile_markdown_loses_no_text),
		cmocka_unit_test(only_slow_markdown_is_not_parsed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
