/*
 * libcurl's callbacks only note what happened, and deliver() reports it once
 * libcurl has returned. So handlers may free a transfer, and the many small
 * chunks of one read become one piece.
 */
#include <curl/curl.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/loop.h"
#include "egressd/multi.h"
#include "egressd/retry_after.h"
#include "egressd/transfer.h"

struct transfer {
	TAILQ_ENTRY(transfer) entry;
	bool queued; /* in news */
	CURL *easy;
	struct curl_slist *headers;
	struct proxy proxy;
	const struct transfer_handlers *handlers;
	void *arg;

	struct evbuffer *unread;
	bool status_told, over;
	CURLcode result;
	char reason[CURL_ERROR_SIZE];

	ssize_t (*pull)(char *, size_t, void *);
	bool starved; /* libcurl waits for more of the request's body */

	bool paused;
	bool stalled; /* libcurl has been told of the pause */
	struct timer *silence;
	int64_t silence_ms, heard_at;
};

static struct timer *delivery;
static TAILQ_HEAD(, transfer) news = TAILQ_HEAD_INITIALIZER(news);

static void
enqueue(struct transfer *t)
{
	if (!t->queued)
		TAILQ_INSERT_TAIL(&news, t, entry);
	t->queued = true;
}

static void
dequeue(struct transfer *t)
{
	if (t->queued)
		TAILQ_REMOVE(&news, t, entry);
	t->queued = false;
}

char *
transfer_header(struct transfer *t, const char *name)
{
	struct curl_header *h;

	if (curl_easy_header(t->easy, name, 0, CURLH_HEADER, -1, &h) !=
	    CURLHE_OK)
		return NULL;
	return xstrdup(h->value);
}

bool
transfer_next_header(struct transfer *t, struct transfer_header *next)
{
	struct curl_header *h = curl_easy_nextheader(
	    t->easy, CURLH_HEADER, -1, next->cursor);

	if (h != NULL)
		*next = (struct transfer_header){ h->name, h->value, h };
	return h != NULL;
}

static void
tell_status(struct transfer *t)
{
	long status = 0;

	curl_easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &status);
	if (status < 200)
		return;

	char_auto *millis = transfer_header(t, "retry-after-ms");
	char_auto *after = transfer_header(t, "retry-after");
	t->status_told = true;
	t->handlers->status(
	    (int)status, retry_after_ms(millis, after, now_ms()), t->arg);
}

static void
tell_end(struct transfer *t)
{
	error_auto err = { 0 };

	timer_stop(t->silence);
	if (t->result != CURLE_OK)
		multi_explain(t->easy, t->result, t->reason, &t->proxy, &err);
	t->handlers->end(t->result != CURLE_OK ? &err : NULL, t->arg);
}

/* Reports one thing, last of all, because its handler may free t. */
static void
tell_next(struct transfer *t)
{
	static struct evbuffer *piece;

	if (!t->status_told)
		tell_status(t);
	if (evbuffer_get_length(t->unread) == 0) {
		dequeue(t);
		if (t->over)
			tell_end(t);
		return;
	}
	if (piece == NULL)
		piece = evbuffer_new();
	evbuffer_add_buffer(piece, t->unread);

	struct part part = part_of_buffer(piece);
	t->handlers->piece(&part, t->arg);
	buffer_clear(piece);
}

static void
deliver(void)
{
	struct transfer *t;
	CURLcode result;

	while ((t = multi_next_finished(&result)) != NULL) {
		if (t->over)
			continue;
		t->over = true;
		t->result = result;
		enqueue(t);
	}
	while ((t = TAILQ_FIRST(&news)) != NULL)
		tell_next(t);
}

static void
on_delivery(void *arg)
{
	deliver();
}

static size_t
on_bytes(char *bytes, size_t one, size_t size, void *arg)
{
	struct transfer *t = arg;

	if (t->paused) {
		t->stalled = true;
		return CURL_WRITEFUNC_PAUSE;
	}
	t->heard_at = monotonic_ms();
	evbuffer_add(t->unread, bytes, size);
	enqueue(t);
	return size;
}

static size_t
on_header_line(char *line, size_t one, size_t size, void *arg)
{
	struct transfer *t = arg;
	long status = 0;

	curl_easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &status);
	if (status >= 200 && (*line == '\r' || *line == '\n'))
		enqueue(t);
	return size;
}

static size_t
on_room(char *into, size_t one, size_t most, void *arg)
{
	struct transfer *t = arg;
	ssize_t size = t->pull(into, most, t->arg);

	t->heard_at = monotonic_ms();
	t->starved = size < 0;
	return t->starved ? CURL_READFUNC_PAUSE : (size_t)size;
}

static void
abandon(struct transfer *t, CURLcode result)
{
	t->over = true;
	t->result = result;
	enqueue(t);
	timer_start(delivery, 0);
}

/* Arrivals only note their time, which is cheaper than moving a timer. */
static void
check_silence(void *arg)
{
	struct transfer *t = arg;
	int64_t quiet = t->stalled ? 0 : monotonic_ms() - t->heard_at;

	if (quiet < t->silence_ms) {
		timer_start(t->silence, t->silence_ms - quiet);
		return;
	}
	snprintf(t->reason, sizeof(t->reason),
	    "timed out after %lld s of silence",
	    (long long)t->silence_ms / 1000);
	abandon(t, CURLE_OPERATION_TIMEDOUT);
}

static void
add_header(struct transfer *t, const char *line)
{
	if ((t->headers = curl_slist_append(t->headers, line)) == NULL)
		abort();
	curl_easy_setopt(t->easy, CURLOPT_HTTPHEADER, t->headers);
}

/* Nothing is sent before the loop runs, so the caller may still set options. */
static struct transfer *
transfer_new(const char *url, char *const *headers, int64_t silence_ms,
    const struct transfer_handlers *handlers, void *arg)
{
	struct transfer *t = xmalloc(sizeof(*t));

	if (delivery == NULL)
		delivery = timer_new(on_delivery, NULL);
	*t = (struct transfer){
		.proxy = proxy_choose(&settings, url),
		.handlers = handlers,
		.arg = arg,
		.unread = evbuffer_new(),
		.silence = timer_new(check_silence, t),
		.silence_ms = silence_ms,
		.heard_at = monotonic_ms(),
	};
	t->easy = multi_easy_new(&t->proxy, deliver, t);
	while (headers != NULL && *headers != NULL)
		add_header(t, *headers++);
	add_header(t, "Expect:");
	curl_easy_setopt(t->easy, CURLOPT_URL, url);
	curl_easy_setopt(t->easy, CURLOPT_ERRORBUFFER, t->reason);
	curl_easy_setopt(t->easy, CURLOPT_WRITEFUNCTION, on_bytes);
	curl_easy_setopt(t->easy, CURLOPT_WRITEDATA, t);
	timer_start(t->silence, silence_ms);
	if (!multi_add(t->easy))
		abandon(t, CURLE_FAILED_INIT);
	return t;
}

static void
set_body(struct transfer *t, const struct part *body)
{
	curl_easy_setopt(
	    t->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
	curl_easy_setopt(t->easy, CURLOPT_POSTFIELDS, body->data);
}

struct transfer *
transfer_start(const char *url, char *const *headers, const struct part *body,
    int64_t silence_ms, const struct transfer_handlers *handlers, void *arg)
{
	struct transfer *t = transfer_new(
	    url, headers, silence_ms, handlers, arg);

	if (body != NULL) {
		add_header(t, "Content-Type: application/json");
		set_body(t, body);
	}
	return t;
}

static void
set_upload(struct transfer *t, const struct transfer_relay *r)
{
	t->pull = r->pull;
	curl_easy_setopt(t->easy, CURLOPT_POST, 1L);
	curl_easy_setopt(
	    t->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)r->size);
	curl_easy_setopt(t->easy, CURLOPT_READFUNCTION, on_room);
	curl_easy_setopt(t->easy, CURLOPT_READDATA, t);
}

struct transfer *
transfer_relay(const struct transfer_relay *r, int64_t silence_ms,
    const struct transfer_handlers *handlers, void *arg)
{
	struct transfer *t = transfer_new(
	    r->url, r->headers, silence_ms, handlers, arg);

	if (strcmp(r->verb, "HEAD") == 0)
		curl_easy_setopt(t->easy, CURLOPT_NOBODY, 1L);
	else if (r->pull != NULL)
		set_upload(t, r);
	else if (r->body.size > 0 || strcmp(r->verb, "GET") != 0)
		set_body(t, &r->body);

	/* Nor could an upload be sent again, if a kept one proved dead. */
	if (r->once || t->pull != NULL)
		curl_easy_setopt(t->easy, CURLOPT_FRESH_CONNECT, 1L);

	/* Else libcurl calls a body without a type a form. */
	add_header(t, "Content-Type:");
	curl_easy_setopt(t->easy, CURLOPT_CUSTOMREQUEST, r->verb);
	curl_easy_setopt(t->easy, CURLOPT_ACCEPT_ENCODING, "identity");
	curl_easy_setopt(t->easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl_easy_setopt(t->easy, CURLOPT_HEADERFUNCTION, on_header_line);
	curl_easy_setopt(t->easy, CURLOPT_HEADERDATA, t);
	return t;
}

/* This hands over at once what libcurl has kept. */
static void
resume(struct transfer *t)
{
	CURLcode result = curl_easy_pause(t->easy,
	    (t->stalled ? CURLPAUSE_RECV : 0) |
		(t->starved ? CURLPAUSE_SEND : 0));

	if (result != CURLE_OK)
		abandon(t, result);
	timer_start(delivery, 0);
}

void
transfer_pause(struct transfer *t, bool paused)
{
	t->paused = paused;
	if (paused || !t->stalled)
		return;
	t->stalled = false;
	resume(t);
}

void
transfer_pull_again(struct transfer *t)
{
	if (!t->starved)
		return;
	t->starved = false;
	resume(t);
}

bool
transfer_was_sent(const struct transfer *t)
{
	curl_off_t size = 0;

	curl_easy_getinfo(t->easy, CURLINFO_SIZE_UPLOAD_T, &size);
	return size > 0;
}

void
transfer_free(struct transfer **tp)
{
	struct transfer *t = *tp;

	if (t == NULL)
		return;
	*tp = NULL;
	multi_easy_free(&t->easy);
	dequeue(t);
	for (struct curl_slist *h = t->headers; h != NULL; h = h->next)
		sodium_memzero(h->data, strlen(h->data));
	curl_slist_free_all(t->headers);
	proxy_clear(&t->proxy);
	timer_free(&t->silence);
	evbuffer_free(t->unread);
	free(t);
}
