/* The files of a Dash home, which are only ever opened to be read. */
#ifndef IMPORT_HOME_H
#define IMPORT_HOME_H

#include <stdint.h>

#include "common/json.h"

#define HOME_DATABASE "agent-stream-events.db"
#define HOME_FILE_MAX ((size_t)64 * 1024 * 1024)

/* The gateway's data folder, in which all paths here start; and its own. */
extern int home_data;
extern char *home_data_path;

/* path is the home, or that folder. */
int home_open(const char *path, struct error *);

bool home_has(const char *path);

/* A descriptor of a regular file. ERR_NOT_FOUND if there is no such file. */
int home_file(const char *path, struct error *);

/* Its content as valid UTF-8 with no byte order mark, however it was saved. */
char *home_text(const char *path, size_t max, struct error *);

/* Its value, of this type. A blank file counts as none. */
json_t *home_json(const char *path, json_type, struct error *);

/* The same, but a failure is emitted, unless there is no such file. */
json_t *home_json_or_report(const char *path, json_type);

/* The names in a folder, sorted; none if it is absent. Failures are emitted. */
json_t *home_list(const char *path);

#endif
