/*
 * Dash's database. SQLite writes beside a WAL database even to read it, so
 * this is a private copy, which has no name once it is open.
 */
#ifndef IMPORT_DATABASE_H
#define IMPORT_DATABASE_H

#include <sqlite3.h>

#include "common/json.h"

/* In a home with none, and after a failure, every table is empty. */
int database_open(struct error *);
void database_close(void);

#define query_auto __attribute__((cleanup(query_free))) sqlite3_stmt

/*
 * The values are strings, and end with NULL. Older homes lack some tables and
 * columns, and a query of those has no rows.
 */
sqlite3_stmt *query(const char *sql, ...) __attribute__((sentinel));
void query_free(sqlite3_stmt **);

/* Replaces *row with an object of the next row's columns that are not null. */
bool query_next(sqlite3_stmt *, json_t **row);

/* Takes the first failure to read since the last call, if there was one. */
int database_collect(struct error *);

#endif
