#include <event2/http.h>
#include <inttypes.h>
#include <string.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "mgmtd/preview/reply.h"

#define TOKEN_BYTES                                            \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" \
	"0123456789!#$%&'*+-.^_`|~"

static bool
is_among(const char *name, const char *const *names)
{
	while (*names != NULL && strcasecmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

bool
field_is_for_one_hop(const char *name)
{
	static const char *const names[] = { "Connection", "Keep-Alive",
		"Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate",
		"TE", "Trailer", "Upgrade", "Content-Length",
		"Transfer-Encoding", "Expect", "Sec-WebSocket-Extensions",
		NULL };

	return is_among(name, names);
}

/* These would outlast the preview in the browser, or keep it out of its frame.
 */
static bool
is_withheld(const char *name)
{
	static const char *const names[] = { "Alt-Svc", "Clear-Site-Data",
		"NEL", "Report-To", "Strict-Transport-Security",
		"X-Frame-Options", NULL };

	return field_is_for_one_hop(name) || is_among(name, names);
}

static int
refuse(struct reply *r, const char *why)
{
	r->fault = why;
	return -1;
}

static int
end_field(struct reply *r)
{
	if (!r->in_value)
		return 0;

	char_auto *name = buffer_string(r->name);
	char_auto *value = buffer_string(r->value);
	for (size_t i = 0; i < evbuffer_get_length(r->value); i++)
		if ((unsigned char)value[i] < ' ' && value[i] != '\t')
			return refuse(r, "a header has a control character");
	if (*name == '\0' ||
	    strspn(name, TOKEN_BYTES) != evbuffer_get_length(r->name))
		return refuse(r, "a header's name is malformed");
	if (++r->nfields > REPLY_FIELDS_MAX)
		return refuse(r, "it has too many headers");
	if (!is_withheld(name))
		evhttp_add_header(&r->fields, name, value);
	buffer_clear(r->name);
	buffer_clear(r->value);
	r->in_value = false;
	return 0;
}

static int
add_to_head(struct reply *r, struct evbuffer *to, const char *at, size_t size)
{
	if ((r->head_bytes += size) > REPLY_HEAD_MAX)
		return refuse(r, "its headers are too long");
	return evbuffer_add(to, at, size);
}

/* Once there is a status these are trailers, which are dropped. */
static int
on_name(http_parser *p, const char *at, size_t size)
{
	struct reply *r = p->data;

	if (r->status != 0)
		return 0;
	return end_field(r) ?: add_to_head(r, r->name, at, size);
}

static int
on_value(http_parser *p, const char *at, size_t size)
{
	struct reply *r = p->data;

	if (r->status != 0)
		return 0;
	r->in_value = true;
	return add_to_head(r, r->value, at, size);
}

/* 1 tells the parser that no body follows. */
static int
on_head(http_parser *p)
{
	struct reply *r = p->data;
	int status = (int)p->status_code;

	if (end_field(r) < 0)
		return -1;
	if (status < 100 || status > 599)
		return refuse(r, "its status is out of range");
	if (status < 200 && status != 101) {
		evhttp_clear_headers(&r->fields);
		return ++r->nfields > REPLY_FIELDS_MAX ?
		    refuse(r, "it has too many interim responses") :
		    1;
	}
	r->status = status;
	if (status == 101 || status == 204 || status == 304)
		return 1;
	if (!p->uses_transfer_encoding && p->content_length <= INT64_MAX) {
		char_auto *length = xasprintf("%" PRIu64, p->content_length);

		evhttp_add_header(&r->fields, "Content-Length", length);
	}
	return r->bodiless;
}

static int
on_body(http_parser *p, const char *at, size_t size)
{
	const struct reply *r = p->data;

	return evbuffer_add(r->body, at, size);
}

static int
on_end(http_parser *p)
{
	struct reply *r = p->data;

	r->ended = r->status != 0;
	if (r->ended)
		http_parser_pause(p, 1);
	return 0;
}

static int
parse(struct reply *r, struct evbuffer *input, struct error *err)
{
	static const http_parser_settings callbacks = {
		.on_header_field = on_name,
		.on_header_value = on_value,
		.on_headers_complete = on_head,
		.on_body = on_body,
		.on_message_complete = on_end,
	};
	size_t used = http_parser_execute(&r->parser, &callbacks,
	    buffer_bytes(input), evbuffer_get_length(input));
	enum http_errno fault = HTTP_PARSER_ERRNO(&r->parser);

	evbuffer_drain(input, used);
	if (r->ended || fault == HPE_OK)
		return 0;
	return fail(
	    err, ERR_UPSTREAM, "%s", r->fault ?: http_errno_description(fault));
}

int
reply_read(struct reply *r, struct evbuffer *input, struct error *err)
{
	if (r->ended || evbuffer_get_length(input) == 0)
		return 0;
	return parse(r, input, err);
}

int
reply_close(struct reply *r, struct error *err)
{
	buffer_auto *nothing = evbuffer_new();

	if (r->status != 0 && !r->ended)
		parse(r, nothing, err);
	return r->ended ? 0 :
			  fail(err, ERR_UPSTREAM, "it closed the connection");
}

void
reply_init(struct reply *r, bool bodiless, struct evbuffer *body)
{
	*r = (struct reply){ .bodiless = bodiless,
		.name = evbuffer_new(),
		.value = evbuffer_new(),
		.body = body };
	TAILQ_INIT(&r->fields);
	http_parser_init(&r->parser, HTTP_RESPONSE);
	r->parser.data = r;
}

void
reply_clear(struct reply *r)
{
	evhttp_clear_headers(&r->fields);
	evbuffer_free(r->name);
	evbuffer_free(r->value);
}
