#include <event2/buffer.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <wslay/wslay.h>

#include "common/alloc.h"
#include "common/loop.h"
#include "common/text.h"
#include "common/websocket.h"

#define ABNORMAL_CLOSURE 1006
#define TOO_BIG 1009
#define TRY_AGAIN_LATER 1013
#define REASON_MAX 123
#define LINGER_MS 5000
#define SMALL_WRITE 4096
#define FRAME_OVERHEAD 64

/* Reading stops here, so that pings cannot grow the output without end. */
#define BACKLOG_MAX ((size_t)64 * 1024 * 1024)

struct websocket {
	struct bufferevent *bev;
	wslay_event_context_ptr wslay;
	const struct websocket_handlers *handlers;
	void *arg;
	struct evbuffer *fresh; /* what this turn of the loop has sent */
	struct timer *write, *end, *ping;
	long ping_seconds;
	char *reason;
	size_t max, gathered; /* of the message that is arriving */
	bool direct, paused, closing, lingering, silent;
};

static ssize_t
take_input(wslay_event_context_ptr wslay, uint8_t *bytes, size_t size,
    int flags, void *arg)
{
	struct websocket *w = arg;
	size_t n = w->paused ? 0 : bufferevent_read(w->bev, bytes, size);

	if (n > 0)
		return (ssize_t)n;
	wslay_event_set_error(wslay, WSLAY_ERR_WOULDBLOCK);
	return -1;
}

static ssize_t
give_output(wslay_event_context_ptr wslay, const uint8_t *bytes, size_t size,
    int flags, void *arg)
{
	struct websocket *w = arg;

	if (evbuffer_get_length(w->fresh) == 0)
		timer_start(w->write, 0);
	evbuffer_add(w->fresh, bytes, size);
	return (ssize_t)size;
}

static int
make_mask(wslay_event_context_ptr wslay, uint8_t *mask, size_t size, void *arg)
{
	randombytes_buf(mask, size);
	return 0;
}

static void
on_frame(wslay_event_context_ptr wslay,
    const struct wslay_event_on_frame_recv_start_arg *f, void *arg)
{
	struct websocket *w = arg;

	/* wslay allocates for each frame, even for one of a single byte. */
	if (!wslay_is_ctrl_frame(f->opcode))
		w->gathered += f->payload_length + FRAME_OVERHEAD;
}

static void
on_message(wslay_event_context_ptr wslay,
    const struct wslay_event_on_msg_recv_arg *m, void *arg)
{
	struct websocket *w = arg;

	if (!wslay_is_ctrl_frame(m->opcode))
		w->gathered = 0;
	if (m->opcode == WSLAY_CONNECTION_CLOSE && m->msg_length > 2 &&
	    w->reason == NULL)
		w->reason = text_clean(
		    (const char *)m->msg + 2, m->msg_length - 2);
	else if (!wslay_is_ctrl_frame(m->opcode) && !w->closing)
		w->handlers->message(m->msg ? (const char *)m->msg : "",
		    m->msg_length, m->opcode == WSLAY_BINARY_FRAME, w->arg);
}

static void
ended(void *arg)
{
	struct websocket *w = arg;

	bufferevent_disable(w->bev, EV_READ | EV_WRITE);
	w->handlers->closed(wslay_event_get_close_received(w->wslay) ?
		wslay_event_get_status_code_received(w->wslay) :
		ABNORMAL_CLOSURE,
	    w->arg);
}

/*
 * Closing a socket with unread input resets it, and the peer may then lose
 * our close frame with its reason. So wait a little for the peer to finish.
 */
static void
flush(struct websocket *w)
{
	wslay_event_send(w->wslay);
	if (!wslay_event_get_close_sent(w->wslay))
		return;
	if (wslay_event_get_close_received(w->wslay) &&
	    websocket_backlog(w) == 0)
		timer_start(w->end, 0);
	else if (!w->lingering && !timer_running(w->end))
		timer_start(w->end, LINGER_MS);
	w->closing = w->lingering = true;
}

static void
refuse_rest(struct websocket *w, int code, const char *reason)
{
	websocket_close(w, code, reason);
	wslay_event_shutdown_read(w->wslay);
}

static void
on_readable(struct bufferevent *bev, void *arg)
{
	struct websocket *w = arg;
	struct evbuffer *in = bufferevent_get_input(bev);

	w->silent = false;
	if (wslay_event_recv(w->wslay) < 0 ||
	    websocket_backlog(w) > BACKLOG_MAX)
		timer_start(w->end, 0);
	if (w->gathered > w->max + w->max / 8 + FRAME_OVERHEAD)
		refuse_rest(w, TOO_BIG, "The message has too many fragments");
	else if (w->handlers->gathering != NULL &&
	    !w->handlers->gathering(w->gathered, w->arg))
		refuse_rest(
		    w, TRY_AGAIN_LATER, "Too much is being sent at once");
	if (!wslay_event_want_read(w->wslay))
		evbuffer_drain(in, evbuffer_get_length(in));
	flush(w);
}

static void
on_written(struct bufferevent *bev, void *arg)
{
	struct websocket *w = arg;

	flush(w);
	if (!w->closing && w->handlers->drained != NULL)
		w->handlers->drained(w->arg);
}

/*
 * A bufferevent asks the kernel for room before every write, at the cost of
 * three more system calls. So it gets only what the socket does not take.
 */
static void
write_fresh(void *arg)
{
	struct websocket *w = arg;

	if (w->direct &&
	    evbuffer_get_length(bufferevent_get_output(w->bev)) == 0)
		evbuffer_write(w->fresh, bufferevent_getfd(w->bev));

	/* Moved, each few bytes for a stalled peer would keep a whole buffer.
	 */
	size_t size = evbuffer_get_length(w->fresh);
	if (size > 0 && size < SMALL_WRITE) {
		bufferevent_write(w->bev, evbuffer_pullup(w->fresh, -1), size);
		evbuffer_drain(w->fresh, size);
	}
	bufferevent_write_buffer(w->bev, w->fresh);
	if (websocket_backlog(w) == 0)
		on_written(w->bev, w);
}

static void
on_event(struct bufferevent *bev, short what, void *arg)
{
	struct websocket *w = arg;

	w->closing = true;
	timer_start(w->end, 0);
}

static void
read_soon(struct websocket *w)
{
	bufferevent_enable(w->bev, EV_READ);
	bufferevent_trigger(w->bev, EV_READ, BEV_TRIG_DEFER_CALLBACKS);
}

struct websocket *
websocket_open(struct bufferevent *bev, enum websocket_end end, size_t max,
    const struct websocket_handlers *handlers, void *arg)
{
	static const struct wslay_event_callbacks callbacks = {
		.recv_callback = take_input,
		.send_callback = give_output,
		.genmask_callback = make_mask,
		.on_frame_recv_start_callback = on_frame,
		.on_msg_recv_callback = on_message,
	};
	struct websocket *w = xmalloc(sizeof(*w));

	*w = (struct websocket){ .bev = bev, .handlers = handlers, .arg = arg };
	if ((end == WEBSOCKET_SERVER ?
		    wslay_event_context_server_init :
		    wslay_event_context_client_init)(&w->wslay, &callbacks, w))
		abort();
	wslay_event_config_set_max_recv_msg_length(w->wslay, max);
	w->max = max;
	w->fresh = evbuffer_new();
	w->write = timer_new(write_fresh, w);
	w->end = timer_new(ended, w);
	bufferevent_setcb(bev, on_readable, on_written, on_event, w);
	bufferevent_enable(bev, EV_WRITE);
	read_soon(w);
	/* Set before enabling, evhttp's own timeout would stay in force. */
	bufferevent_set_timeouts(
	    bev, NULL, &(struct timeval){ .tv_sec = WEBSOCKET_STALL_SECONDS });
	return w;
}

void
websocket_write_directly(struct websocket *w)
{
	w->direct = true;
}

static void
send_message(struct websocket *w, uint8_t opcode, const char *data, size_t size)
{
	struct wslay_event_msg m = { opcode, (const uint8_t *)data, size };

	if (!w->closing && wslay_event_queue_msg(w->wslay, &m) == 0)
		flush(w);
}

void
websocket_send(struct websocket *w, const char *text, size_t size)
{
	send_message(w, WSLAY_TEXT_FRAME, text, size);
}

void
websocket_send_binary(struct websocket *w, const char *bytes, size_t size)
{
	send_message(w, WSLAY_BINARY_FRAME, bytes, size);
}

/* Any byte will do for a pong, which may be waiting behind a long message. */
static void
ping(void *arg)
{
	struct websocket *w = arg;

	if (w->silent && !w->paused) {
		on_event(w->bev, BEV_EVENT_TIMEOUT, w);
		return;
	}
	w->silent = true;
	send_message(w, WSLAY_PING, "", 0);
	timer_start(w->ping, w->ping_seconds * 1000);
}

void
websocket_keep_alive(struct websocket *w, long seconds)
{
	w->ping = timer_new(ping, w);
	w->ping_seconds = seconds;
	timer_start(w->ping, seconds * 1000);
}

const char *
websocket_reason(const struct websocket *w)
{
	return w->reason ?: "";
}

size_t
websocket_backlog(const struct websocket *w)
{
	return evbuffer_get_length(w->fresh) +
	    evbuffer_get_length(bufferevent_get_output(w->bev));
}

void
websocket_pause(struct websocket *w, bool paused)
{
	if (paused == w->paused)
		return;
	w->paused = paused;
	if (paused)
		bufferevent_disable(w->bev, EV_READ);
	else
		read_soon(w);
}

void
websocket_close(struct websocket *w, int code, const char *reason)
{
	websocket_pause(w, false);
	w->closing = true;
	wslay_event_queue_close(w->wslay, (uint16_t)code,
	    (const uint8_t *)reason,
	    text_fit(reason, strlen(reason), REASON_MAX));
	flush(w);
}

void
websocket_free(struct websocket **wp)
{
	struct websocket *w = *wp;

	if (w == NULL)
		return;
	*wp = NULL;
	bufferevent_setcb(w->bev, NULL, NULL, NULL, NULL);
	wslay_event_context_free(w->wslay);
	evbuffer_free(w->fresh);
	timer_free(&w->write);
	timer_free(&w->end);
	timer_free(&w->ping);
	free(w->reason);
	free(w);
}
