#include <event2/event.h>
#include <http_parser.h>
#include <stdlib.h>

#include "channeld/relay/response.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/relay/surface.h"

struct response {
	struct bufferevent *bev;
	http_parser parser;
	struct evbuffer *name, *value; /* of the header that is being read */
	json_t *headers;
	bool bodiless, has_value, whole;
	const struct response_handlers *handlers;
	void *arg;
};

static void
finish_header(struct response *r)
{
	if (!r->has_value)
		return;

	char_auto *name = buffer_string(r->name);
	char_auto *value = buffer_string(r->value);
	surface_add_header(r->headers, name, value);
	buffer_clear(r->name);
	buffer_clear(r->value);
	r->has_value = false;
}

static int
on_name(http_parser *p, const char *at, size_t size)
{
	struct response *r = p->data;

	finish_header(r);
	return evbuffer_add(r->name, at, size);
}

static int
on_value(http_parser *p, const char *at, size_t size)
{
	struct response *r = p->data;

	r->has_value = true;
	return evbuffer_add(r->value, at, size);
}

static int
on_head(http_parser *p)
{
	struct response *r = p->data;

	finish_header(r);
	r->handlers->head((int)p->status_code, r->headers, r->arg);
	return r->bodiless;
}

static int
on_body(http_parser *p, const char *at, size_t size)
{
	struct response *r = p->data;

	r->handlers->body(at, size, r->arg);
	return 0;
}

static int
on_whole(http_parser *p)
{
	struct response *r = p->data;

	r->whole = true;
	http_parser_pause(p, 1);
	return 0;
}

static const http_parser_settings steps = {
	.on_header_field = on_name,
	.on_header_value = on_value,
	.on_headers_complete = on_head,
	.on_body = on_body,
	.on_message_complete = on_whole,
};

static void
finish(struct response *r)
{
	bufferevent_setcb(r->bev, NULL, NULL, NULL, NULL);
	r->handlers->end(r->whole, r->arg);
}

static void
on_readable(struct bufferevent *bev, void *arg)
{
	struct response *r = arg;
	struct evbuffer *in = bufferevent_get_input(bev);

	evbuffer_drain(in,
	    http_parser_execute(
		&r->parser, &steps, buffer_bytes(in), evbuffer_get_length(in)));
	if (r->parser.http_errno != HPE_OK)
		finish(r);
}

/* A peer that refuses a request unread may still have said why. */
static void
on_event(struct bufferevent *bev, short what, void *arg)
{
	struct response *r = arg;

	if (what & BEV_EVENT_WRITING)
		return;
	if (what & BEV_EVENT_EOF)
		http_parser_execute(&r->parser, &steps, NULL, 0);
	finish(r);
}

struct response *
response_read(struct bufferevent *bev, bool bodiless,
    const struct response_handlers *handlers, void *arg)
{
	struct response *r = xmalloc(sizeof(*r));

	*r = (struct response){ .bev = bev,
		.name = evbuffer_new(),
		.value = evbuffer_new(),
		.headers = json_object(),
		.bodiless = bodiless,
		.handlers = handlers,
		.arg = arg };
	http_parser_init(&r->parser, HTTP_RESPONSE);
	r->parser.data = r;
	bufferevent_setcb(bev, on_readable, NULL, on_event, r);
	bufferevent_enable(bev, EV_READ);
	return r;
}

void
response_free(struct response **rp)
{
	struct response *r = *rp;

	if (r == NULL)
		return;
	*rp = NULL;
	evbuffer_free(r->name);
	evbuffer_free(r->value);
	json_decref(r->headers);
	free(r);
}
