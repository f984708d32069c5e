/* The response of a server in a toolbox, on its way to a browser. */
#include <event2/http.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "mgmtd/preview/reply.h"
#include "tests/fuzz/support/fuzz.h"

static void
check_head(const struct reply *r)
{
	const struct evkeyval *f;
	size_t lengths = 0;

	require(r->status == 101 || (r->status >= 200 && r->status <= 599));
	TAILQ_FOREACH (f, &r->fields, next) {
		bool is_length = strcasecmp(f->key, "Content-Length") == 0;

		require(is_one_line(f->key) && strpbrk(f->key, ": ") == NULL);
		require(strpbrk(f->value, "\r\n") == NULL);
		require(is_length || !field_is_for_one_hop(f->key));
		lengths += is_length;
	}
	require(lengths <= 1);
}

/* A body that differs from its length would be read as the next reply. */
static void
check_body(const struct reply *r, bool bodiless, size_t size)
{
	const char *length = evhttp_find_header(&r->fields, "Content-Length");

	if (bodiless || r->status < 200 || r->status == 204 || r->status == 304)
		require(size == 0);
	else if (length != NULL && r->ended)
		require(size == strtoull(length, NULL, 10));
	else if (length != NULL)
		require(size < strtoull(length, NULL, 10));
}

void
fuzz(struct part input)
{
	buffer_auto *unread = evbuffer_new();
	buffer_auto *body = evbuffer_new();
	error_auto err = { 0 };
	bool bodiless = draw(4) == 0;
	struct reply r;
	int result = 0;

	reply_init(&r, bodiless, body);
	while (input.size > 0 && result == 0 && !r.ended) {
		struct part piece = next_piece(&input, CUT_ANYWHERE);

		evbuffer_add(unread, piece.data, piece.size);
		result = reply_read(&r, unread, &err);
	}
	if (result == 0)
		result = reply_close(&r, &err);
	require(result == 0 ? r.ended && r.status != 0 : is_one_line(err.msg));
	if (r.status != 0)
		check_head(&r);
	check_body(&r, bodiless, evbuffer_get_length(body));
	reply_clear(&r);
}
