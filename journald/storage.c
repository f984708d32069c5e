#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "common/child.h"
#include "common/clock.h"
#include "common/datadir.h"
#include "common/file.h"
#include "common/sql.h"
#include "journald/checkpoint.h"
#include "journald/examination.h"
#include "journald/schema.h"
#include "journald/storage.h"

/* Says that the database is as we closed it, which spares a start the check. */
#define SEAL_FILE "closed"
#define TRIAL_FILE "rehearsal.db"

#define PROGRESS_STEPS 100000
#define ALIVE_MS 500

static bool on_disk;

static int
keep_alive(void *arg)
{
	static int64_t said_at;

	if (monotonic_ms() - said_at > ALIVE_MS) {
		said_at = monotonic_ms();
		child_still_alive();
	}
	return 0;
}

/* Checking, copying and migrating a large file take longer than a hang. */
static int
open_for_long_work(const char *path, bool writable, struct error *err)
{
	if (sql_open(path, writable, err) < 0)
		return -1;
	sqlite3_progress_handler(
	    sql_connection(), PROGRESS_STEPS, keep_alive, NULL);
	return 0;
}

static char *
describe_file(void)
{
	struct stat st = { 0 };

	stat(DATADIR_DATABASE, &st);
	return xasprintf("%lld %lld.%09ld\n", (long long)st.st_size,
	    (long long)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
}

static bool
is_sealed(void)
{
	error_auto absent = { 0 };
	char_auto *seal = file_read(AT_FDCWD, SEAL_FILE, 128, NULL, &absent);
	char_auto *now = describe_file();

	return seal != NULL && strcmp(seal, now) == 0 &&
	    access(DATADIR_DATABASE "-wal", F_OK) < 0;
}

static int
refuse_corrupt(const char *finding, struct error *err)
{
	return fail(err, ERR_STORAGE,
	    "it is corrupt (%s); it was left as it is. Move the data directory "
	    "aside and use `muster restore`",
	    finding);
}

static int
check_pages(struct error *err)
{
	char_auto *verdict = sql_string("PRAGMA quick_check(1)", "");

	if (sql_collect(err) == 0 && strcmp(verdict, "ok") == 0)
		return 0;

	/* A finding follows a line that names the database. */
	const char *finding = verdict != NULL ? strrchr(verdict, '\n') : NULL;
	return refuse_corrupt(finding != NULL ? finding + 1 :
		verdict != NULL		      ? verdict :
						err->msg,
	    err);
}

/* SQLite would take it for a new database, and discard its log. */
static bool
was_emptied(void)
{
	struct stat file, log;

	return stat(DATADIR_DATABASE, &file) == 0 && file.st_size == 0 &&
	    (access(SEAL_FILE, F_OK) == 0 ||
		(stat(DATADIR_DATABASE "-wal", &log) == 0 && log.st_size > 0));
}

int
storage_open(bool check, struct error *err)
{
	if (was_emptied())
		return refuse_corrupt("the file is empty", err);
	check = check && !is_sealed();
	if (open_for_long_work(DATADIR_DATABASE, true, err) < 0 ||
	    (check && check_pages(err) < 0) ||
	    schema_prepare(DATADIR_DATABASE, err) < 0)
		return -1;
	sqlite3_progress_handler(sql_connection(), 0, NULL, NULL);
	checkpoints_start();
	on_disk = true;
	return 0;
}

static void
remove_trial(void)
{
	unlink(TRIAL_FILE);
	unlink(TRIAL_FILE "-wal");
	unlink(TRIAL_FILE "-shm");
}

static int
try_migration(struct error *err)
{
	if (open_for_long_work(DATADIR_DATABASE, false, err) < 0)
		return -1;

	int due = schema_is_outdated(err);
	if (due <= 0)
		return due;
	sql_run("VACUUM INTO ?", "s", TRIAL_FILE);
	if (sql_collect(err) < 0)
		return fail(err, err->code,
		    "cannot copy it to try its migration: %s", err->msg);
	sql_close();
	if (open_for_long_work(TRIAL_FILE, true, err) < 0)
		return -1;
	return schema_prepare(NULL, err);
}

int
storage_rehearse(struct error *err)
{
	remove_trial();

	int result = access(DATADIR_DATABASE, F_OK) == 0 ? try_migration(err) :
							   0;
	sql_close();
	remove_trial();
	if (result < 0 || sql_open(":memory:", true, err) < 0)
		return -1;
	return schema_prepare(NULL, err);
}

const char *
storage_identity(void)
{
	static char *identity;
	struct statx st = { 0 };

	statx(AT_FDCWD, DATADIR_DATABASE, 0, STATX_INO | STATX_BTIME, &st);
	free(identity);
	return identity = xasprintf("%llu %lld.%u", st.stx_ino,
		   st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
}

void
storage_close(void)
{
	error_auto ignored = { 0 };

	examination_stop();
	checkpoints_finish();
	sql_close();
	if (!on_disk)
		return;

	char_auto *seal = describe_file();
	file_replace(AT_FDCWD, SEAL_FILE, seal, strlen(seal), &ignored);
}
