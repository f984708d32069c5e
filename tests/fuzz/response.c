/* An HTTP response, as channeld reads it from a relay or from its own port. */
#include "channeld/relay/response.h"
#include "common/relay/surface.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/time.h"

struct reading {
	struct response *response;
	int heads, status;
	json_t *headers;
	struct evbuffer *body, *rest;
	bool whole;
};

static void
on_head(int status, json_t *headers, void *arg)
{
	struct reading *r = arg;
	json_auto_t *passable = surface_headers(headers);

	require(r->heads++ == 0);
	require(is_json(headers) && json_equal(headers, passable));
	r->status = status;
	r->headers = json_deep_copy(headers);
}

static void
on_body(const char *bytes, size_t size, void *arg)
{
	struct reading *r = arg;

	require(r->heads == 1);
	evbuffer_add(r->body, bytes, size);
}

static void
on_end(bool whole, void *arg)
{
	struct reading *r = arg;

	require(r->response != NULL && (r->heads == 1 || !whole));
	r->whole = whole;
	response_free(&r->response);
}

static void
read_response(struct reading *r, struct part rest, bool bodiless, enum cut cut)
{
	static const struct response_handlers handlers = { on_head, on_body,
		on_end };
	struct bufferevent *ends[2];

	require(bufferevent_pair_new(loop, 0, ends) == 0);
	*r = (struct reading){ .body = evbuffer_new(), .rest = evbuffer_new() };
	r->response = response_read(ends[0], bodiless, &handlers, r);
	while (rest.size > 0) {
		struct part p = next_piece(&rest, cut);

		bufferevent_write(ends[1], p.data, p.size);
		time_settle();
	}
	bufferevent_flush(ends[1], EV_WRITE, BEV_FINISHED);
	time_settle();
	require(r->response == NULL);
	require(!bodiless || evbuffer_get_length(r->body) == 0);
	bufferevent_read_buffer(ends[0], r->rest);
	bufferevent_free(ends[0]);
	bufferevent_free(ends[1]);
	time_settle();
}

static void
reading_clear(struct reading *r)
{
	json_decref(r->headers);
	evbuffer_free(r->body);
	evbuffer_free(r->rest);
}

/* What follows a 101 is the first frames, so it must be left to the byte. */
void
fuzz(struct part input)
{
	bool bodiless = draw(4) == 0;
	struct reading a, b;

	read_response(&a, input, bodiless, CUT_NOWHERE);
	read_response(&b, input, bodiless, CUT_ANYWHERE);
	if (a.whole && b.whole) {
		require(a.status == b.status);
		require(json_equal(a.headers, b.headers));
		require(
		    same_bytes(part_of_buffer(a.body), part_of_buffer(b.body)));
		require(
		    same_bytes(part_of_buffer(a.rest), part_of_buffer(b.rest)));
	}
	reading_clear(&a);
	reading_clear(&b);
}
