#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/log.h"
#include "common/owner.h"
#include "common/workspace.h"
#include "import/workspace.h"

/* No agent's id has a dot. */
#define STAGE ".import"

#define RUN(dir, in, out, ...) \
	start(dir, in, out, (const char *[]){ __VA_ARGS__, NULL })

static pid_t
start(int dir, int in, int out, const char **words)
{
	pid_t pid = fork();

	if (pid != 0)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (fchdir(dir) == 0 && dup2(in, STDIN_FILENO) >= 0 &&
	    dup2(out, STDOUT_FILENO) >= 0)
		execvpe(words[0], (char *const *)words, (char *[]){ NULL });
	fatal("cannot run %s: %m", words[0]);
}

static bool
succeeds(pid_t pid)
{
	int how;

	return pid > 0 && waitpid(pid, &how, 0) == pid && how == 0;
}

/* rm cannot empty a folder that is read-only, as Go's modules are. */
static void
remove_stage(int workspaces)
{
	if (faccessat(workspaces, STAGE, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	succeeds(RUN(workspaces, 0, 1, "chmod", "-R", "u+rwX", STAGE));
	succeeds(RUN(workspaces, 0, 1, "rm", "-rf", STAGE));
}

static int
unpack(int workspaces, int *stream, pid_t packer, const char *agent,
    struct error *err)
{
	if (unlinkat(workspaces, agent, AT_REMOVEDIR) < 0 && errno != ENOENT)
		return fail(err, errno == ENOTEMPTY ? ERR_CONFLICT : ERR_SYSTEM,
		    "cannot replace the agent's workspace: %m");
	if (mkdirat(workspaces, STAGE, 0700) < 0)
		return fail(err, ERR_STORAGE, "cannot make a folder: %m");

	bool unpacked = succeeds(RUN(workspaces, *stream, 1, "tar", "-xf", "-",
	    "-C", STAGE, "--no-same-owner", "--no-same-permissions",
	    "--no-overwrite-dir", "--warning=no-timestamp"));
	close(fd_steal(stream));
	if (!succeeds(packer) || !unpacked)
		return fail(err, ERR_STORAGE, "its files were not copied");
	if (syncfs(workspaces) < 0 ||
	    renameat(workspaces, STAGE, workspaces, agent) < 0)
		return fail(err, ERR_STORAGE, "cannot put it in place: %m");
	return 0;
}

/* One tar reads with the caller's rights, and one writes with the owner's. */
int
workspace_install(
    int data_dir, const char *folder, const char *agent, struct error *err)
{
	fd_auto source = open(folder, O_DIRECTORY | O_CLOEXEC);
	int ends[2];

	if (*agent == '\0' || strpbrk(agent, "./") != NULL)
		return fail(err, ERR_INVALID, "that is not an agent's id");
	if (source < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, ERR_SYSTEM, "cannot read %s: %m", folder);

	fd_auto stream = ends[0];
	pid_t packer = RUN(source, 0, ends[1], "tar", "-cSf", "-",
	    "--warning=no-file-ignored", ".");
	close(ends[1]);
	if (owner_become(data_dir, err) < 0)
		return -1;
	/* A change of user undoes the tie to muster(1). */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	umask(022);
	mkdirat(data_dir, WORKSPACES, 0711);

	fd_auto workspaces = openat(
	    data_dir, WORKSPACES, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (workspaces < 0 || flock(workspaces, LOCK_EX) < 0)
		return fail(err, ERR_SYSTEM,
		    "cannot open the data directory's folder " WORKSPACES
		    ": %m");
	remove_stage(workspaces);

	int result = unpack(workspaces, &stream, packer, agent, err);
	remove_stage(workspaces);
	return result;
}
