#include <stdlib.h>
#include <string.h>

#include "common/alloc.h"
#include "common/clock.h"
#include "common/sql.h"

#define BUSY_MS 5000
#define CACHE_SLOTS 2048 /* well above the number of statements */

static sqlite3 *db;
static struct error failure;

static struct cached {
	const char *sql;
	sqlite3_stmt *statement;
} cache[CACHE_SLOTS];

static void
remember(int code)
{
	bool ours = code == SQLITE_CONSTRAINT || code == SQLITE_ERROR ||
	    code == SQLITE_MISMATCH || code == SQLITE_TOOBIG;

	if (failure.code == ERR_NONE)
		fail(&failure, ours ? ERR_SYSTEM : ERR_STORAGE, "%s",
		    sqlite3_errmsg(db));
}

int
sql_open(const char *path, bool writable, struct error *err)
{
	/* Its statistics cost a lock on every allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);

	int code = sqlite3_open_v2(path, &db,
	    SQLITE_OPEN_NOMUTEX |
		(writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE :
			    SQLITE_OPEN_READONLY),
	    NULL);

	if (code != SQLITE_OK)
		remember(code);
	else
		sqlite3_busy_timeout(db, BUSY_MS);
	return sql_collect(err);
}

void
sql_close(void)
{
	for (size_t i = 0; i < CACHE_SLOTS; i++)
		sqlite3_finalize(cache[i].statement);
	memset(cache, 0, sizeof(cache));
	sqlite3_close(db);
	db = NULL;
}

sqlite3 *
sql_connection(void)
{
	return db;
}

void
sql_shrink(void)
{
	sqlite3_busy_timeout(db, 0);
	sqlite3_wal_checkpoint_v2(
	    db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	sqlite3_busy_timeout(db, BUSY_MS);
}

int
sql_collect(struct error *err)
{
	if (failure.code == ERR_NONE)
		return 0;
	fail(err, failure.code, "%s", failure.msg);
	error_clear(&failure);
	return -1;
}

static sqlite3_stmt *
prepare(const char *sql)
{
	size_t slot = (uintptr_t)sql % CACHE_SLOTS;

	while (cache[slot].sql != NULL && cache[slot].sql != sql)
		slot = (slot + 1) % CACHE_SLOTS;
	if (cache[slot].sql == NULL) {
		int code = sqlite3_prepare_v3(db, sql, -1,
		    SQLITE_PREPARE_PERSISTENT, &cache[slot].statement, NULL);

		if (code != SQLITE_OK)
			remember(code);
		else
			cache[slot].sql = sql;
	}
	return cache[slot].statement;
}

static void
bind_part(sqlite3_stmt *q, int index, const struct part *p)
{
	if (p->blob)
		sqlite3_bind_text(
		    q, index + 1, p->data, (int)p->size, SQLITE_STATIC);
	else
		sqlite3_bind_blob(
		    q, index, p->data, (int)p->size, SQLITE_STATIC);
}

static sqlite3_stmt *
bind_values(sqlite3_stmt *q, const char *types, va_list ap)
{
	for (int index = 1; q != NULL && *types != '\0'; index++, types++)
		if (*types == 's')
			sqlite3_bind_text(q, index, va_arg(ap, const char *),
			    -1, SQLITE_STATIC);
		else if (*types == 'i')
			sqlite3_bind_int64(q, index, va_arg(ap, int64_t));
		else if (*types == 'b')
			sqlite3_bind_int(q, index, va_arg(ap, int));
		else
			bind_part(q, index++, va_arg(ap, const struct part *));
	return q;
}

#define BIND_ARGUMENTS(q, sql, types)                       \
	do {                                                \
		va_list ap;                                 \
		va_start(ap, types);                        \
		(q) = bind_values(prepare(sql), types, ap); \
		va_end(ap);                                 \
	} while (0)

sqlite3_stmt *
sql_bind(const char *sql, const char *types, ...)
{
	sqlite3_stmt *q;

	BIND_ARGUMENTS(q, sql, types);
	return q;
}

sqlite3_stmt *
sql_bind_once(const char *sql, const char *types, ...)
{
	sqlite3_stmt *q = NULL;
	int code = sqlite3_prepare_v2(db, sql, -1, &q, NULL);
	va_list ap;

	if (code != SQLITE_OK)
		remember(code);
	va_start(ap, types);
	bind_values(q, types, ap);
	va_end(ap);
	return q;
}

void
sql_finalizep(sqlite3_stmt **qp)
{
	sqlite3_finalize(*qp);
}

bool
sql_row(sqlite3_stmt *q)
{
	if (failure.code != ERR_NONE)
		return false;

	int code = sqlite3_step(q);
	if (code != SQLITE_ROW && code != SQLITE_DONE)
		remember(code);
	return code == SQLITE_ROW;
}

void
sql_resetp(sqlite3_stmt **qp)
{
	if (*qp == NULL)
		return;
	sqlite3_reset(*qp);
	sqlite3_clear_bindings(*qp);
}

int
sql_run(const char *sql, const char *types, ...)
{
	stmt_auto *q = NULL;

	BIND_ARGUMENTS(q, sql, types);
	while (sql_row(q))
		continue;
	return failure.code == ERR_NONE ? sqlite3_changes(db) : 0;
}

int64_t
sql_number(const char *sql, const char *types, ...)
{
	stmt_auto *q = NULL;

	BIND_ARGUMENTS(q, sql, types);
	return sql_row(q) ? sqlite3_column_int64(q, 0) : 0;
}

char *
sql_string(const char *sql, const char *types, ...)
{
	stmt_auto *q = NULL;

	BIND_ARGUMENTS(q, sql, types);
	return sql_row(q) && sql_text(q, 0) ? xstrdup(sql_text(q, 0)) : NULL;
}

void
sql_script(const char *sql)
{
	int code = SQLITE_OK;

	if (failure.code == ERR_NONE)
		code = sqlite3_exec(db, sql, NULL, NULL, NULL);
	if (code != SQLITE_OK)
		remember(code);
}

const char *
sql_text(sqlite3_stmt *q, int column)
{
	return (const char *)sqlite3_column_text(q, column);
}

struct part
sql_part(sqlite3_stmt *q, int column)
{
	bool blob = sqlite3_column_type(q, column + 1) != SQLITE_NULL;
	const char *data = sqlite3_column_blob(q, column + blob);

	return (struct part){ data,
		(size_t)sqlite3_column_bytes(q, column + blob), blob };
}

json_t *
sql_json(sqlite3_stmt *q, int column)
{
	return json_loads(sql_text(q, column), 0, NULL);
}

static json_t *
column_json(sqlite3_stmt *q, int column, const char *name)
{
	size_t length = strlen(name);

	if (sqlite3_column_type(q, column) == SQLITE_NULL)
		return json_null();
	if (sqlite3_column_type(q, column) != SQLITE_INTEGER)
		return json_string(sql_text(q, column));
	if (length > 2 && strcmp(name + length - 2, "At") == 0)
		return json_string(
		    timestamp_of(sqlite3_column_int64(q, column)).text);
	return json_integer(sqlite3_column_int64(q, column));
}

json_t *
sql_row_json(sqlite3_stmt *q)
{
	json_t *row = json_object();

	for (int i = 0; i < sqlite3_column_count(q); i++) {
		const char *name = sqlite3_column_name(q, i);

		json_object_set_new(row, name, column_json(q, i, name));
	}
	return row;
}
