#include <event2/http.h>
#include <event2/http_struct.h>
#include <string.h>

#include "api/http.h"
#include "common/alloc.h"
#include "common/previews.h"
#include "mgmtd/preview/rewrite.h"

/* What follows the origin, if the URL has that origin; else NULL. */
static const char *
after_origin(const char *url, const char *origin)
{
	size_t n = strlen(origin);

	return strncasecmp(url, origin, n) == 0 && strchr("/?#", url[n]) ?
	    url + n :
	    NULL;
}

static char *
origin_of(const struct exchange *x)
{
	return xasprintf("http://%s", exchange_header(x, "Host"));
}

void
rewrite_request(struct exchange *x, int port, struct evbuffer *out)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(x->req);
	char_auto *origin = origin_of(x);
	const struct evkeyval *f;

	evbuffer_add_printf(out,
	    "%s %s HTTP/1.1\r\nHost: localhost:%d\r\n" PREVIEW_MARK ": 1\r\n",
	    exchange_method(x), evhttp_request_get_uri(x->req), port);
	TAILQ_FOREACH (f, evhttp_request_get_input_headers(x->req), next) {
		bool names_page = strcasecmp(f->key, "Origin") == 0 ||
		    strcasecmp(f->key, "Referer") == 0;
		const char *rest = after_origin(f->value, origin);

		/* Another site's Origin stays, for the server to refuse. */
		if (names_page && rest != NULL)
			evbuffer_add_printf(out,
			    "%s: http://localhost:%d%s\r\n", f->key, port,
			    rest);
		else if (!field_is_for_one_hop(f->key) &&
		    strcasecmp(f->key, "Host") != 0)
			evbuffer_add_printf(
			    out, "%s: %s\r\n", f->key, f->value);
	}
	if (evbuffer_get_length(body) > 0 ||
	    exchange_header(x, "Content-Length") != NULL)
		evbuffer_add_printf(
		    out, "Content-Length: %zu\r\n", evbuffer_get_length(body));
	buffer_add_string(out,
	    exchange_is_handshake(x) ?
		"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n" :
		"Connection: close\r\n\r\n");
	evbuffer_add_buffer(out, body);
}

static char *
relocate(const struct exchange *x, int port, const char *url)
{
	static const char *const hosts[] = { "localhost", "127.0.0.1", "[::1]",
		"0.0.0.0" };
	char_auto *origin = origin_of(x);

	for (size_t i = 0; i < nitems(hosts); i++) {
		char_auto *own = xasprintf("http://%s:%d", hosts[i], port);
		const char *rest = after_origin(url, own);

		if (rest != NULL)
			return xasprintf("%s%s", origin, rest);
	}
	return xstrdup(url);
}

void
rewrite_reply(struct exchange *x, int port, const struct reply *r)
{
	struct evkeyvalq *out = evhttp_request_get_output_headers(x->req);
	const struct evkeyval *f;

	evhttp_remove_header(out, "X-Content-Type-Options");
	TAILQ_FOREACH (f, &r->fields, next) {
		char_auto *value = strcasecmp(f->key, "Location") == 0 ?
		    relocate(x, port, f->value) :
		    xstrdup(f->value);

		evhttp_add_header(out, f->key, value);
	}
	/* The name is the secret. Of several policies, the last counts. */
	evhttp_add_header(out, "Referrer-Policy", "same-origin");
	/* HTTP/1.0 has no chunks, so only a close can end a stream. */
	if (x->req->minor == 0)
		while (evhttp_remove_header(
			   evhttp_request_get_input_headers(x->req),
			   "Connection") == 0)
			continue;
	/* Or evhttp would call it JSON. */
	if (evhttp_find_header(out, "Content-Type") == NULL &&
	    r->status != HTTP_NOTMODIFIED)
		evhttp_add_header(out, "Content-Type", "text/plain");
}
