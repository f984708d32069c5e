/*
 * A worker writes to a pipe: its live output, which never holds NUL, then a
 * NUL, then the result as a record. Closing the pipe ends the call, though the
 * process may stay for the sake of a command's background jobs.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/attached.h"
#include "common/buffer.h"
#include "common/control.h"
#include "common/json.h"
#include "common/log.h"
#include "common/loop.h"
#include "toolbox/command.h"
#include "toolbox/live.h"
#include "toolbox/tool.h"
#include "toolbox/worker.h"

#define REPORT_FD 3
#define REPORT_MAX (LIVE_MAX + 2 * RESULT_MAX + ATTACHED_FILE_MAX)

struct worker {
	struct event *readable;
	size_t received;
	struct evbuffer *record; /* NULL until the NUL */
	const struct worker_handlers *handlers;
	void *arg;
};

static void
report(struct evbuffer *bytes)
{
	while (evbuffer_get_length(bytes) > 0 &&
	    evbuffer_write(bytes, REPORT_FD) > 0)
		continue;
}

static void
report_progress(const char *bytes, size_t size)
{
	static struct live live;

	if (live.full)
		return;

	char_auto *text = live_next(&live, bytes, size);
	buffer_auto *out = evbuffer_new();
	buffer_add_string(out, text);
	report(out);
}

static void
report_result(struct result *r)
{
	char_auto *text = result_text(r);
	bool cut = json_get_bool(r->details, "truncated");
	buffer_auto *whole = evbuffer_new();
	json_auto_t *head = json_pack("{s:b}", "isError", r->failed);
	buffer_auto *out = evbuffer_new();

	if (json_object_size(r->details) > 0)
		json_object_set(head, "details", r->details);
	if (cut)
		excerpt_take_whole(r->output, whole);
	else if (r->file != NULL)
		evbuffer_add_buffer(whole, r->file);

	struct part parts[] = { part_of_string(text), part_of_buffer(whole) };
	evbuffer_add(out, "", 1);
	record_write(out, head, parts, cut || r->file != NULL ? 2 : 1);
	report(out);
}

/* Sheds the toolbox's descriptors and its loop's signal handlers. */
static void
detach(int pipe_fd, pid_t toolbox)
{
	sigset_t none;

	if (dup3(pipe_fd, REPORT_FD, O_CLOEXEC) < 0)
		fatal("a worker cannot keep its pipe: %m");
	close_range(REPORT_FD + 1, CHILD_FD_WEB - 1, 0);
	closefrom(CHILD_FD_WEB + 1);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	/* Without a sandbox, nothing else ends a dead toolbox's commands. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != toolbox)
		_exit(1);
}

static void
work(int64_t call, const char *tool, const struct part *input)
{
	result_auto r = result_new();

	r.call = call;
	r.progress = report_progress;
	tool_run(tool, input, &r);
	report_result(&r);
	close(REPORT_FD);
	if (r.afterwards != NULL)
		r.afterwards();
}

static void
finish(struct worker *w)
{
	error_auto err = { 0 };
	record_auto r = { 0 };
	buffer_auto *bytes = w->record != NULL ? w->record : evbuffer_new();
	const char *at = buffer_bytes(bytes);
	const char *end = at + evbuffer_get_length(bytes);
	bool whole = record_read(&at, end, &r, &err) == 0 && r.nparts >= 1;

	w->record = NULL;
	w->handlers->ended(whole ? &r : NULL, w->arg);
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	static char bytes[65536];
	struct worker *w = arg;
	ssize_t n = read(fd, bytes, sizeof(bytes));
	size_t size = (size_t)n, live = 0;

	if (n < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (n <= 0 || (w->received += size) > REPORT_MAX) {
		finish(w);
		return;
	}
	if (w->record == NULL) {
		if ((live = strnlen(bytes, size)) > 0)
			w->handlers->output(bytes, live, w->arg);
		if (live++ == size)
			return;
		w->record = evbuffer_new();
	}
	evbuffer_add(w->record, bytes + live, size - live);
}

/* Signals wait until the child has dropped the handlers that wake our loop. */
static pid_t
fork_worker(
    int pipe_fd, int64_t call, const char *tool, const struct part *input)
{
	pid_t toolbox = getpid();
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);

	pid_t pid = fork();
	if (pid == 0) {
		detach(pipe_fd, toolbox);
		work(call, tool, input);
		command_linger();
		_exit(0);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return pid;
}

struct worker *
worker_start(int64_t call, const char *tool, const struct part *input,
    const struct worker_handlers *handlers, void *arg, struct error *err)
{
	int ends[2] = { -1, -1 };
	int piped = pipe2(ends, O_CLOEXEC);
	fd_auto ours = ends[0];
	fd_auto theirs = ends[1];

	if (piped < 0 || fork_worker(theirs, call, tool, input) < 0) {
		fail(err, ERR_SYSTEM, "cannot start a process: %m");
		return NULL;
	}
	evutil_make_socket_nonblocking(ours);

	struct worker *w = xmalloc(sizeof(*w));
	*w = (struct worker){
		.readable = event_new(loop, fd_steal(&ours),
		    EV_READ | EV_PERSIST, on_readable, w),
		.handlers = handlers,
		.arg = arg,
	};
	event_add(w->readable, NULL);
	return w;
}

void
worker_free(struct worker **wp)
{
	struct worker *w = *wp;

	if (w == NULL)
		return;
	*wp = NULL;

	int fd = event_get_fd(w->readable);
	event_free(w->readable);
	close(fd);
	buffer_freep(&w->record);
	free(w);
}
