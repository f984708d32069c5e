#include <errno.h>
#include <pthread.h>

#include "common/sql.h"
#include "journald/checkpoint.h"

/* In pages of the log. */
#define COPY_EVERY 4000
#define RESTART_AT 32000

static pthread_t copier;
static bool copying;
static int copied_to;

/* A failure, such as a full disk, leaves the pages for the next attempt. */
static void *
copy_log(void *path)
{
	sqlite3 *own = NULL;

	if (sqlite3_open_v2(path, &own, SQLITE_OPEN_READWRITE, NULL) ==
	    SQLITE_OK)
		sqlite3_exec(own, "PRAGMA wal_checkpoint", NULL, NULL, NULL);
	sqlite3_close(own);
	return NULL;
}

/*
 * The log starts over only if a commit finds all of it copied, which a thread
 * alone never achieves under steady writes. So the last pages are copied here.
 */
static int
committed(void *arg, sqlite3 *db, const char *name, int pages)
{
	if (pages < copied_to)
		copied_to = 0;
	if (pages < RESTART_AT && pages - copied_to < COPY_EVERY)
		return SQLITE_OK;
	if (copying && pthread_tryjoin_np(copier, NULL) == EBUSY)
		return SQLITE_OK;

	/* What came during the last copy may be too much to wait for. */
	copying = pages - copied_to >= COPY_EVERY && pages < 2 * RESTART_AT &&
	    pthread_create(&copier, NULL, copy_log,
		(char *)sqlite3_db_filename(db, name)) == 0;
	copied_to = pages;
	if (!copying)
		sqlite3_wal_checkpoint(db, name);
	return SQLITE_OK;
}

void
checkpoints_start(void)
{
	sqlite3_wal_hook(sql_connection(), committed, NULL);
}

void
checkpoints_finish(void)
{
	if (copying)
		pthread_join(copier, NULL);
	copying = false;
}

void
checkpoint_and_shrink(void)
{
	checkpoints_finish();
	sql_shrink();
}
