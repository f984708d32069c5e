#include "common/view.h"
#include "tests/unit/quoted.h"

#define FFFD "\xef\xbf\xbd"

static const char sample[] =
    " {\"a\":[1,{\"b\":\"x\\\"\\u00e9\"},[],-2.5e3],\"n\":null,\"t\":true} ";

/* On the heap and unterminated, so that a read past its end is reported. */
static bool
parses(const char *text, size_t size)
{
	char_auto *copy = memcpy(xmalloc(size), text, size);
	struct view view = { 0 };
	bool parsed = view_parse(&view, copy, size) != NULL;

	view_clear(&view);
	return parsed;
}

static void
values_are_found_by_name_and_order(void **state)
{
	struct view view = { 0 };
	const struct node *root = view_parse(&view, sample, strlen(sample));
	const struct node *array = node_get(root, "a");
	const struct node *first = node_next(array, NULL);
	const struct node *second = node_next(array, first);
	const struct node *third = node_next(array, second);
	const struct node *last = node_next(array, third);
	char_auto *text = node_string(node_get(second, "b"));
	json_auto_t *copy = node_json(second);

	assert_int_equal(node_count(first, -1), 1);
	assert_string_equal(text, "x\"é");
	assert_json(copy, "{'b':'x\\'é'}");
	assert_null(node_next(third, NULL));
	assert_int_equal(node_count(last, 7), 7);
	assert_null(node_next(array, last));
	assert_null(node_get(root, "n"));
	assert_null(node_get(root, "b"));
	assert_true(node_is(node_get(root, "t"), JSON_TRUE));
	view_clear(&view);
}

static void
malformed_text_is_refused(void **state)
{
	static const char *const cases[] = { "[1,]", "[,1]", "[1 2]", "{\"a\"}",
		"{\"a\":}", "{a:1}", "{\"a\":1,}", "[}", "{} {}", "nul", "-",
		"\"\\x\"", "\"\\u12g4\"", "<html>" };

	for (size_t i = 0; i < nitems(cases); i++)
		if (parses(cases[i], strlen(cases[i])))
			fail_msg("parsed %s", cases[i]);
	for (size_t size = 0; size < strlen(sample) - 1; size++)
		assert_false(parses(sample, size));
}

static void
depth_is_bounded(void **state)
{
	char text[2 * (VIEW_DEPTH_MAX + 1)];

	memset(text, '[', sizeof(text) / 2);
	memset(text + sizeof(text) / 2, ']', sizeof(text) / 2);
	assert_false(parses(text, sizeof(text)));
	assert_true(parses(text + 1, sizeof(text) - 2));
}

static void
decoding_gives_valid_text(void **state)
{
	static const struct {
		const char *source, *text;
		size_t left;
	} cases[] = {
		{ "a\\n\\t\\/\\\\u0041", "a\n\t/\\u0041", 0 },
		{ "\\uD83D\\ude00é", "😀é", 0 },
		{ "\\u0000\xff\\ude00\\ud83dx", FFFD FFFD FFFD FFFD "x", 0 },
		{ "a\\ud83d", "a", 6 },
		{ "a\xf0\x9f\x98", "a", 3 },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		size_t size = strlen(cases[i].source), left;
		char_auto *text = xcalloc(3 * size + 1, 1);

		view_decode(cases[i].source, size, text, &left);
		assert_string_equal(text, cases[i].text);
		assert_int_equal(left, cases[i].left);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_are_found_by_name_and_order),
		cmocka_unit_test(malformed_text_is_refused),
		cmocka_unit_test(depth_is_bounded),
		cmocka_unit_test(decoding_gives_valid_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
