#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/json.h"
#include "common/loop.h"
#include "common/terminals.h"
#include "toolbox/command.h"
#include "toolbox/family.h"
#include "toolbox/pty.h"

/* Of input that the program has yet to read. */
#define UNREAD_MAX ((size_t)2 * 1024 * 1024)

/*
 * A flood waits for the foremost reader, as at any terminal, but only while
 * that keeps asking. Half is left for what comes at the program's end.
 */
#define LEAD_MAX (TERMINAL_KEPT / 2)
#define READER_MS 500

/* More than the kernel holds for a PTY. */
#define LAST_READS 256

static struct {
	char *ring;	      /* byte n of the output is at n % TERMINAL_KEPT */
	json_int_t end;	      /* how much it has written */
	json_int_t taken;     /* by the foremost reader */
	struct timer *reader; /* runs while there is one */
	int master, status;
	pid_t pid; /* 0 once it has ended */
	struct event *readable, *writable;
	struct evbuffer *input;
	struct error problem;
	void (*news)(void);
	bool awaited;
} pty;

static void
announce(void)
{
	if (pty.awaited)
		pty.news();
	pty.awaited = false;
}

static ssize_t
gather(void)
{
	size_t at = (size_t)pty.end % TERMINAL_KEPT;
	ssize_t n = read(pty.master, pty.ring + at, TERMINAL_KEPT - at);

	if (n > 0)
		pty.end += n;
	return n;
}

static void
on_readable(evutil_socket_t fd, short what, void *arg)
{
	if (gather() > 0)
		announce();
	if (timer_running(pty.reader) &&
	    pty.end - pty.taken > (json_int_t)LEAD_MAX)
		event_del(pty.readable);
}

static void
resume(void *arg)
{
	if (pty.pid != 0)
		event_add(pty.readable, NULL);
}

static void
on_writable(evutil_socket_t fd, short what, void *arg)
{
	if (evbuffer_write(pty.input, fd) < 0 && errno != EAGAIN)
		evbuffer_drain(pty.input, SIZE_MAX);
	if (evbuffer_get_length(pty.input) > 0)
		event_add(pty.writable, NULL);
}

/* Our copy of the program's end stays open, so ours never hangs up. */
static int
spawn(const char *const *argv, struct winsize size)
{
	struct termios modes;
	int slave;

	if (openpty(&pty.master, &slave, NULL, NULL, &size) < 0)
		return errno;
	fcntl(pty.master, F_SETFD, FD_CLOEXEC);
	fcntl(slave, F_SETFD, FD_CLOEXEC);
	evutil_make_socket_nonblocking(pty.master);
	if (tcgetattr(slave, &modes) == 0) {
		modes.c_iflag |= IUTF8;
		tcsetattr(slave, TCSANOW, &modes);
	}
	return command_spawn(
	    argv, (int[]){ slave, slave, slave, -1 }, &pty.pid);
}

void
pty_start(const struct control_message *m, void (*news)(void))
{
	const char **argv = NULL;
	size_t argc = 0;

	for (const char *a = NULL; (a = control_next(m, "command", a));) {
		argv = xreallocarray(argv, argc + 2, sizeof(*argv));
		argv[argc++] = a;
		argv[argc] = NULL;
	}
	if (argv == NULL)
		return;
	pty.ring = xmalloc(TERMINAL_KEPT);
	pty.news = news;
	pty.reader = timer_new(resume, NULL);

	int cause = spawn(argv,
	    (struct winsize){ .ws_col = control_number(m, "cols"),
		.ws_row = control_number(m, "rows") });
	if (cause != 0)
		fail(&pty.problem, ERR_SYSTEM, "cannot run %s: %s", argv[0],
		    strerror(cause));
	free(argv);
	if (cause != 0)
		return;
	pty.input = evbuffer_new();
	pty.writable = event_new(loop, pty.master, EV_WRITE, on_writable, NULL);
	pty.readable = event_new(
	    loop, pty.master, EV_READ | EV_PERSIST, on_readable, NULL);
	event_add(pty.readable, NULL);
}

bool
pty_serves(void)
{
	return pty.ring != NULL;
}

const struct error *
pty_problem(void)
{
	return pty.problem.code != ERR_NONE ? &pty.problem : NULL;
}

static void
finish(int status)
{
	pty.pid = 0;
	pty.status = status;
	family_kill();
	for (int i = 0; i < LAST_READS && gather() > 0; i++)
		continue;
	event_del(pty.readable);
	event_del(pty.writable);
	announce();
}

bool
pty_is_running(void)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		if (pid == pty.pid)
			finish(status);
	return pty.pid != 0;
}

int
pty_read(const struct record *r, json_t *head, struct evbuffer *bytes,
    struct error *err)
{
	json_int_t from = json_get_integer(r->head, "since");
	json_int_t oldest = MAX(pty.end - (json_int_t)TERMINAL_KEPT, 0);

	if (!pty_serves())
		return fail(err, ERR_INVALID, "this toolbox is no terminal");
	if (from < oldest || from > pty.end)
		from = oldest;
	if (from >= pty.taken) {
		pty.taken = from;
		timer_start(pty.reader, READER_MS);
		resume(NULL);
	}

	size_t at = (size_t)from % TERMINAL_KEPT,
	       size = (size_t)(pty.end - from);
	size_t first = MIN(size, TERMINAL_KEPT - at);
	evbuffer_add(bytes, pty.ring + at, first);
	evbuffer_add(bytes, pty.ring, size - first);
	pty.awaited |= size == 0;
	json_object_set_new(head, "from", json_integer(from));
	if (pty.pid == 0 && WIFSIGNALED(pty.status))
		json_object_set_new(
		    head, "signal", json_integer(WTERMSIG(pty.status)));
	else if (pty.pid == 0)
		json_object_set_new(
		    head, "code", json_integer(WEXITSTATUS(pty.status)));
	return 0;
}

static int
check_running(struct error *err)
{
	if (pty.pid == 0)
		return fail(
		    err, ERR_CONFLICT, "the terminal's program has exited");
	return 0;
}

int
pty_write(const struct record *r, json_t *head, struct evbuffer *bytes,
    struct error *err)
{
	struct part input = r->nparts > 0 ? r->parts[0] : part_of_string("");

	if (check_running(err) < 0)
		return -1;
	if (evbuffer_get_length(pty.input) + input.size > UNREAD_MAX)
		return fail(err, ERR_BUSY,
		    "the terminal's program has not read its earlier input, of "
		    "which %zu MiB may wait",
		    UNREAD_MAX >> 20);
	evbuffer_add(pty.input, input.data, input.size);
	event_add(pty.writable, NULL);
	return 0;
}

int
pty_resize(const struct record *r, json_t *head, struct evbuffer *bytes,
    struct error *err)
{
	struct winsize size = { .ws_col = json_get_integer(r->head, "cols"),
		.ws_row = json_get_integer(r->head, "rows") };

	if (check_running(err) < 0)
		return -1;
	if (ioctl(pty.master, TIOCSWINSZ, &size) < 0)
		return fail(err, ERR_SYSTEM, "cannot resize the terminal: %m");
	return 0;
}
