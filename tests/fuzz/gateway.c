/*
 * What a tool sends to a keyed service, as egressd reads it and passes it on,
 * and after "%%" an address to which the service redirects.
 */
#include <stdbool.h>
#include <sys/socket.h>
#include <unistd.h>

#include "egressd/route.h"
#include "egressd/store.h"
#include "egressd/visitor.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/time.h"

#define FRONT "http://git.muster.internal/git.test"

struct visit {
	const char *location;
	struct visitor *visitor;
	struct evbuffer *seen; /* the head, and then the body */
	bool whole, malformed;
};

char *
store_get(struct store *store, const char *name)
{
	return xstrdup("the-key");
}

char *
store_key(struct store *store, const char *provider, const char *agent)
{
	return xstrdup("the-key");
}

static size_t
count_lines(char *const *lines, const char *start)
{
	size_t count = 0;

	for (; *lines != NULL; lines++)
		count += strncasecmp(*lines, start, strlen(start)) == 0;
	return count;
}

/* Even a route that passes every header lets the tool add no line or login. */
static void
check_route(char *const *headers, const char *location)
{
	json_auto_t *plan = json_pack(
	    "{s:s,s:s,s:[{s:s,s:s,s:s,s:s}],s:{},s:[s]}", "url",
	    "https://git.test/a/b", "front", FRONT, "keys", "header",
	    "Authorization", "prefix", "Basic ", "credential", "key", "user",
	    "me", "headers", "pass", "*");
	struct route r = { 0 };
	error_auto err = { 0 };

	require(route_open(&r, plan, headers, NULL, &err) == 0);
	for (char **line = r.headers; *line != NULL; line++)
		require(is_one_line(*line));
	require(count_lines(r.headers, "Authorization:") == 1);
	require(count_lines(r.headers, "Host:") == 0);
	require(count_lines(r.headers, "Transfer-Encoding:") == 0);

	char_auto *next = route_redirect(&r, location, &err);

	require(next != NULL ? !strpbrk(next, "\r\n") : err.code != ERR_NONE);
	route_clear(&r);
}

static void
on_readable(void *arg)
{
	struct visit *v = arg;
	char bytes[100];
	ssize_t size;

	while ((size = visitor_read(v->visitor, bytes, sizeof(bytes))) > 0)
		evbuffer_add(v->seen, bytes, (size_t)size);
	v->whole = size == 0;
}

static void
on_head(const struct visitor_head *h, void *arg)
{
	struct visit *v = arg;

	require(*h->target == '/' && strpbrk(h->target, " \r\n") == NULL);
	require(h->size >= -1 && strchr(h->host, ':') == NULL);
	evbuffer_add_printf(v->seen, "%s\n%s\n%s\n%lld\n", h->verb, h->host,
	    h->target, (long long)h->size);
	for (char **line = h->headers; *line != NULL; line++)
		evbuffer_add_printf(v->seen, "%s\n", *line);
	check_route(h->headers, v->location);
	visitor_invite_body(v->visitor);
	on_readable(v);
}

static void
on_malformed(const struct error *err, void *arg)
{
	struct visit *v = arg;

	v->malformed = true;
	visitor_reply(v->visitor, 400, "");
	visitor_end(v->visitor, true);
}

static void
on_drained(void *arg)
{
}

static void
on_closed(void *arg)
{
	struct visit *v = arg;

	visitor_free(&v->visitor);
}

static void
visit(struct visit *v, struct part rest, enum cut cut)
{
	static const struct visitor_handlers handlers = { on_head, on_malformed,
		on_readable, on_drained, on_closed };
	int ends[2];

	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	v->visitor = visitor_new(ends[0], NULL, &handlers, v);
	while (rest.size > 0 && !v->whole && !v->malformed) {
		struct part p = next_piece(&rest, cut);

		require(write(ends[1], p.data, p.size) == (ssize_t)p.size);
		time_settle();
	}
	close(ends[1]);
	time_settle();
	require(v->visitor == NULL);
}

void
fuzz(struct part input)
{
	buffer_auto *at_once = evbuffer_new();
	buffer_auto *in_pieces = evbuffer_new();
	struct part request = next_field(&input);
	struct visit whole = { as_string(input), .seen = at_once };
	struct visit cut = { whole.location, .seen = in_pieces };

	visit(&whole, request, CUT_NOWHERE);
	visit(&cut, request, CUT_ANYWHERE);
	if (whole.whole && cut.whole)
		require(same_bytes(
		    part_of_buffer(at_once), part_of_buffer(in_pieces)));
}
