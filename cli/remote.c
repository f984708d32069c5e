#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/client.h"
#include "cli/outage.h"
#include "cli/output.h"
#include "cli/remote.h"
#include "cli/request.h"
#include "cli/terminal.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/id.h"
#include "common/json.h"
#include "common/loop.h"
#include "common/terminals.h"

#define TERMINAL "/api/v1/terminals/%s"
#define DETACH_KEY 0x1d
#define END_OF_FILE "\004"
#define INPUT_BYTES 65536
#define PATIENCE_SECONDS 60
#define TICK_MS 200
#define SIGNAL_BASE 128
#define RUNNING (-2)

struct remote {
	const char *id;
	bool keyboard, passes_end, input_over, resized;
	struct evbuffer *unsent;
	int64_t hold_until; /* no input is sent before then */
	json_int_t since;
	int status;
	struct request *stream;
	struct outage outage;
};

void
remote_add_size(json_t *body)
{
	struct winsize size;

	if ((ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ||
		ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) &&
	    size.ws_col > 0 && size.ws_row > 0)
		json_object_update_new(body,
		    json_pack("{s:i,s:i}", "cols",
			MIN(size.ws_col, TERMINAL_SIDE_MAX), "rows",
			MIN(size.ws_row, TERMINAL_SIDE_MAX)));
}

/* Here and for input, the stream is what reports a terminal that is gone. */
static void
send_size(struct remote *r)
{
	error_auto ignored = { 0 };
	json_auto_t *body = json_object();

	r->resized = false;
	remote_add_size(body);
	if (json_object_size(body) > 0)
		json_decref(
		    client_post(&ignored, body, TERMINAL "/resize", r->id));
}

/* Only what is known to have been refused is sent again. */
static void
send_input(struct remote *r)
{
	error_auto err = { 0 };
	json_auto_t *bytes = json_stringn_nocheck(
	    buffer_bytes(r->unsent), evbuffer_get_length(r->unsent));
	json_auto_t *reply = client_post(&err, bytes, TERMINAL "/input", r->id);

	if (err.code == ERR_BUSY || r->input_over)
		r->hold_until = monotonic_ms() + TICK_MS;
	if (err.code != ERR_BUSY)
		buffer_clear(r->unsent);
}

static bool
input_waits(void)
{
	return poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) > 0;
}

static void
read_input(struct remote *r)
{
	char bytes[INPUT_BYTES];
	ssize_t n = read(STDIN_FILENO, bytes, sizeof(bytes));
	const char *key = n > 0 && r->keyboard ?
	    memchr(bytes, DETACH_KEY, (size_t)n) :
	    NULL;

	if (key != NULL) {
		n = key - bytes;
		r->status = REMOTE_DETACHED;
	}
	if (n > 0)
		evbuffer_add(r->unsent, bytes, (size_t)n);
	else if (n == 0 || (errno != EINTR && errno != EAGAIN))
		r->input_over = true;
}

/*
 * A terminal has no lasting end of file, and a shell loses one that is typed
 * while it runs a command. So it is typed again and again.
 */
static void
pass_input(struct remote *r)
{
	if (monotonic_ms() < r->hold_until)
		return;
	if (evbuffer_get_length(r->unsent) == 0) {
		if (!r->input_over && input_waits())
			read_input(r);
		else if (r->input_over && r->passes_end)
			buffer_add_string(r->unsent, END_OF_FILE);
	}
	if (evbuffer_get_length(r->unsent) > 0)
		send_input(r);
}

static int
take_line(struct remote *r, const json_t *line, struct error *err)
{
	const json_t *code = json_object_get(line, "code");
	const json_t *signal = json_object_get(line, "signal");
	size_t size;

	if (json_get_equals(line, "type", "output")) {
		char_auto *bytes = base64_decode(
		    json_get_string(line, "data") ?: "",
		    sodium_base64_VARIANT_ORIGINAL, &size);

		if (bytes != NULL)
			fwrite(bytes, 1, size, stdout);
		r->since = json_get_integer(line, "seq");
		return output_flush(err);
	}
	if (json_get_equals(line, "type", "reset"))
		fprintf(stderr, "\r\nmuster: some output was skipped\r\n");
	if (!json_get_equals(line, "type", "exit"))
		return 0;
	if (json_is_integer(signal))
		r->status = SIGNAL_BASE + (int)json_integer_value(signal);
	else if (json_is_integer(code))
		r->status = (int)json_integer_value(code);
	else
		return fail(err, ERR_GONE, "the terminal was closed");
	return 0;
}

static int
take_lines(struct remote *r, struct error *err)
{
	for (;;) {
		size_t size;
		char_auto *text = evbuffer_readln(
		    request_body(r->stream), &size, EVBUFFER_EOL_LF);

		if (text == NULL)
			return 0;

		json_auto_t *line = json_parse(text, size, err);
		if (line == NULL || take_line(r, line, err) < 0)
			return -1;
	}
}

/* A stream that ends with no exit has lost its mgmtd. */
static int
pass_output(struct remote *r, struct error *err)
{
	if (r->stream == NULL) {
		char_auto *base = client_path(TERMINAL, r->id);
		char_auto *path = xasprintf(
		    "%s/output?since=%lld", base, r->since);

		r->stream = request_start(
		    EVHTTP_REQ_GET, path, NULL, NULL, err);
	} else if (!request_has_news(r->stream))
		return 0;

	int more = r->stream != NULL ? request_wait(r->stream, err) : -1;
	if (more > 0) {
		outage_end(&r->outage);
		return take_lines(r, err);
	}
	request_free(&r->stream);
	if (more == 0)
		return 0;

	int64_t ms = err->code == ERR_UNAVAILABLE ?
	    outage_retry(&r->outage, monotonic_ms(), err) :
	    -1;
	if (ms < 0)
		return -1;
	poll(NULL, 0, (int)ms);
	return 0;
}

static void
on_wake(evutil_socket_t fd, short what, void *arg)
{
	struct remote *r = arg;

	r->resized |= (what & EV_SIGNAL) != 0;
}

/* A file is always ready, and so is never given to the loop, which refuses it.
 */
static void
await(struct remote *r)
{
	bool held = monotonic_ms() < r->hold_until;
	bool reads = !held && !r->input_over;

	if (r->stream == NULL || request_has_news(r->stream) || r->resized ||
	    (reads && input_waits()))
		return;

	struct event *wake = event_new(
	    loop, reads ? STDIN_FILENO : -1, reads ? EV_READ : 0, on_wake, r);
	event_add(wake, &(struct timeval){ .tv_usec = TICK_MS * 1000L });
	event_base_loop(loop, EVLOOP_ONCE);
	event_free(wake);
}

static int
join(const char *id, bool passes_end, struct error *err)
{
	buffer_auto *unsent = evbuffer_new();
	struct remote r = { .id = id,
		.keyboard = isatty(STDIN_FILENO),
		.passes_end = passes_end,
		.resized = true,
		.unsent = unsent,
		.status = RUNNING,
		.outage.patience_seconds = PATIENCE_SECONDS };
	struct event *winch = evsignal_new(loop, SIGWINCH, on_wake, &r);

	if (r.keyboard)
		terminal_take(TERMINAL_RAW);
	evsignal_add(winch, NULL);
	while (r.status == RUNNING) {
		if (pass_output(&r, err) < 0)
			r.status = -1;
		if (r.status != RUNNING || r.stream == NULL)
			continue;
		if (r.resized)
			send_size(&r);
		pass_input(&r);
		if (r.status == RUNNING)
			await(&r);
	}
	event_free(winch);
	if (r.keyboard)
		terminal_release();
	request_free(&r.stream);
	if (r.status == REMOTE_DETACHED) {
		fputc('\n', stderr);
		output_note(
		    "it goes on; to return: muster terminal attach %.8s", id);
	}
	return r.status;
}

int
remote_attach(const char *id, struct error *err)
{
	return join(id, false, err);
}

int
remote_run(const char *id, struct error *err)
{
	error_auto ignored = { 0 };
	int status = join(id, true, err);

	if (status != REMOTE_DETACHED)
		json_decref(client_delete(&ignored, NULL, TERMINAL, id));
	return status;
}
