#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "toolbox/command.h"
#include "toolbox/family.h"
#include "toolbox/limits.h"
#include "toolbox/redact.h"

/* For output on its way when the shell exits, as from `make > >(tee log)`. */
#define GRACE_MS 100

/* Between SIGTERM and SIGKILL, for a command that is stopped. */
#define STOP_MS 2000

#define NEVER INT64_MAX

/* These outlast command_run, for command_linger. */
static int signals = -1, output = -1;

static int
watch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, COMMAND_STOP_SIGNAL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Returns only if it fails. */
static void
become(const char *const *argv, const int fds[4], bool limit_memory)
{
	sigset_t none;

	/* glibc refuses to reset its own two, which may have come ignored. */
	for (int sig = 1; sig < NSIG; sig++)
		syscall(SYS_rt_sigaction, sig, &(struct sigaction){ 0 }, NULL,
		    NSIG / 8);
	if (setsid() < 0 || limits_impose(limit_memory) < 0)
		return;
	if (fds[STDIN_FILENO] < 0 &&
	    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0)
		return;
	for (int i = 0; i <= COMMAND_FD_EXTRA; i++)
		if (fds[i] >= 0 &&
		    (dup2(fds[i], i) < 0 || fcntl(i, F_SETFD, 0) < 0))
			return;
	if (isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
		return;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(argv[0], (char *const *)argv);
}

/* posix_spawn cannot set resource limits. */
static int
spawn(const char *const *argv, const int fds[4], bool limit_memory, pid_t *pid)
{
	sigset_t all, before;
	int ends[2], cause = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return errno;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	if ((*pid = fork()) == 0) {
		become(argv, fds, limit_memory);
		cause = errno;
		_exit(write(ends[1], &cause, sizeof(cause)) < 0);
	}
	if (*pid < 0)
		cause = errno;
	close(ends[1]);
	if (read(ends[0], &cause, sizeof(cause)) > 0)
		waitpid(*pid, NULL, 0);
	close(ends[0]);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (cause != 0)
		*pid = 0;
	return cause;
}

int
command_spawn(const char *const *argv, const int fds[4], pid_t *pid)
{
	return spawn(argv, fds, true, pid);
}

int
command_start(struct command *c, struct error *err)
{
	int ends[2];

	if (watch_signals() < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, ERR_SYSTEM, "cannot run %s: %m", c->argv[0]);
	output = ends[0];
	fcntl(output, F_SETFL, O_NONBLOCK);
	family_adopt();

	int cause = spawn(c->argv,
	    (int[]){
		-1, ends[1], c->errors >= 0 ? c->errors : ends[1], c->extra },
	    !c->bounds_itself, &c->pid);
	close(ends[1]);
	if (cause != 0)
		return fail(err, cause == ENOENT ? ERR_NOT_FOUND : ERR_SYSTEM,
		    "cannot run %s: %s", c->argv[0], strerror(cause));
	return 0;
}

/* Waits for output or the deadline, or for a signal, which it gives. */
static int
await(int64_t deadline)
{
	struct pollfd fds[] = { { signals, POLLIN, 0 }, { output, POLLIN, 0 } };
	int64_t wait = deadline - monotonic_ms();
	struct signalfd_siginfo info;

	if (wait > INT_MAX)
		wait = INT_MAX;
	poll(fds, nitems(fds), wait > 0 ? (int)wait : 0);
	if (fds[0].revents == 0 || read(signals, &info, sizeof(info)) < 0)
		return 0;
	if (info.ssi_signo == SIGTERM) {
		family_kill();
		_exit(1);
	}
	return (int)info.ssi_signo;
}

/* Secrets go here already, as later cuts would leave pieces too short to know.
 */
static void
deliver(struct command *c, const char *bytes, size_t size, bool more)
{
	static struct evbuffer *held;

	if (redact_is_needed()) {
		held = held != NULL ? held : evbuffer_new();
		evbuffer_add(held, bytes, size);
		bytes = buffer_bytes(held);
		size = redact((char *)bytes, evbuffer_get_length(held), more);
	}
	if (size > 0 && c->end != COMMAND_UNWANTED &&
	    !c->output(bytes, size, c->arg))
		c->end = COMMAND_UNWANTED;
	if (held != NULL)
		evbuffer_drain(held, size);
}

/* Reads once, and gives the number of bytes. Without c they are dropped. */
static ssize_t
pump(struct command *c)
{
	static char bytes[65536];
	ssize_t n = output >= 0 ? read(output, bytes, sizeof(bytes)) : -1;

	if (n == 0) {
		close(output);
		output = -1;
	}
	if (n > 0 && c != NULL)
		deliver(c, bytes, (size_t)n, true);
	return n;
}

/* Takes what is in the pipe now, however fast a survivor adds to it. */
static void
pump_rest(struct command *c)
{
	int left = 0;
	ssize_t n;

	if (output >= 0 && ioctl(output, FIONREAD, &left) == 0)
		while (left > 0 && (n = pump(c)) > 0)
			left -= (int)n;
	deliver(c, "", 0, false);
}

/* Collects every child that has ended, and says whether the command has. */
static bool
collect(struct command *c)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == c->pid) {
			c->status = status;
			c->pid = 0;
		}
	return c->outlasts_shell ? pid < 0 : c->pid == 0;
}

/* Lets the processes clean up, and takes what they say meanwhile. */
static void
wind_down(struct command *c)
{
	int64_t deadline = monotonic_ms() + STOP_MS;

	family_signal(SIGTERM);
	while (family_reap() && monotonic_ms() < deadline) {
		await(deadline);
		pump(c);
	}
}

void
command_finish(struct command *c)
{
	int64_t deadline = c->timeout_ms > 0 ? monotonic_ms() + c->timeout_ms :
					       NEVER;
	bool exited = false;

	c->end = COMMAND_EXITED;
	while (c->end == COMMAND_EXITED && (!exited || output >= 0)) {
		int sig = await(deadline);

		if (sig == SIGCHLD && collect(c) && !exited) {
			exited = true;
			deadline = monotonic_ms() + GRACE_MS;
		}
		pump(c);
		if (sig == COMMAND_STOP_SIGNAL && !exited)
			c->end = COMMAND_STOPPED;
		if (monotonic_ms() < deadline)
			continue;
		if (exited)
			break;
		c->end = COMMAND_TIMED_OUT;
	}
	if (c->end == COMMAND_STOPPED)
		wind_down(c);
	c->survivors = c->end == COMMAND_EXITED ? family_reap() :
						  !family_kill();
	pump_rest(c);
}

int
command_run(struct command *c, struct error *err)
{
	if (command_start(c, err) < 0)
		return -1;
	command_finish(c);
	return 0;
}

void
command_linger(void)
{
	while (family_reap()) {
		await(NEVER);
		pump(NULL);
	}
}
