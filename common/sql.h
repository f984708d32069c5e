/*
 * The process's one database connection.
 *
 * A failure is remembered, and until it is collected every statement does
 * nothing and finds no rows. So callers need no check after each one: the
 * transaction that ran them checks once, and rolls back.
 */
#ifndef COMMON_SQL_H
#define COMMON_SQL_H

#include <jansson.h>
#include <sqlite3.h>
#include <stdbool.h>

#include "common/record.h"

#define stmt_auto __attribute__((cleanup(sql_resetp))) sqlite3_stmt
#define stmt_once __attribute__((cleanup(sql_finalizep))) sqlite3_stmt

int sql_open(const char *path, bool writable, struct error *);
void sql_close(void);
sqlite3 *sql_connection(void);

/* Between transactions: empties the log, unless a backup is reading it. */
void sql_shrink(void);

/* Takes the failure, if any: ERR_STORAGE if it was the disk's, else ERR_SYSTEM.
 */
int sql_collect(struct error *);

/*
 * sql is a literal, by whose address the statement is cached. types has a
 * letter for each value, which must outlive the statement's use:
 *   s  text or NULL      i  int64_t      b  int or bool
 *   p  a struct part *, bound as two values: the bytes and the blob's id
 */
sqlite3_stmt *sql_bind(const char *sql, const char *types, ...);
bool sql_row(sqlite3_stmt *);
void sql_resetp(sqlite3_stmt **);

/* For a stmt_once, which is not cached: sql may be built, to name a table. */
sqlite3_stmt *sql_bind_once(const char *sql, const char *types, ...);
void sql_finalizep(sqlite3_stmt **);

/* Runs a statement, and gives the number of rows that it changed. */
int sql_run(const char *sql, const char *types, ...);

/* The first column of the first row; 0 or NULL if there is none. */
int64_t sql_number(const char *sql, const char *types, ...);
char *sql_string(const char *sql, const char *types, ...);

/* Several statements, not cached. */
void sql_script(const char *sql);

/* Borrowed until the next row. sql_part reads two columns, as p binds them. */
const char *sql_text(sqlite3_stmt *, int column);
struct part sql_part(sqlite3_stmt *, int column);
json_t *sql_json(sqlite3_stmt *, int column);

/*
 * An object keyed by the columns' names. A number in a column whose name
 * ends in "At" is written as a time.
 */
json_t *sql_row_json(sqlite3_stmt *);

#endif
