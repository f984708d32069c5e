/*
 * A child process makes the copy. Under root it is shut into the journal's
 * folder as that folder's owner. So any -wal or -shm file that SQLite makes is
 * one that journald can open, and a spoilt database gains it no rights.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "archive/interrupt.h"
#include "archive/layout.h"
#include "archive/snapshot.h"
#include "common/alloc.h"
#include "common/datadir.h"
#include "common/integrity.h"
#include "common/log.h"
#include "common/owner.h"

#define BUSY_MS 30000
#define USER_VERSION_OFFSET 60 /* in the header of SQLite's file format */

#define db_auto __attribute__((cleanup(db_closep))) sqlite3

struct job {
	int journal;
	const char *scratch;
	bool at_rest; /* no connection has the database open */
};

static void
db_closep(sqlite3 **db)
{
	sqlite3_close(*db);
}

static bool
is_at_rest(int journal)
{
	return faccessat(journal, DATADIR_DATABASE "-wal", F_OK, 0) < 0;
}

/* Without immutable, even a reader leaves -wal and -shm files. */
static const char *
database_uri(bool at_rest)
{
	return at_rest ? "file:" DATADIR_DATABASE "?immutable=1" :
			 DATADIR_DATABASE;
}

static int
unreadable(sqlite3 *db, struct error *err)
{
	return fail(err, ERR_STORAGE,
	    "cannot read the database: %s; if musterd cannot either, restore "
	    "an earlier backup",
	    sqlite3_errmsg(db));
}

static int
keep_verdict(void *arg, int count, char **values, char **names)
{
	char **verdict = arg;

	if (*verdict == NULL && values[0] != NULL)
		*verdict = xstrdup(values[0]);
	return 0;
}

/* Else a corrupt copy could replace the last good backup unnoticed. */
static int
check_pages(sqlite3 *db, struct error *err)
{
	char_auto *verdict = NULL;

	if (sqlite3_exec(db, "PRAGMA quick_check(1)", keep_verdict, &verdict,
		NULL) != SQLITE_OK ||
	    verdict == NULL)
		return unreadable(db, err);
	if (strcmp(verdict, "ok") != 0)
		return fail(err, ERR_STORAGE,
		    "the database is corrupt (%s); keep your earlier backups, "
		    "and restore one",
		    verdict);
	return 0;
}

static int
copy_pages(sqlite3 *to, sqlite3 *from, const char *scratch, struct error *err)
{
	sqlite3_backup *copy = sqlite3_backup_init(to, "main", from, "main");
	/* One step, as SQLite starts afresh if anyone commits between two. */
	int code = copy != NULL ? sqlite3_backup_step(copy, -1) : SQLITE_ERROR;

	sqlite3_backup_finish(copy);
	if (code == SQLITE_DONE)
		return 0;
	return fail(err, ERR_STORAGE,
	    "cannot copy the database: %s; %s needs room for all of it",
	    sqlite3_errstr(code), scratch);
}

/* SQLite opens by full path, which the owner may have no right to walk. */
static int
enter(int journal, struct error *err)
{
	if (fchdir(journal) < 0)
		return fail(
		    err, ERR_SYSTEM, "cannot enter the journal's folder: %m");
	/* A container may forbid it. SQLite then chowns what it makes. */
	if (geteuid() == 0 && chroot(".") < 0)
		log_info(
		    "reading the database as root, since chroot fails: %m");
	else if (owner_become(journal, err) < 0)
		return -1;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return 0;
}

static int
copy_database(const struct job *job, const char *path, struct error *err)
{
	db_auto *to = NULL;
	db_auto *from = NULL;

	if (sqlite3_open_v2(path, &to, SQLITE_OPEN_READWRITE, NULL) !=
		SQLITE_OK ||
	    sqlite3_exec(to,
		"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL,
		NULL, NULL) != SQLITE_OK)
		return fail(err, ERR_STORAGE, "cannot write in %s: %s",
		    job->scratch, sqlite3_errmsg(to));
	unlink(path);
	if (enter(job->journal, err) < 0)
		return -1;

	if (sqlite3_open_v2(database_uri(job->at_rest), &from,
		SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) != SQLITE_OK)
		return unreadable(from, err);
	sqlite3_busy_timeout(from, BUSY_MS);
	/* The check and the copy see the same commit. */
	if (sqlite3_exec(from, "PRAGMA temp_store = MEMORY; BEGIN", NULL, NULL,
		NULL) != SQLITE_OK)
		return unreadable(from, err);
	if (check_pages(from, err) < 0)
		return -1;
	return copy_pages(to, from, job->scratch, err);
}

/* The child's one write, if it makes any, is the reason for its failure. */
static int
await_child(pid_t pid, int reasons, struct error *err)
{
	char reason[1024] = "";
	int status = 0;

	if (interrupt_check(err) < 0 ||
	    read(reasons, reason, sizeof(reason) - 1) < 0)
		kill(pid, SIGKILL);
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		continue;
	if (interrupt_check(err) < 0)
		return -1;
	if (status == 0)
		return 0;
	return fail(err, ERR_STORAGE, "%s",
	    *reason ? reason : "the process that copied the database died");
}

static int
run_child(const struct job *job, const char *path, struct error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail(err, ERR_SYSTEM, "cannot make a pipe: %m");

	fd_auto reasons = ends[0];
	pid_t pid = fork();
	if (pid == 0) {
		if (copy_database(job, path, err) == 0)
			_exit(0);
		dprintf(ends[1], "%s", err->msg);
		_exit(1);
	}
	if (pid < 0)
		fail(err, ERR_SYSTEM, "cannot start a process: %m");
	close(ends[1]);
	return pid < 0 ? -1 : await_child(pid, reasons, err);
}

static int
attempt(const struct job *job, struct error *err)
{
	char_auto *path = xasprintf("%s/.muster-snapshot-XXXXXX", job->scratch);
	fd_auto fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return fail(err, ERR_STORAGE,
		    "cannot write in %s, where the database's copy goes: %m",
		    job->scratch);

	int result = run_child(job, path, err);
	unlink(path);
	return result < 0 ? -1 : fd_steal(&fd);
}

static struct timespec
changed_at(int journal)
{
	struct stat st = { 0 };

	fstatat(journal, DATADIR_DATABASE, &st, 0);
	return st.st_ctim;
}

int
snapshot_take(int journal, const char *scratch, struct error *err)
{
	struct timespec before = changed_at(journal);
	struct job job = { journal, scratch, is_at_rest(journal) };
	fd_auto fd = attempt(&job, err);
	struct timespec after = changed_at(journal);

	if (!job.at_rest || memcmp(&before, &after, sizeof(before)) == 0)
		return fd_steal(&fd);
	/* A server started under a copy that took no lock. */
	job.at_rest = false;
	return attempt(&job, err);
}

int
snapshot_schema_version(int snapshot)
{
	uint32_t version;

	if (pread(snapshot, &version, sizeof(version), USER_VERSION_OFFSET) !=
	    sizeof(version))
		return 0;
	return (int)be32toh(version);
}

int
snapshot_examine(const char *data_dir, struct error *err)
{
	char_auto *path = xasprintf("%s/" LAYOUT_JOURNAL, data_dir);
	fd_auto journal = open(
	    path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (journal < 0)
		return fail(err, ERR_SYSTEM, "cannot open %s: %m", path);
	if (enter(journal, err) < 0)
		return -1;
	return integrity_check(database_uri(is_at_rest(journal)), NULL, err);
}
