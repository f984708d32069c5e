#include "tests/fuzz/support/tunnel.h"

void __real_websocket_send(struct websocket *, const char *, size_t);
void __wrap_websocket_send(struct websocket *, const char *, size_t);
size_t __real_websocket_backlog(const struct websocket *);
size_t __wrap_websocket_backlog(const struct websocket *);

static struct {
	void (*sent)(const struct tunnel_frame *);
	bool jammed;
} fake;

struct websocket *
fake_tunnel(void (*sent)(const struct tunnel_frame *))
{
	fake.sent = sent;
	fake.jammed = false;
	return (struct websocket *)&fake;
}

void
fake_tunnel_jam(bool jammed)
{
	fake.jammed = jammed;
}

void
__wrap_websocket_send(struct websocket *w, const char *text, size_t size)
{
	tunnel_frame_auto f = { 0 };

	if (w != (void *)&fake) {
		__real_websocket_send(w, text, size);
		return;
	}
	require(tunnel_frame_parse(text, size, &f));
	fake.sent(&f);
}

size_t
__wrap_websocket_backlog(const struct websocket *w)
{
	if (w != (void *)&fake)
		return __real_websocket_backlog(w);
	return fake.jammed ? TUNNEL_BACKLOG : 0;
}

void
require_next(struct evbuffer *expected, const char *bytes, size_t size)
{
	require(size <= evbuffer_get_length(expected));
	require(size == 0 ||
	    memcmp(evbuffer_pullup(expected, (ssize_t)size), bytes, size) == 0);
	evbuffer_drain(expected, size);
}
