#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/control.h"
#include "common/engine_settings.h"
#include "common/log.h"
#include "common/places.h"
#include "common/workspace.h"
#include "supervisor/account.h"
#include "supervisor/bwrap.h"
#include "supervisor/cgroup.h"
#include "supervisor/config.h"
#include "supervisor/filter.h"
#include "supervisor/launch.h"
#include "supervisor/listeners.h"
#include "supervisor/profile.h"
#include "supervisor/programs.h"
#include "supervisor/state.h"
#include "supervisor/systemd.h"

#define FOLDERS_MAX (4 + MOUNTS_MAX + SKILL_FOLDERS_MAX)

/* A toolbox works in the first folder, and a daemon if that is writable. */
struct folders {
	struct folder list[FOLDERS_MAX];
	size_t count;
};

static void
folders_close(struct folders *f)
{
	for (size_t i = 0; i < f->count; i++) {
		close(f->list[i].fd);
		free(f->list[i].inside);
	}
}

/* Where a child sees a part of the data directory. */
static char *
inside_path(const char *path, const char *name)
{
	return config.sandbox ? xasprintf(SANDBOX_ROOT "/%s", name) :
				xasprintf("%s/%s", state.path, path);
}

char *
launch_state_path(const char *folder)
{
	return inside_path(folder, folder);
}

static int
add_folder_take(struct folders *f, const char *path, char *inside,
    bool writable, struct error *err)
{
	int fd = state_open_folder(path, err);

	if (fd < 0) {
		free(inside);
		return -1;
	}
	f->list[f->count++] = (struct folder){ fd, inside, writable };
	return 0;
}

static int
add_state(struct folders *f, const char *path, bool writable, struct error *err)
{
	return add_folder_take(f, path, inside_path(path, path), writable, err);
}

static int
add_mount(struct folders *f, const char *text, bool writable, struct error *err)
{
	bool read_only;
	char_auto *path = mount_check(text, state.path, &read_only, err);

	if (path == NULL)
		return -1;
	if (f->count == FOLDERS_MAX)
		return fail(err, ERR_INVALID, "there are too many mounts");

	/* A default workspace is made by the first toolbox that needs it. */
	char_auto *workspaces = xasprintf("%s/" WORKSPACES, state.path);
	int fd = path_within(path, workspaces) ? state_open_folder(path, err) :
						 state_open_existing(path, err);
	if (fd < 0)
		return -1;
	f->list[f->count++] = (struct folder){ fd, char_steal(&path),
		writable && !read_only };
	return 0;
}

/* The survey reports those that it then lacks. */
static void
add_surveyed(struct folders *f, const struct launch *l, const char *workspace)
{
	error_auto err = { 0 };

	for (const char *p = NULL; (p = control_next(l->grants, "skills", p));)
		if (!path_within(p, workspace))
			add_mount(f, p, false, &err);
	if (*control_get(l->grants, "definitions") != '\0')
		add_mount(
		    f, control_get(l->grants, "definitions"), false, &err);
}

static int
add_engine(struct folders *f, const struct launch *l, struct error *err)
{
	const char *name = control_get(l->grants, "engine");
	char_auto *path = xasprintf(ENGINES "/%s", name);

	if (*name == '\0')
		return 0;
	return add_folder_take(f, path, inside_path(path, "engine"),
	    control_number(l->grants, "installs") != 0, err);
}

/* An empty directory in place of a project would hide that it is gone. */
static int
check_project(const struct launch *l, const char *path, struct error *err)
{
	if (control_number(l->grants, "project") == 0 ||
	    access(path, F_OK) == 0 || errno != ENOENT)
		return 0;
	return fail(err, ERR_NOT_FOUND,
	    "the project's directory %s is gone; put it back, or name another "
	    "with `muster project edit`",
	    path);
}

static int
open_granted(struct folders *f, const struct launch *l, struct error *err)
{
	bool writable = control_number(l->grants, "read_only") == 0;
	const char *login = control_get(l->grants, "login");
	char_auto *home = *login != '\0' ?
	    xasprintf("homes/" ENGINE_HOME "%s", login) :
	    xasprintf("homes/%s%s", l->agent, control_get(l->grants, "home"));
	char_auto *workspace = workspace_check(
	    control_get(l->grants, "workspace"), state.path, err);

	if (workspace == NULL || check_project(l, workspace, err) < 0 ||
	    add_folder_take(f, workspace, xstrdup(workspace), writable, err) <
		0 ||
	    add_folder_take(f, home, inside_path(home, "home"), true, err) <
		0 ||
	    add_engine(f, l, err) < 0)
		return -1;
	for (const char *m = NULL; (m = control_next(l->grants, "mount", m));)
		if (add_mount(f, m, writable, err) < 0)
			return -1;
	add_surveyed(f, l, workspace);
	return 0;
}

static int
open_folders(struct folders *f, const struct launch *l, struct error *err)
{
	const struct profile *p = &profiles[l->role];

	if (p->tools)
		return open_granted(f, l, err);
	if ((p->folder != NULL && add_state(f, p->folder, true, err) < 0) ||
	    (p->journal && add_state(f, STATE_JOURNAL_RUN, false, err) < 0) ||
	    (p->definitions && add_state(f, DEFINITIONS, true, err) < 0) ||
	    (p->engines && add_state(f, ENGINES, false, err) < 0) ||
	    (p->logs && add_state(f, STATE_LOGS, false, err) < 0) ||
	    (p->egress && add_state(f, STATE_EGRESS_RUN, false, err) < 0))
		return -1;
	return 0;
}

static char **
environment(const struct launch *l, const struct folders *f)
{
	static char *env[6];

	if (profiles[l->role].tools) {
		env[0] = xasprintf("HOME=%s", f->list[1].inside);
		env[1] = xasprintf("USER=%s", account.name);
		env[2] = "PATH=" TOOL_PATH;
		env[3] = "LANG=C.UTF-8";
		env[4] = "TERM=dumb";
	}
	return env;
}

static int
lowest_from(int from, const int *fds, size_t count)
{
	int lowest = INT_MAX;

	for (size_t i = 0; i < count; i++)
		if (fds[i] >= from && fds[i] < lowest)
			lowest = fds[i];
	return lowest;
}

/*
 * A child is forked with all of the supervisor's descriptors, which may leave
 * it too few to set up its sandbox. It keeps these, and the filters.
 */
static void
close_all_but(const int *fds, size_t count)
{
	for (int kept = STDERR_FILENO; kept < INT_MAX;) {
		int from = kept + 1;

		kept = MIN(lowest_from(from, fds, count),
		    lowest_from(from, filter_fds, FILTER_COUNT));
		if (kept > from)
			close_range(from, kept - 1, 0);
	}
}

/* Makes fds[i] descriptor i, and lets no other survive an exec. */
static void
place_descriptors(int *fds, int count)
{
	for (int i = 0; i < count; i++)
		if (fds[i] >= 0 &&
		    (fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, count)) < 0)
			fatal("cannot pass on a descriptor: %m");
	if (close_range(0, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
		fatal("close_range: %m");
	for (int i = 0; i < count; i++)
		if (fds[i] >= 0 && dup2(fds[i], i) < 0)
			fatal("cannot pass on a descriptor: %m");
}

static enum filter
choose_filter(const struct profile *p, bool mapped)
{
	if (p->tools)
		return mapped ? FILTER_MAPPED : FILTER_BASE;
	return p->network ? FILTER_BASE : FILTER_LOCAL;
}

static void
reset_signals(void)
{
	sigset_t none;

	for (int sig = 1; sig < NSIG; sig++)
		signal(sig, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static void __attribute__((noreturn)) exec_bare(const struct profile *p,
    const char *name, const struct folders *f, char **env)
{
	const char *dir = f->count > 0 && (p->tools || f->list[0].writable) ?
	    f->list[0].inside :
	    "/";

	for (size_t i = 0; i < f->count; i++)
		if (access(f->list[i].inside, X_OK) < 0)
			fatal(
			    "user %s cannot reach %s: %m; without a sandbox, "
			    "every directory above it must let that user pass",
			    account.name, f->list[i].inside);
	if (chdir(dir) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
		fexecve(
		    CHILD_FD_PROGRAM, (char *[]){ (char *)name, NULL }, env);
	fatal("cannot run %s: %m", name);
}

static void __attribute__((noreturn)) become_child(
    const struct launch *l, struct folders *f, int control, int log, int key)
{
	const struct profile *p = &profiles[l->role];
	const char *name = xasprintf("muster-%s", role_name(l->role));
	int fds[BWRAP_FD_FOLDERS + FOLDERS_MAX] = {
		[STDOUT_FILENO] = log,
		[STDERR_FILENO] = log,
		[CHILD_FD_CONTROL] = control,
		[CHILD_FD_LISTENER] = listeners[l->role],
		[CHILD_FD_PROGRAM] = program_fds[l->role],
		[CHILD_FD_WEB] = p->tools ? program_web_fd : key,
	};
	struct error err = { 0 };
	int mapped = 0;

	dup2(log, STDERR_FILENO);
	log_init(NULL, false);
	if (p->tools && cgroup_join(l->agent, l->instance, &err) < 0)
		fatal("%s", err.msg);
	for (size_t i = 0; i < f->count; i++)
		fds[BWRAP_FD_FOLDERS + i] = f->list[i].fd;
	close_all_but(fds, nitems(fds));
	fds[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	/* Ctrl-C at the server's terminal is for the supervisor alone. */
	setsid();
	umask(p->tools ? 022 : 077);
	if (config.sandbox && account.foreign &&
	    (mapped = stage_folders(f->list, f->count, &err)) < 0)
		fatal("%s", err.msg);
	if (config.sandbox) {
		fds[BWRAP_FD_FILTER] = filter_open(choose_filter(p, mapped));
		for (size_t i = 0; i < f->count; i++)
			fds[BWRAP_FD_FOLDERS + i] = f->list[i].fd;
	}
	place_descriptors(fds,
	    config.sandbox ? BWRAP_FD_FOLDERS + (int)f->count :
			     BWRAP_FD_FILTER);
	if (account_enter(&err) < 0)
		fatal("%s", err.msg);
	if (config.sandbox)
		bwrap_exec(p, name, f->list, f->count, environment(l, f));
	/* A toolbox outlives us for long enough to end what it started. */
	prctl(PR_SET_PDEATHSIG, p->tools ? SIGCONT : SIGKILL);
	exec_bare(p, name, f, environment(l, f));
}

pid_t
launch_fork(void)
{
	sigset_t all, before;

	/* Until its handlers are reset, the child would pass signals to us. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);

	pid_t pid = fork();
	if (pid == 0) {
		log_copy_to(NULL);
		reset_signals();
	} else
		sigprocmask(SIG_SETMASK, &before, NULL);
	return pid;
}

int
launch(const struct launch *l, struct launched *made, struct error *err)
{
	struct folders f __attribute__((cleanup(folders_close))) = { 0 };
	int pair[2] = { -1, -1 }, pipe[2] = { -1, -1 }, on = 1;
	bool paired = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0,
			  pair) == 0 &&
	    setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) ==
		0 &&
	    pipe2(pipe, O_CLOEXEC) == 0;
	fd_auto control = pair[0];
	fd_auto its_control = pair[1];
	fd_auto log = pipe[0];
	fd_auto its_log = pipe[1];
	fd_auto key = profiles[l->role].vault_key ? systemd_open_key(err) : -1;

	if (err->code != ERR_NONE || (paired && open_folders(&f, l, err) < 0))
		return -1;

	pid_t pid = paired ? launch_fork() : -1;
	if (pid == 0)
		become_child(l, &f, its_control, its_log, key);
	if (pid < 0)
		return fail(err, ERR_UNAVAILABLE, "cannot start a process: %m");
	*made = (struct launched){ pid, fd_steal(&control), fd_steal(&log) };
	return 0;
}

static int
prepare_bare(struct error *err)
{
	char_auto *folder = launch_state_path(STATE_JOURNAL_RUN);
	char_auto *longest = xasprintf("%s/socket", folder);

	if (strlen(longest) >= sizeof(((struct sockaddr_un *)NULL)->sun_path))
		return fail(err, ERR_INVALID,
		    "%s is too long for a socket; without a sandbox the data "
		    "directory needs a shorter path",
		    longest);
	if (account.foreign && fchmod(state.dir, 0711) < 0)
		return fail(err, ERR_SYSTEM, "cannot let user %s into %s: %m",
		    account.name, state.path);
	log_info("the sandbox is off: tools can reach keys, the journal and "
		 "the network");
	return 0;
}

int
launch_init(struct error *err)
{
	return config.sandbox ? filters_compile(err) : prepare_bare(err);
}
