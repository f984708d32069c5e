#include "common/buffer.h"
#include "tests/unit/quoted.h"

/* From a copy with no terminator, so that a read past the end is caught. */
static json_t *
parse(const char *quoted, struct error *err)
{
	char_auto *text = requote(quoted);
	size_t size = strlen(text);
	char_auto *exact = memcpy(xmalloc(size), text, size);

	return json_parse(exact, size, err);
}

static void
escapes_that_c_cannot_hold_are_replaced(void **state)
{
	static const struct {
		const char *json, *text;
	} cases[] = {
		{ "'a\\u0000z'", "a\ufffdz" },
		{ "'\\ud83d\\ude00'", "😀" },
		{ "'\\uD83D\\uDE00'", "😀" },
		{ "'\\ud83d'", "\ufffd" },
		{ "'\\ude00\\ud83d'", "\ufffd\ufffd" },
		{ "'\\ud83d\\ud83d\\ude00'", "\ufffd😀" },
		{ "'\\ud83d\\u0041'", "\ufffdA" },
		{ "'\\\\u0000'", "\\u0000" },
		{ "'\\\\\\u0000'", "\\\ufffd" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		error_auto err = { 0 };
		json_auto_t *value = parse(cases[i].json, &err);

		assert_true(json_is_string(value));
		assert_string_equal(json_string_value(value), cases[i].text);
	}
}

static void
what_is_not_json_is_refused_without_being_quoted(void **state)
{
	static const char *const cases[] = { "", "{'key':secret}", "'secret",
		"{} secret", "'secret\xff'", "'\\u00", "'\\u0000\\",
		"'\\ud83d\\u", "'\\u+000'", "'\\u 000'", "'\\u0x00'" };

	for (size_t i = 0; i < nitems(cases); i++) {
		error_auto err = { 0 };
		json_auto_t *value = parse(cases[i], &err);

		if (value != NULL)
			fail_msg("%s was taken", cases[i]);
		assert_int_equal(err.code, ERR_INVALID);
		assert_null(strstr(err.msg, "secret"));
	}
}

static void
nesting_is_limited(void **state)
{
	static const struct {
		const char *open, *close;
		int depth;
		bool taken;
	} cases[] = {
		{ "[", "]", JSON_DEPTH_MAX, true },
		{ "[", "]", JSON_DEPTH_MAX + 1, false },
		{ "{'a':", "}", JSON_DEPTH_MAX, true },
		{ "{'a':", "}", JSON_DEPTH_MAX + 1, false },
		{ "[", "]", 100000, false },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		buffer_auto *nest = evbuffer_new();
		error_auto err = { 0 };

		for (int n = 0; n < cases[i].depth; n++)
			buffer_add_string(nest, cases[i].open);
		buffer_add_string(nest, "1");
		for (int n = 0; n < cases[i].depth; n++)
			buffer_add_string(nest, cases[i].close);

		char_auto *text = buffer_string(nest);
		json_auto_t *value = parse(text, &err);
		assert_int_equal(value != NULL, cases[i].taken);
		assert_int_equal(
		    err.code, cases[i].taken ? ERR_NONE : ERR_INVALID);
	}
}

static void
a_member_of_another_type_reads_as_absent(void **state)
{
	static const char *const cases[] = { "{}", "{'a':null}", "{'a':1.5}",
		"{'a':['1']}", "['a']", "null" };

	for (size_t i = 0; i < nitems(cases); i++) {
		json_auto_t *value = quoted_json(cases[i]);

		assert_null(json_get_string(value, "a"));
		assert_int_equal(json_get_integer(value, "a"), 0);
		assert_false(json_get_bool(value, "a"));
		assert_false(json_get_equals(value, "a", ""));
	}
}

static void
a_failed_read_names_the_member(void **state)
{
	static const struct {
		const char *json, *named;
	} cases[] = {
		{ "{}", "name" },
		{ "{'name':'a','extra':1}", "unknown key extra" },
		{ "{'name':1}", "name: Expected string" },
		{ "{'name':'a','size':'1'}", "size: Expected integer" },
	};

	for (size_t i = 0; i < nitems(cases); i++) {
		json_auto_t *value = quoted_json(cases[i].json);
		error_auto err = { 0 };
		const char *name;
		int size;

		assert_int_equal(json_read(value, &err, "{s:s,s?i!}", "name",
				     &name, "size", &size),
		    -1);
		assert_int_equal(err.code, ERR_INVALID);
		assert_non_null(strstr(err.msg, cases[i].named));
	}
}

static void
a_raw_nul_is_refused_wherever_it_is(void **state)
{
	static const char clean[] = "[5,true,\"a\"]";

	for (size_t at = 0; at < sizeof(clean); at++) {
		char text[sizeof(clean)];
		error_auto err = { 0 };

		memcpy(text, clean, at);
		text[at] = '\0';
		memcpy(text + at + 1, clean + at, strlen(clean) - at);
		assert_null(json_parse(text, sizeof(text), &err));
		assert_non_null(strstr(err.msg, "NUL"));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(escapes_that_c_cannot_hold_are_replaced),
		cmocka_unit_test(a_raw_nul_is_refused_wherever_it_is),
		cmocka_unit_test(
		    what_is_not_json_is_refused_without_being_quoted),
		cmocka_unit_test(nesting_is_limited),
		cmocka_unit_test(a_member_of_another_type_reads_as_absent),
		cmocka_unit_test(a_failed_read_names_the_member),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
