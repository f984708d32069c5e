/* The four formats name their counts differently, so one reader serves all. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/sse.h"
#include "common/view.h"
#include "egressd/meter.h"

/* An image takes about as many tokens as this much text. */
#define IMAGE_BYTES 6400
#define MODEL_BYTES_MAX 200

#define view_auto __attribute__((cleanup(view_clear))) struct view

struct meter {
	struct sse *events;    /* or else: */
	struct evbuffer *body; /* Neither, once it is past reading. */
	struct view view;
	json_int_t prompt, output, read, written, text;
	bool inclusive; /* the prompt's count includes the cache's */
};

static bool
is_image(const struct node *before, const struct node *n)
{
	return n->type == JSON_STRING && n->size > IMAGE_BYTES &&
	    (node_equals(before, "data") || strncmp(n->text, "data:", 5) == 0);
}

/* Whether every parser would find the same member of this name. */
static bool
is_unambiguous(const struct node *object, const char *name)
{
	for (const struct node *key = object + 1; key < object + object->count;
	     key += 1 + key[1].count)
		if (memchr(key->text, '\\', key->size) != NULL ||
		    (key->size == strlen(name) &&
			strncasecmp(key->text, name, key->size) == 0 &&
			key[1].type != JSON_NULL &&
			key + 1 != node_get(object, name)))
			return false;
	return true;
}

json_t *
meter_request(const struct part *body, struct error *err)
{
	static const char *const limits[] = { "max_tokens",
		"max_completion_tokens", "max_output_tokens" };
	view_auto view = { 0 };
	const struct node *root = view_parse(&view, body->data, body->size);
	const struct node *model = node_get(root, "model");
	json_int_t size = (json_int_t)body->size;

	if (!node_is(root, JSON_OBJECT) || !is_unambiguous(root, "model") ||
	    !is_unambiguous(root, "background") ||
	    (model != NULL && model->size > MODEL_BYTES_MAX)) {
		fail(err, ERR_INVALID,
		    "a model call must be a JSON object of at most %d values, "
		    "not compressed, with one model of at most %d bytes",
		    VIEW_NODES_MAX, MODEL_BYTES_MAX);
		return NULL;
	}
	if (node_is(node_get(root, "background"), JSON_TRUE)) {
		fail(err, ERR_INVALID,
		    "a model call in the background cannot be counted");
		return NULL;
	}
	for (const struct node *n = root + 1; n < root + root->count; n++)
		if (is_image(n - 1, n))
			size -= n->size - IMAGE_BYTES;

	json_int_t most = node_count(
	    node_get(node_get(root, "generationConfig"), "maxOutputTokens"), 0);
	for (size_t i = 0; i < nitems(limits); i++)
		most = MAX(most, node_count(node_get(root, limits[i]), 0));

	char_auto *name = node_string(model);
	return json_pack(
	    "{s:s*,s:I,s:I}", "model", name, "size", size, "maxTokens", most);
}

static void
take(json_int_t *count, const struct node *within, const char *name)
{
	*count = node_count(node_get(within, name), *count);
}

static void
read_usage(struct meter *m, const struct node *usage)
{
	const struct node *details = node_get(usage, "prompt_tokens_details") ?:
	    node_get(usage, "input_tokens_details");

	take(&m->prompt, usage, "input_tokens");
	take(&m->prompt, usage, "prompt_tokens");
	take(&m->output, usage, "output_tokens");
	take(&m->output, usage, "completion_tokens");
	take(&m->read, usage, "cache_read_input_tokens");
	take(&m->written, usage, "cache_creation_input_tokens");
	take(&m->read, details, "cached_tokens");
	take(&m->written, details, "cache_write_tokens");
	m->inclusive |= details != NULL;
}

static void
read_gemini_usage(struct meter *m, const struct node *usage)
{
	if (usage == NULL)
		return;
	take(&m->prompt, usage, "promptTokenCount");
	take(&m->read, usage, "cachedContentTokenCount");
	m->output = MAX(m->output,
	    node_count(node_get(usage, "candidatesTokenCount"), 0) +
		node_count(node_get(usage, "thoughtsTokenCount"), 0));
	m->inclusive = true;
}

/* For the estimate, should no count of the reply ever come. */
static void
measure_text(struct meter *m, const struct node *root)
{
	static const char *const names[] = { "text", "content", "delta",
		"thinking", "reasoning", "reasoning_content", "partial_json",
		"arguments" };

	for (const struct node *n = root + 1; n < root + root->count; n++)
		for (size_t i = 0; n->type == JSON_STRING && i < nitems(names);
		     i++)
			if (node_equals(n - 1, names[i]))
				m->text += n->size;
}

static void
read_object(struct meter *m, const struct node *n)
{
	const struct node *opening = node_get(node_get(n, "message"), "usage");

	read_usage(m, opening);
	/* Anthropic opens with a reply of one token, which would hide a cut. */
	if (opening != NULL)
		m->output = 0;
	read_usage(m, node_get(n, "usage"));
	read_usage(m, node_get(node_get(n, "response"), "usage"));
	read_gemini_usage(m, node_get(n, "usageMetadata"));
}

static int
on_event(const char *name, const char *data, size_t size, void *arg,
    struct error *err)
{
	struct meter *m = arg;
	const struct node *root = view_parse(&m->view, data, size);

	if (root == NULL)
		return 0;
	measure_text(m, root);
	read_object(m, root);
	for (const struct node *n = NULL; (n = node_next(root, n)) != NULL;)
		read_object(m, n);
	return 0;
}

struct meter *
meter_new(bool events)
{
	struct meter *m = xcalloc(1, sizeof(*m));

	if (events)
		m->events = sse_open(METER_BODY_MAX, on_event, m);
	else
		m->body = evbuffer_new();
	return m;
}

static void
stop_reading(struct meter *m)
{
	sse_free(&m->events);
	buffer_freep(&m->body);
}

void
meter_feed(struct meter *m, const struct part *piece)
{
	error_auto err = { 0 };

	if (m->events != NULL) {
		if (sse_feed(m->events, piece->data, piece->size, &err) < 0)
			stop_reading(m);
	} else if (m->body == NULL)
		m->text += (json_int_t)piece->size;
	else if (evbuffer_get_length(m->body) + piece->size <= METER_BODY_MAX)
		evbuffer_add(m->body, piece->data, piece->size);
	else {
		m->text = METER_BODY_MAX;
		stop_reading(m);
	}
}

json_t *
meter_finish(struct meter **mp)
{
	struct meter *m = *mp;
	error_auto err = { 0 };

	if (m->events != NULL)
		sse_finish(m->events, &err);
	if (m->body != NULL) {
		size_t size = evbuffer_get_length(m->body);

		on_event("", buffer_bytes(m->body), size, m, &err);
		m->text = m->text ?: (json_int_t)size;
	}

	json_t *counted = json_pack("{s:{s:I,s:I,s:I,s:I},s:I}", "usage",
	    "inputTokens",
	    m->inclusive ? MAX(0, m->prompt - m->read - m->written) : m->prompt,
	    "outputTokens", m->output, "cacheReadTokens", m->read,
	    "cacheWriteTokens", m->written, "replySize", m->text);
	stop_reading(m);
	view_clear(&m->view);
	free(m);
	*mp = NULL;
	return counted;
}
