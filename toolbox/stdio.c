/* A server that is a child process, with a message on each line. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <event2/bufferevent.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/json.h"
#include "common/loop.h"
#include "common/text.h"
#include "toolbox/command.h"
#include "toolbox/family.h"
#include "toolbox/transport.h"

#define LAST_WORDS_MAX 2000

/* An exit and the ends of its pipes come in any order. */
#define SETTLE_MS 100

static struct {
	const struct transport_handlers *handlers;
	void (*closed)(void); /* set once it is closing */
	struct bufferevent *pipes[3];
	size_t searched; /* this much of its output holds no line's end */
	struct evbuffer *last_words;
	struct event *child_ended;
	struct timer *timer;
	pid_t pid; /* 0 once it has exited */
	int status;
	bool paused, lost;
} child;

static void
keep_words(const char *bytes, size_t size)
{
	evbuffer_add(child.last_words, bytes, size);
	size = evbuffer_get_length(child.last_words);
	if (size > LAST_WORDS_MAX)
		evbuffer_drain(child.last_words, size - LAST_WORDS_MAX);
}

char *
stdio_explain(const char *how)
{
	char_auto *clean = text_clean(buffer_bytes(child.last_words),
	    evbuffer_get_length(child.last_words));
	char_auto *words = text_trim(clean);

	return xasprintf(
	    "it %s%s%s", how, *words != '\0' ? ", after saying: " : "", words);
}

static void
lose(const char *how)
{
	char_auto *why = stdio_explain(how);
	error_auto err = { 0 };

	child.lost = true;
	bufferevent_disable(child.pipes[STDOUT_FILENO], EV_READ);
	fail(&err, ERR_UNAVAILABLE, "%s", why);
	child.handlers->failed(&err, NULL);
}

/* Some servers log to stdout, so a line that is no message counts as stderr. */
static void
take_line(const char *line, size_t size)
{
	error_auto err = { 0 };
	json_auto_t *message = json_parse_leniently(line, size, &err);

	if (message != NULL)
		child.handlers->message(message);
	else {
		keep_words(line, size);
		if (child.handlers->noise != NULL && !child.handlers->noise())
			lose("prints what is not its protocol");
	}
}

static void
on_output(struct bufferevent *pipe, void *arg)
{
	struct evbuffer *in = bufferevent_get_input(pipe);
	struct evbuffer_ptr at;

	while (child.closed == NULL && !child.lost) {
		evbuffer_ptr_set(in, &at, child.searched, EVBUFFER_PTR_SET);
		at = evbuffer_search(in, "\n", 1, &at);
		if (at.pos < 0)
			break;
		take_line((const char *)evbuffer_pullup(in, at.pos + 1),
		    (size_t)at.pos + 1);
		evbuffer_drain(in, (size_t)at.pos + 1);
		child.searched = 0;
	}
	child.searched = evbuffer_get_length(in);
	if (child.closed != NULL || child.lost)
		buffer_clear(in);
	else if (child.searched > MESSAGE_MAX)
		lose("sent a message of more than 16 MiB");
	else if (evbuffer_get_length(bufferevent_get_output(
		     child.pipes[STDIN_FILENO])) > 2 * MESSAGE_MAX)
		lose("does not read its input");
}

static void
on_errors(struct bufferevent *pipe, void *arg)
{
	struct evbuffer *in = bufferevent_get_input(pipe);

	keep_words(buffer_bytes(in), evbuffer_get_length(in));
	buffer_clear(in);
}

static void
close_pipe(int number)
{
	if (child.pipes[number] != NULL)
		bufferevent_free(child.pipes[number]);
	child.pipes[number] = NULL;
}

static void
release(void)
{
	family_kill();
	for (size_t i = 0; i < nitems(child.pipes); i++)
		close_pipe((int)i);
	buffer_freep(&child.last_words);
	event_free(child.child_ended);
	timer_free(&child.timer);
	memset(&child, 0, sizeof(child));
}

static void
on_timer(void *arg)
{
	void (*closed)(void) = child.closed;

	if (closed != NULL) {
		release();
		closed();
	} else if (child.paused) {
		/* Its last lines may be unread. */
		timer_start(child.timer, FAREWELL_MS);
	} else if (child.pid != 0) {
		lose("closed its input or output");
	} else {
		char_auto *how = WIFEXITED(child.status) ?
		    xasprintf(
			"exited with status %d", WEXITSTATUS(child.status)) :
		    xasprintf(
			"was killed by signal %d", WTERMSIG(child.status));

		lose(how);
	}
}

static void
on_pipe_end(struct bufferevent *pipe, short what, void *arg)
{
	if (child.closed == NULL && child.pid != 0)
		timer_start(child.timer, FAREWELL_MS);
}

static void
on_sigchld(evutil_socket_t sig, short what, void *arg)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		if (pid == child.pid) {
			child.pid = 0;
			child.status = status;
			timer_start(
			    child.timer, child.closed != NULL ? 0 : SETTLE_MS);
		}
}

static void
on_written(struct bufferevent *pipe, void *arg)
{
	if (child.closed != NULL)
		close_pipe(STDIN_FILENO);
}

/* Gives the server's end of the pipe, or -1. */
static int
open_pipe(int number, bufferevent_data_cb read, bufferevent_event_cb ended)
{
	int ends[2], ours = read == NULL;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	evutil_make_socket_nonblocking(ends[ours]);
	child.pipes[number] = bufferevent_socket_new(
	    loop, ends[ours], BEV_OPT_CLOSE_ON_FREE);
	bufferevent_setcb(child.pipes[number], read, on_written, ended, NULL);
	if (read != NULL)
		bufferevent_enable(child.pipes[number], EV_READ);
	return ends[!ours];
}

static int
spawn(const json_t *command, struct error *err)
{
	fd_auto in = open_pipe(STDIN_FILENO, NULL, on_pipe_end);
	fd_auto out = open_pipe(STDOUT_FILENO, on_output, on_pipe_end);
	fd_auto errors = open_pipe(STDERR_FILENO, on_errors, NULL);

	if (in < 0 || out < 0 || errors < 0)
		return fail(err, ERR_SYSTEM, "cannot make a pipe: %m");

	const char **argv = xcalloc(
	    json_array_size(command) + 1, sizeof(*argv));
	for (size_t i = 0; i < json_array_size(command); i++)
		argv[i] = json_string_value(json_array_get(command, i));

	int cause = command_spawn(
	    argv, (int[]){ in, out, errors, -1 }, &child.pid);
	if (cause != 0)
		fail(err, ERR_SYSTEM, "cannot run %s: %s%s", argv[0],
		    strerror(cause),
		    cause == ENOENT ? "; outside /usr and the workspace, its "
				      "sandbox has only what --mount gives it" :
				      "");
	free(argv);
	return cause != 0 ? -1 : 0;
}

static int
stdio_open(const json_t *server, const struct transport_handlers *handlers,
    struct error *err)
{
	child.handlers = handlers;
	child.last_words = evbuffer_new();
	child.timer = timer_new(on_timer, NULL);
	child.child_ended = evsignal_new(loop, SIGCHLD, on_sigchld, NULL);
	evsignal_add(child.child_ended, NULL);
	if (spawn(json_object_get(server, "command"), err) == 0)
		return 0;
	release();
	return -1;
}

static void
stdio_send(const json_t *message, json_t *headers)
{
	struct evbuffer *out = bufferevent_get_output(
	    child.pipes[STDIN_FILENO]);

	json_write(out, message);
	buffer_add_string(out, "\n");
}

static void
stdio_close(void (*closed)(void))
{
	child.closed = closed;
	if (evbuffer_get_length(
		bufferevent_get_output(child.pipes[STDIN_FILENO])) == 0)
		close_pipe(STDIN_FILENO);
	timer_start(child.timer, child.pid != 0 ? FAREWELL_MS : 0);
}

void
stdio_pause(bool paused)
{
	child.paused = paused;
	if (paused)
		bufferevent_disable(child.pipes[STDOUT_FILENO], EV_READ);
	else if (!child.lost)
		bufferevent_enable(child.pipes[STDOUT_FILENO], EV_READ);
	if (!paused && timer_running(child.timer))
		timer_start(child.timer, FAREWELL_MS);
}

const struct transport stdio_transport = { stdio_open, stdio_send,
	stdio_close };
