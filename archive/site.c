#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/interrupt.h"
#include "archive/layout.h"
#include "archive/names.h"
#include "archive/site.h"
#include "common/alloc.h"
#include "common/owner.h"

#define STAGE "restoring"
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Only for what an extraction made, which bounds the depth. */
static void
remove_tree(int dir, const char *name)
{
	if (unlinkat(dir, name, 0) == 0 || errno != EISDIR)
		return;

	fd_auto fd = openat(dir, name, FOLDER_FLAGS);
	names_auto names = { 0 };
	if (fd < 0 || fchmod(fd, 0700) < 0 || names_read(&names, fd) < 0)
		return;
	for (size_t i = 0; i < names.count; i++)
		remove_tree(fd, names.list[i]);
	unlinkat(dir, name, AT_REMOVEDIR);
}

static int
open_directory(struct site *s, struct error *err)
{
	char_auto *copy = xasprintf("%s/", s->path);
	int refusal = 0;

	for (char *slash = copy; (slash = strchr(slash + 1, '/')) != NULL;) {
		*slash = '\0';
		if (mkdir(copy, 0700) == 0)
			s->made = s->made ? s->made : xstrdup(copy);
		else if (errno != EEXIST && refusal == 0)
			refusal = errno;
		*slash = '/';
	}
	if ((s->dir = open(s->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0)
		return 0;
	return fail(err, ERR_SYSTEM,
	    "cannot create or open %s: %s; give another --data-dir", s->path,
	    strerror(refusal ? refusal : errno));
}

static void
remove_directory(const struct site *s)
{
	char_auto *copy = xstrdup(s->path);

	while (strlen(copy) >= strlen(s->made)) {
		char *slash = strrchr(copy, '/');

		rmdir(copy);
		*(slash != NULL ? slash : copy) = '\0';
	}
}

static int
cannot_write(const struct site *s, struct error *err)
{
	return fail(err, ERR_STORAGE,
	    "cannot write in %s: %m; mend that, or give another --data-dir",
	    s->path);
}

/* Without create, a missing lock is no failure. */
static int
take_lock(struct site *s, bool create, struct error *err)
{
	s->lock = openat(s->dir, DATADIR_LOCK,
	    O_RDWR | O_NOFOLLOW | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
	if (s->lock < 0)
		return errno == ENOENT && !create ? 0 : cannot_write(s, err);
	if (flock(s->lock, LOCK_EX | LOCK_NB) == 0) {
		s->made_lock = create;
		return 0;
	}
	if (errno != EWOULDBLOCK)
		return fail(err, ERR_SYSTEM, "cannot lock %s: %m", s->path);
	return fail(err, ERR_CONFLICT,
	    "a server or another restore is running on %s; give a new "
	    "directory with --data-dir, or stop it and move this one aside",
	    s->path);
}

/* A file system's root, and what a killed restore left, count as empty. */
static int
check_empty(const struct site *s, struct error *err)
{
	names_auto names = { 0 };

	if (names_read(&names, s->dir) < 0)
		return fail(err, ERR_SYSTEM, "cannot read %s: %m", s->path);
	for (size_t i = 0; i < names.count; i++)
		if (strcmp(names.list[i], DATADIR_LOCK) != 0 &&
		    strcmp(names.list[i], STAGE) != 0 &&
		    strcmp(names.list[i], "lost+found") != 0)
			return fail(err, ERR_CONFLICT,
			    "%s is not empty (it holds %s); give a new "
			    "directory with --data-dir, or move this one aside",
			    s->path, names.list[i]);
	return 0;
}

int
site_open(struct site *s, const char *path, struct error *err)
{
	s->path = path;
	if (open_directory(s, err) < 0 || owner_become(s->dir, err) < 0 ||
	    take_lock(s, false, err) < 0 || check_empty(s, err) < 0)
		return -1;
	/* Only a restore, which makes the lock first, leaves a stage. */
	if (s->lock >= 0)
		remove_tree(s->dir, STAGE);
	else if (take_lock(s, true, err) < 0 || check_empty(s, err) < 0)
		return -1;
	/* A musterd that starts meanwhile names this pid in its refusal. */
	if (ftruncate(s->lock, 0) == 0)
		dprintf(s->lock, "%d\n", getpid());
	if (mkdirat(s->dir, STAGE, 0700) < 0 ||
	    (s->stage = openat(s->dir, STAGE, FOLDER_FLAGS)) < 0)
		return cannot_write(s, err);
	return 0;
}

static int
move_parts(const struct site *s)
{
	for (const struct part *p = layout_parts; p->name != NULL; p++)
		if (renameat(s->stage, p->name, s->dir, p->name) < 0 &&
		    errno != ENOENT)
			return -1;
	return 0;
}

int
site_commit(struct site *s, struct error *err)
{
	/* One call, as a sync of each of a workspace's files takes minutes. */
	if (syncfs(s->stage) < 0)
		return cannot_write(s, err);
	if (interrupt_check(err) < 0)
		return -1;
	if (move_parts(s) == 0 && unlinkat(s->dir, STAGE, AT_REMOVEDIR) == 0 &&
	    fsync(s->dir) == 0) {
		s->committed = true;
		return 0;
	}
	cannot_write(s, err);
	for (const struct part *p = layout_parts; p->name != NULL; p++)
		remove_tree(s->dir, p->name);
	return -1;
}

void
site_close(struct site *s)
{
	if (!s->committed) {
		if (s->stage >= 0)
			remove_tree(s->dir, STAGE);
		if (s->made_lock)
			unlinkat(s->dir, DATADIR_LOCK, 0);
		if (s->made != NULL)
			remove_directory(s);
	}
	fd_closep(&s->stage);
	fd_closep(&s->lock);
	fd_closep(&s->dir);
	free(s->made);
}
