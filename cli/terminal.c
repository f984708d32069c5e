#include <errno.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/terminal.h"
#include "common/alloc.h"

/* What each mode writes as it takes the terminal, and as it gives it back. */
static const struct sequences {
	const char *on, *off;
} sequences[] = {
	[TERMINAL_SECRET] = { "", "" },
	[TERMINAL_KEYS] = { "\033[?2004h", "\033[?2004l" },
	[TERMINAL_SCREEN] = { "\033[?1049h\033[?25l", "\033[?25h\033[?1049l" },
	[TERMINAL_RAW] = { "", "\033[?2004l\033[?25h\033[m" },
};

static void on_leave(int);
static void on_disturbance(int);

static const struct {
	int number;
	void (*handler)(int);
} signals[] = {
	{ SIGHUP, on_leave },
	{ SIGINT, on_leave },
	{ SIGQUIT, on_leave },
	{ SIGTERM, on_leave },
	{ SIGTSTP, on_leave },
	{ SIGCONT, on_disturbance },
	{ SIGWINCH, on_disturbance },
};

static struct sigaction previous[nitems(signals)];
static struct termios original, ours;
static const struct sequences *current = sequences;
static bool styled;
static volatile sig_atomic_t disturbed;

/* In the background, the terminal and its settings are the shell's. */
static void
apply(const struct termios *settings, const char *sequence)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	if (foreground > 0 && foreground != getpgrp())
		return;
	tcsetattr(STDIN_FILENO, TCSANOW, settings);
	if (styled && write(STDOUT_FILENO, sequence, strlen(sequence)) < 0)
		styled = false;
}

void
terminal_retake(void)
{
	apply(&ours, current->on);
}

/* Takes the signal's default action; only a suspension comes back. */
static void
on_leave(int number)
{
	struct sigaction standard = { .sa_handler = SIG_DFL }, this;
	int saved = errno;

	apply(&original, current->off);
	sigaction(number, &standard, &this);
	raise(number);
	sigaction(number, &this, NULL);
	terminal_retake();
	errno = saved;
}

static void
on_disturbance(int number)
{
	int saved = errno;

	if (number == SIGCONT)
		terminal_retake();
	disturbed = true;
	errno = saved;
}

bool
terminal_disturbed(void)
{
	bool was = disturbed;

	disturbed = false;
	return was;
}

void
terminal_take(enum terminal_mode mode)
{
	tcgetattr(STDIN_FILENO, &original);
	ours = original;
	ours.c_lflag &= ~(tcflag_t)ECHO;
	if (mode != TERMINAL_SECRET) {
		ours.c_lflag &= ~(tcflag_t)(ICANON | IEXTEN);
		ours.c_cc[VMIN] = 1;
		ours.c_cc[VTIME] = 0;
		styled = output_styled();
	}
	if (mode == TERMINAL_KEYS)
		ours.c_cc[VINTR] = _POSIX_VDISABLE;
	if (mode == TERMINAL_RAW)
		cfmakeraw(&ours);
	current = &sequences[mode];
	for (size_t i = 0; i < nitems(signals); i++) {
		struct sigaction action = {
			.sa_handler = signals[i].handler,
			.sa_flags = SA_RESTART | SA_NODEFER,
		};

		sigaction(signals[i].number, &action, &previous[i]);
	}
	terminal_retake();
}

void
terminal_release(void)
{
	apply(&original, current->off);
	styled = false;
	for (size_t i = 0; i < nitems(signals); i++)
		sigaction(signals[i].number, &previous[i], NULL);
}
