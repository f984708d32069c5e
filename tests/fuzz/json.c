/* JSON text, for both of its readers, and as the input of a tool. */
#include "common/view.h"
#include "tests/fuzz/support/fuzz.h"
#include "toolbox/input.h"

static const struct param params[] = {
	{ "text", PARAM_TEXT, .required = true },
	{ "name", PARAM_NAME, .required = false },
	{ "flag", PARAM_FLAG, .required = false },
	{ "count", PARAM_COUNT, .required = false },
	{ "limit", PARAM_LIMIT, .required = false },
	{ "seconds", PARAM_SECONDS, .required = false },
	{ "list", PARAM_LIST, .required = false },
	{ 0 },
};

/* The value, built by walking the view. NULL if jansson refuses a number. */
static json_t *
rebuild(const struct node *n)
{
	if (!node_is(n, JSON_ARRAY) && !node_is(n, JSON_OBJECT))
		return node_json(n);

	json_t *all = node_is(n, JSON_ARRAY) ? json_array() : json_object();

	for (const struct node *e = NULL; (e = node_next(n, e)) != NULL;)
		json_array_append_new(all, rebuild(e));
	for (const struct node *key = n + 1;
	     json_is_object(all) && key < n + n->count;
	     key += 1 + key[1].count) {
		char_auto *name = node_string(key);

		require(is_text(name));
		json_object_set_new(all, name, rebuild(key + 1));
	}
	return all;
}

/* An upper bound on the depth. */
static size_t
count_openers(struct part text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.size; i++)
		count += text.data[i] == '[' || text.data[i] == '{';
	return count;
}

static void
check_input(json_t *input)
{
	error_auto err = { 0 };

	if (input_check(input, params, &err) < 0)
		return;

	json_auto_t *checked = json_deep_copy(input);

	require(json_get_string(input, "text") != NULL);
	require(json_get_integer(input, "count") >= 0);
	require(input_limit(input, "limit", 5, 10) - 1 < 10);
	require(input_check(input, params, &err) == 0);
	require(json_equal(input, checked));
}

void
fuzz(struct part input)
{
	struct view view = { 0 };
	const struct node *root = view_parse(&view, input.data, input.size);
	json_auto_t *viewed = rebuild(root);
	json_t *parsed = as_json(input);

	view_clear(&view);
	require(viewed == NULL || is_json(viewed));
	if (parsed == NULL)
		return;

	/* The view takes more than jansson, but must agree on all of that. */
	require(is_json(parsed));
	require(json_equal(parsed, viewed) ||
	    (root == NULL && count_openers(input) > VIEW_DEPTH_MAX));
	check_input(parsed);
}
