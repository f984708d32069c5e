/*
 * A connection carries one request. Its framing is written anew, so that the
 * next hop cannot take part of it for a second one, to a host that nobody
 * judged.
 */
#include <http_parser.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "egressd/keyless/head.h"

#define SCHEME "http://"
#define CHUNK_DIGITS_MAX 15
#define PHRASE_MAX 600
#define CLOSE "Connection: close\r\n"

static const char *const for_one_hop[] = { "Connection", "Keep-Alive",
	"Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate", "TE",
	"Upgrade", NULL };
static const char *const written_anew[] = { "Host", "Content-Length",
	"Transfer-Encoding", NULL };

/* Cuts the next line off the text, without its end. Empty at the head's end. */
static char *
next_line(char **rest)
{
	char *line = strsep(rest, "\n");
	size_t length = line != NULL ? strlen(line) : 0;

	if (length > 0 && line[length - 1] == '\r')
		line[length - 1] = '\0';
	return line != NULL ? line : "";
}

static bool
is_named(const char *line, const char *const *names)
{
	for (size_t length = strcspn(line, ":"); *names != NULL; names++)
		if (strlen(*names) == length &&
		    strncasecmp(line, *names, length) == 0)
			return true;
	return false;
}

static int
stop_at_body(http_parser *p)
{
	http_parser_pause(p, 1);
	return 0;
}

static int
check_syntax(http_parser *p, enum http_parser_type type, const char *text,
    struct error *err)
{
	static const http_parser_settings callbacks = {
		.on_headers_complete = stop_at_body,
	};

	http_parser_init(p, type);
	http_parser_execute(p, &callbacks, text, strlen(text));

	enum http_errno fault = HTTP_PARSER_ERRNO(p);
	if (fault != HPE_OK && fault != HPE_PAUSED)
		return fail(err, ERR_INVALID, "it is malformed: %s",
		    http_errno_description(fault));
	if (fault == HPE_OK || p->http_major != 1)
		return fail(err, ERR_INVALID, "it is not HTTP/1");
	return 0;
}

static int
gather_fields(
    char *rest, const http_parser *p, struct head *h, struct error *err)
{
	buffer_auto *kept = evbuffer_new();
	bool chunked = p->flags & F_CHUNKED;

	if (p->uses_transfer_encoding && (!chunked || p->http_minor == 0))
		return fail(err, ERR_INVALID,
		    "a body needs a Content-Length, or chunks of HTTP/1.1");
	for (const char *line; *(line = next_line(&rest)) != '\0';) {
		if (line[strcspn(line, ": \t")] != ':' || strchr(line, '\r'))
			return fail(err, ERR_INVALID,
			    "a header is folded, or has a space in its name");
		if (!is_named(line, for_one_hop) &&
		    !is_named(line, written_anew))
			evbuffer_add_printf(kept, "%s\r\n", line);
	}
	if (chunked) {
		h->body = HEAD_CHUNKED;
		buffer_add_string(kept, "Transfer-Encoding: chunked\r\n");
	} else if (p->content_length <= INT64_MAX) {
		h->body = (int64_t)p->content_length;
		evbuffer_add_printf(
		    kept, "Content-Length: %" PRId64 "\r\n", h->body);
	}
	h->fields = buffer_string(kept);
	return 0;
}

static int
parse_url(const char *url, struct head *h, struct error *err)
{
	if (strncasecmp(url, SCHEME, strlen(SCHEME)) != 0)
		return fail(err, ERR_INVALID,
		    "this is a proxy: ask it for a whole http:// address, and "
		    "use CONNECT for https");
	url += strlen(SCHEME);

	size_t length = strcspn(url, "/?#");
	const char *at = memrchr(url, '@', length), *path = url + length;
	const char *host = at != NULL ? at + 1 : url;
	char_auto *written = xstrndup(host, (size_t)(path - host));
	if (endpoint_parse(written, 80, &h->to, err) < 0)
		return -1;
	h->authority = h->to.port == 80 ?
	    xstrdup(h->to.host) :
	    xasprintf("%s:%d", h->to.host, h->to.port);
	h->path = xasprintf(
	    "%s%.*s", *path == '/' ? "" : "/", (int)strcspn(path, "#"), path);
	return 0;
}

int
head_parse(const char *text, struct head *h, struct error *err)
{
	char_auto *copy = xstrdup(text);
	char *rest = copy + strspn(copy, "\r\n"), *line = next_line(&rest);
	http_parser p;

	*h = (struct head){ 0 };
	if (check_syntax(&p, HTTP_REQUEST, text, err) < 0)
		return -1;
	line += strcspn(line, " ");
	line += strspn(line, " ");

	const char *target = strsep(&line, " ");
	if ((h->tunnel = p.method == HTTP_CONNECT))
		return endpoint_parse(target, 443, &h->to, err);
	h->method = http_method_str(p.method);
	h->version = p.http_minor == 0 ? "HTTP/1.0" : "HTTP/1.1";
	if (parse_url(target, h, err) < 0)
		return -1;
	return gather_fields(rest, &p, h, err);
}

void
head_clear(struct head *h)
{
	free(h->authority);
	free(h->path);
	free(h->fields);
	*h = (struct head){ 0 };
}

char *
head_for_server(const struct head *h, const char *proxy_fields)
{
	return xasprintf("%s %s%s%s %s\r\nHost: %s\r\n%s%s" CLOSE "\r\n",
	    h->method, proxy_fields ? SCHEME : "",
	    proxy_fields ? h->authority : "", h->path, h->version, h->authority,
	    proxy_fields ?: "", h->fields);
}

char *
head_for_client(const char *text, int *status)
{
	buffer_auto *out = evbuffer_new();
	char_auto *copy = xstrdup(text);
	char *rest = copy + strspn(copy, "\r\n");
	const char *line = next_line(&rest);
	char_auto *first = xasprintf("%s\r\n\r\n", line);
	error_auto err = { 0 };
	http_parser p;

	/* How odd its headers may be is for the client to say. */
	if (check_syntax(&p, HTTP_RESPONSE, first, &err) < 0)
		return NULL;
	*status = (int)p.status_code;
	for (; *line != '\0'; line = next_line(&rest))
		if (!is_named(line, for_one_hop))
			evbuffer_add_printf(out, "%s\r\n", line);
	buffer_add_string(out, *status < 200 ? "\r\n" : CLOSE "\r\n");
	return buffer_string(out);
}

char *
head_refusal(int status, const char *why)
{
	char_auto *phrase = xstrndup(why, PHRASE_MAX);

	for (char *c = phrase; *c != '\0'; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	return xasprintf("HTTP/1.1 %d %s\r\n"
			 "Content-Type: text/plain; charset=utf-8\r\n"
			 "Content-Length: %zu\r\n" CLOSE "\r\n%s\n",
	    status, phrase, strlen(why) + 1, why);
}

int64_t
head_chunk_size(const char *line)
{
	size_t digits = strspn(line, "0123456789abcdefABCDEF");

	if (digits == 0 || digits > CHUNK_DIGITS_MAX ||
	    strchr("; \t\r\n", line[digits]) == NULL)
		return -1;
	return strtoll(line, NULL, 16);
}

char *
head_spell_service(const char *text)
{
	const char *target = text + strcspn(text, " \n");

	if (strncmp(target, " /", 2) != 0 ||
	    strncmp(target + 2 + strcspn(target + 2, "./ \n"), SERVICE_DOMAIN,
		strlen(SERVICE_DOMAIN)) != 0)
		return xstrdup(text);
	return xasprintf(
	    "%.*s " SCHEME "%s", (int)(target - text), text, target + 2);
}
