#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/siblings.h"
#include "common/alloc.h"
#include "common/buffer.h"
#include "common/log.h"
#include "common/text.h"

char *
sibling_path(const char *name, struct error *err)
{
	char_auto *self = realpath("/proc/self/exe", NULL);

	if (self != NULL)
		return xasprintf("%s/%s", dirname(dirname(self)), name);
	fail(err, ERR_SYSTEM,
	    "cannot find this program's own path: %m; mount /proc");
	return NULL;
}

static void __attribute__((noreturn))
become(const char **words, const struct stat *as, int output, int errors)
{
	error_auto err = { 0 };
	char *program = sibling_path(words[0], &err);

	dup2(output, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	if (program == NULL)
		fatal("%s", err.msg);
	if (as != NULL &&
	    (setgroups(0, NULL) < 0 || setgid(as->st_gid) < 0 ||
		setuid(as->st_uid) < 0))
		fatal("cannot become the data directory's owner: %m");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	words[0] = program;
	execv(program, (char *const *)words);
	fatal("cannot run %s: %m; install Muster again", program);
}

char *
sibling_run(const char **words, const struct stat *as, int *status)
{
	buffer_auto *output = evbuffer_new();
	int ends[2], how;

	*status = -1;
	fflush(NULL);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return xasprintf("cannot make a pipe: %m");

	fd_auto heard = ends[0];
	pid_t pid = fork();
	if (pid == 0)
		become(words, as, ends[1], ends[1]);
	close(ends[1]);
	if (pid < 0)
		return xasprintf("cannot start a process: %m");
	while (evbuffer_read(output, heard, -1) > 0)
		continue;
	if (waitpid(pid, &how, 0) == pid && WIFEXITED(how))
		*status = WEXITSTATUS(how);

	char_auto *text = buffer_string(output);
	return text_trim(text);
}

FILE *
sibling_open(const char **words, pid_t *pid, struct error *err)
{
	int ends[2];

	fflush(NULL);
	if (pipe2(ends, O_CLOEXEC) < 0) {
		fail(err, ERR_SYSTEM, "cannot make a pipe: %m");
		return NULL;
	}

	fd_auto heard = ends[0];
	fd_auto said = ends[1];
	if ((*pid = fork()) == 0)
		become(words, NULL, said, STDERR_FILENO);

	FILE *output = *pid > 0 ? fdopen(heard, "r") : NULL;
	if (output == NULL)
		fail(err, ERR_SYSTEM, "cannot start a process: %m");
	else
		fd_steal(&heard);
	return output;
}

const char *
sibling_last_line(const char *output)
{
	const char *end = strrchr(output, '\n');

	if (*output == '\0')
		return "the program that checks this died without a word";
	return end != NULL ? end + 1 : output;
}
