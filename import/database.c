#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/alloc.h"
#include "import/database.h"
#include "import/home.h"

#define LOG HOME_DATABASE "-wal"
#define COPY_STEP (1 << 30)

static sqlite3 *db;
static struct error trouble;

static int
copy(const char *name, int folder, const char *shown, struct error *err)
{
	fd_auto from = home_file(name, err);

	if (from < 0)
		return err->code == ERR_NOT_FOUND ? 0 : -1;

	fd_auto to = openat(
	    folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t n = -1;
	while (to >= 0 && (n = sendfile(to, from, NULL, COPY_STEP)) > 0)
		continue;
	if (n < 0)
		return fail(err, ERR_STORAGE,
		    "cannot copy %s to %s: %m; set TMPDIR to a folder with "
		    "room",
		    name, shown);
	return 0;
}

static char *
state_of_source(void)
{
	struct stat main = { 0 }, log = { 0 };

	fstatat(home_data, HOME_DATABASE, &main, 0);
	fstatat(home_data, LOG, &log, 0);
	return xasprintf("%jd.%ld %jd.%ld %jd", (intmax_t)main.st_mtim.tv_sec,
	    main.st_mtim.tv_nsec, (intmax_t)log.st_mtim.tv_sec,
	    log.st_mtim.tv_nsec, (intmax_t)log.st_size);
}

/* An exclusive lock keeps the log's index in memory, and its files open. */
static int
open_copy(int folder, const char *folder_path, struct error *err)
{
	char_auto *path = xasprintf("%s/" HOME_DATABASE, folder_path);
	char_auto *before = state_of_source();

	if (copy(HOME_DATABASE, folder, folder_path, err) < 0 ||
	    copy(LOG, folder, folder_path, err) < 0)
		return -1;

	char_auto *after = state_of_source();
	if (strcmp(before, after) != 0)
		return fail(err, ERR_BUSY,
		    "it changed while it was read; stop Dash first");
	if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL) !=
		SQLITE_OK ||
	    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL) !=
		SQLITE_OK ||
	    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL) !=
		SQLITE_OK ||
	    sqlite3_exec(db,
		"PRAGMA locking_mode = EXCLUSIVE; PRAGMA trusted_schema = OFF;"
		" SELECT count(*) FROM sqlite_schema",
		NULL, NULL, NULL) != SQLITE_OK) {
		fail(err, ERR_INVALID, "%s", sqlite3_errmsg(db));
		database_close();
		return -1;
	}
	/* Until its first checkpoint, even the tables are in the log. */
	if (sqlite3_table_column_metadata(db, NULL, "agent_stream_events", NULL,
		NULL, NULL, NULL, NULL, NULL) != SQLITE_OK) {
		database_close();
		return fail(err, ERR_INVALID,
		    "it has no journal; if this is a copy, take " LOG " too");
	}
	return 0;
}

int
database_open(struct error *err)
{
	const char *temporary = getenv("TMPDIR") ?: "";
	char_auto *path = xasprintf(
	    "%s/muster-import-XXXXXX", *temporary ? temporary : "/tmp");
	sigset_t all, before;
	int result = -1;

	if (!home_has(HOME_DATABASE))
		return 0;
	/* An interrupt waits until it would leave no copy behind. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (mkdtemp(path) == NULL)
		fail(err, ERR_STORAGE, "cannot make %s: %m; set TMPDIR", path);
	else {
		fd_auto folder = open(path, O_DIRECTORY | O_CLOEXEC);

		result = open_copy(folder, path, err);
		unlinkat(folder, HOME_DATABASE, 0);
		unlinkat(folder, LOG, 0);
		rmdir(path);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

void
database_close(void)
{
	sqlite3_close(db);
	db = NULL;
}

static void
note_trouble(void)
{
	if (trouble.code == ERR_NONE)
		fail(&trouble, ERR_INVALID, HOME_DATABASE ": %s",
		    sqlite3_errmsg(db));
}

sqlite3_stmt *
query(const char *sql, ...)
{
	sqlite3_stmt *q = NULL;
	const char *value;
	va_list ap;

	if (db == NULL)
		return NULL;

	int result = sqlite3_prepare_v2(db, sql, -1, &q, NULL);
	if (result != SQLITE_OK) {
		if (strncmp(sqlite3_errmsg(db), "no such ", 8) != 0)
			note_trouble();
		return NULL;
	}
	va_start(ap, sql);
	for (int i = 1; (value = va_arg(ap, const char *)) != NULL; i++)
		sqlite3_bind_text(q, i, value, -1, SQLITE_TRANSIENT);
	va_end(ap);
	return q;
}

void
query_free(sqlite3_stmt **q)
{
	sqlite3_finalize(*q);
}

static json_t *
column(sqlite3_stmt *q, int i)
{
	if (sqlite3_column_type(q, i) == SQLITE_INTEGER)
		return json_integer(sqlite3_column_int64(q, i));

	const char *text = (const char *)sqlite3_column_text(q, i);
	return json_clean_string(
	    text ?: "", (size_t)sqlite3_column_bytes(q, i));
}

bool
query_next(sqlite3_stmt *q, json_t **row)
{
	int result = q != NULL ? sqlite3_step(q) : SQLITE_DONE;

	json_decref(*row);
	*row = NULL;
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		note_trouble();
	if (result != SQLITE_ROW)
		return false;
	*row = json_object();
	for (int i = 0; i < sqlite3_column_count(q); i++)
		if (sqlite3_column_type(q, i) != SQLITE_NULL)
			json_object_set_new(
			    *row, sqlite3_column_name(q, i), column(q, i));
	return true;
}

int
database_collect(struct error *err)
{
	if (trouble.code == ERR_NONE)
		return 0;
	fail(err, trouble.code, "%s", trouble.msg);
	error_clear(&trouble);
	return -1;
}
